/* A radial term's share of the value and the derivatives. Included once per instruction set. */
#include "panels.h"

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
CGRN_INLINE void ISA(add_radial_values)(const cgrn_network *network, const cgrn_term *term,
                                        size_t n, const double *z, double *y) {
    const size_t rank = term->map.rank, q = network->layout.n_outputs;
    const size_t stride = CGRN_ROUND_UP(term->n_centers, CGRN_PANEL),
                 chunk = ISA(chunk_length)(rank);
    for (size_t first = 0; first < term->n_centers; first += chunk) {
        const size_t count = CGRN_MIN(chunk, term->n_centers - first);
        const double *panels = network->numbers + term->centers + first * rank;
        const double *coefficients = network->numbers + term->coefficients + first;
        for (size_t i = 0; i < n; i++) {
            if (q == 1) {
                y[i] +=
                    ISA(kernel_sum)(term->kernel, rank, z + i * rank, panels, count, coefficients);
                continue;
            }
            _Alignas(64) double values[CGRN_MAX_CHUNK];
            ISA(kernel_values)(term->kernel, rank, z + i * rank, panels, count, values);
            for (size_t k = 0; k < q; k++)
                y[i * q + k] += ISA(dot)(count, coefficients + k * stride, values);
        }
    }
}

/* hessian += W' (the sum of c slope I + c curvature (z - t) (z - t)') W, a row in z at a time.
 * `row` is scratch for one point. */
CGRN_ROUTINE void ISA(add_radial_hessian)(const cgrn_affine *map, const double *z,
                                          const double *panels, size_t count,
                                          const double *coefficients, const double *slopes,
                                          const double *curvatures, double *row, double *hessian) {
    const double diagonal = ISA(dot)(count, coefficients, slopes);
    _Alignas(64) double weights[CGRN_MAX_CHUNK];
    double gradient[CGRN_MAX_INPUTS];
    for (size_t axis = 0; axis < map->rank; axis++) {
        for (size_t i = 0; i < count; i += CGRN_TILE) {
            tile difference = ISA(difference)(z, CGRN_CENTER(panels, map->rank, i), axis);
            v_store(weights + i, v_mul(v_load(curvatures + i), difference));
        }
        ISA(first_moments)(map->rank, z, panels, count, coefficients, weights, row);
        row[axis] += diagonal;
        cgrn_fill(gradient, map->n_inputs, 0);
        for (size_t other = 0; other < map->rank; other++)
            cgrn_add_gradient(map, other, row[other], gradient);
        cgrn_add_outer(map, axis, gradient, hessian);
    }
}

/* Adds the term at z to y, to the Jacobian and, unless it is NULL, to the Hessian. */
CGRN_INLINE void ISA(add_radial_derivatives)(const cgrn_network *network, const cgrn_term *term,
                                             const double *z, double *y, double *jacobian,
                                             double *hessian) {
    const cgrn_affine map = cgrn_locate(network, &term->map);
    const size_t rank = map.rank, d = map.n_inputs;
    const size_t stride = CGRN_ROUND_UP(term->n_centers, CGRN_PANEL),
                 chunk = ISA(chunk_length)(rank);
    _Alignas(64) double values[CGRN_MAX_CHUNK], slopes[CGRN_MAX_CHUNK], curvatures[CGRN_MAX_CHUNK];
    double moments[CGRN_MAX_INPUTS];
    for (size_t first = 0; first < term->n_centers; first += chunk) {
        const size_t count = CGRN_MIN(chunk, term->n_centers - first);
        const double *panels = network->numbers + term->centers + first * rank;
        if (hessian)
            ISA(store_jets)(2, term->kernel, rank, z, panels, count, values, slopes, curvatures);
        else
            ISA(store_jets)(1, term->kernel, rank, z, panels, count, values, slopes, NULL);
        for (size_t k = 0; k < network->layout.n_outputs; k++) {
            const double *coefficients = network->numbers + term->coefficients + k * stride + first;
            y[k] += ISA(dot)(count, coefficients, values);
            ISA(first_moments)(rank, z, panels, count, coefficients, slopes, moments);
            for (size_t axis = 0; axis < rank; axis++)
                cgrn_add_gradient(&map, axis, moments[axis], jacobian + k * d);
            if (hessian)
                ISA(add_radial_hessian)(&map, z, panels, count, coefficients, slopes, curvatures,
                                        moments, hessian + k * d * d);
        }
    }
}
