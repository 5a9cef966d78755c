/* The value and the derivatives of a term that is a sum over packed centres. Included once per
 * instruction set. */
#include "panels.h"
#include "tensor.h"

/* Centres are taken in chunks that stay in the first-level cache while a block of queries, or all
 * the outputs, pass over them. The length depends on the term alone, and so does every sum. */
#define CGRN_MAX_CHUNK 512

CGRN_INLINE size_t ISA(chunk_length)(size_t rank) {
    size_t length = CGRN_MAX_CHUNK;
    while (length > 4 * CGRN_PANEL && length * (rank + 1) * sizeof(double) > 28 * 1024)
        length -= CGRN_PANEL;
    return length;
}

/* y[n][outputs] += the term at z[n][rank] */
CGRN_INLINE void ISA(add_sum)(const cgrn_network *network, const cgrn_term *term, size_t n,
                              const double *z, double *y) {
    const size_t rank = term->map.rank, width = cgrn_width(term), q = network->layout.n_outputs;
    const size_t stride = CGRN_ROUND_UP(term->n_centers, CGRN_PANEL),
                 chunk = ISA(chunk_length)(width);
    for (size_t first = 0; first < term->n_centers; first += chunk) {
        const size_t count = CGRN_MIN(chunk, term->n_centers - first);
        const double *panels = network->numbers + term->centers + first * width;
        const double *coefficients = network->numbers + term->coefficients + first;
        for (size_t i = 0; i < n; i++) {
            if (q == 1 && term->kernel.kind == CGRN_RADIAL) {
                y[i] +=
                    ISA(kernel_sum)(term->kernel, width, z + i * rank, panels, count, coefficients);
                continue;
            }
            if (q == 1 && term->kernel.kind == CGRN_UNITS) {
                y[i] +=
                    ISA(units_sum)(term->kernel, width, z + i * rank, panels, count, coefficients);
                continue;
            }
            _Alignas(64) double values[CGRN_MAX_CHUNK];
            ISA(kernel_values)(CGRN_FOR_SUM, term->kernel, width, z + i * rank, panels, count,
                               values);
            for (size_t k = 0; k < q; k++)
                y[i * q + k] += ISA(dot)(count, coefficients + k * stride, values);
        }
    }
}

/* hessian += W' (diagonal I + the sum of c curvature (z - t) (z - t)') W, a row at a time.
 * `row` is scratch for one point. */
CGRN_ROUTINE void ISA(add_sum_hessian)(const cgrn_affine *map, size_t width, const double *z,
                                       const double *panels, size_t count,
                                       const double *coefficients, double diagonal,
                                       const double *curvatures, double *row, double *hessian) {
    _Alignas(64) double weights[CGRN_MAX_CHUNK];
    double gradient[CGRN_MAX_INPUTS];
    for (size_t axis = 0; axis < map->rank; axis++) {
        for (size_t i = 0; i < count; i += CGRN_TILE) {
            tile difference = ISA(difference)(z, CGRN_CENTER(panels, width, i), axis);
            v_store(weights + i, v_mul(v_load(curvatures + i), difference));
        }
        ISA(first_moments)(width, z, panels, count, coefficients, weights, row);
        row[axis] += diagonal;
        cgrn_fill(gradient, map->n_inputs, 0);
        for (size_t other = 0; other < map->rank; other++)
            cgrn_add_gradient(map, other, row[other], gradient);
        cgrn_add_outer(map, axis, gradient, hessian);
    }
}

/* Adds the term at z to y, to the Jacobian and, unless it is NULL, to the Hessian. */
CGRN_INLINE void ISA(add_sum_derivatives)(const cgrn_network *network, const cgrn_term *term,
                                          const double *z, double *y, double *jacobian,
                                          double *hessian) {
    const cgrn_affine map = cgrn_locate(network, &term->map);
    const size_t d = map.n_inputs, width = cgrn_width(term), kind = term->kernel.kind;
    const size_t stride = CGRN_ROUND_UP(term->n_centers, CGRN_PANEL),
                 chunk = ISA(chunk_length)(width);
    _Alignas(64) double values[CGRN_MAX_CHUNK], slopes[CGRN_MAX_CHUNK], curvatures[CGRN_MAX_CHUNK];
    double moments[CGRN_MAX_INPUTS + 1];
    /* A unit's gradient is slope w, and -w is a radial kernel's z - t as seen from z = 0. */
    static const double nowhere[CGRN_MAX_INPUTS + 1] = {0};
    const double *from = kind == CGRN_UNITS ? nowhere : z, sign = kind == CGRN_UNITS ? -1 : 1;
    for (size_t first = 0; first < term->n_centers; first += chunk) {
        const size_t count = CGRN_MIN(chunk, term->n_centers - first);
        const double *panels = network->numbers + term->centers + first * width;
        if (kind == CGRN_TENSOR)
            ISA(kernel_values)(CGRN_FOR_SUM, term->kernel, width, z, panels, count, values);
        else if (kind == CGRN_UNITS)
            ISA(store_units)(2, term->kernel, width, z, panels, count, values, slopes, curvatures);
        else if (hessian)
            ISA(store_jets)(CGRN_FOR_SUM, 2, term->kernel, width, z, panels, count, values, slopes,
                            curvatures);
        else
            ISA(store_jets)(CGRN_FOR_SUM, 1, term->kernel, width, z, panels, count, values, slopes,
                            NULL);

        for (size_t k = 0; k < network->layout.n_outputs; k++) {
            const double *c = network->numbers + term->coefficients + k * stride + first;
            double *gradient = jacobian + k * d, *second = hessian ? hessian + k * d * d : NULL;
            y[k] += ISA(dot)(count, c, values);
            if (kind == CGRN_TENSOR) {
                ISA(add_tensor_derivatives)(term->kernel, &map, z, panels, count, c, values, slopes,
                                            curvatures, moments, gradient, second);
                continue;
            }
            ISA(first_moments)(width, from, panels, count, c, slopes, moments);
            for (size_t axis = 0; axis < map.rank; axis++)
                cgrn_add_gradient(&map, axis, sign * moments[axis], gradient);
            if (!second) continue;
            const double diagonal = kind == CGRN_RADIAL ? ISA(dot)(count, c, slopes) : 0;
            ISA(add_sum_hessian)(&map, width, from, panels, count, c, diagonal, curvatures, moments,
                                 second);
        }
    }
}
