/* A layered network's values, gradient and Gauss-Newton matrix, against complex-step slopes. */
#include <complex.h>

#include "../fitting/layers.h"
#include "support/harness.h"

enum { MOST_UNITS = 8, BLOCK = CGRN_LAYERS_BLOCK };

/* The outputs at x, and their derivatives by parameter `moved`. */
static void reference(const cgrn_layers_shape *shape, const double *parameters, size_t moved,
                      const double *x, double *values, double *slopes) {
    const double step = 1e-30;
    double complex h[MOST_UNITS] = {0}, z[MOST_UNITS] = {0};
    size_t p = 0;
    for (size_t a = 0; a < shape->widths[0]; a++)
        h[a] = x[a];
    for (size_t l = 0; l < shape->count; l++) {
        h[shape->widths[l]] = -1;
        for (size_t j = 0; j < shape->widths[l + 1]; j++) {
            z[j] = 0;
            for (size_t a = 0; a <= shape->widths[l]; a++, p++)
                z[j] += (parameters[p] + (double complex)I * step * (p == moved)) * h[a];
        }
        for (size_t j = 0; j < shape->widths[l + 1]; j++) {
            const double complex root = csqrt(1 + z[j] * z[j]);
            h[j] = shape->is_multiquadric ? root : z[j] / root;
        }
    }
    for (size_t k = 0; k < shape->widths[shape->count]; k++)
        values[k] = creal(z[k]), slopes[k] = cimag(z[k]) / step;
}

static void plain_product(int is_single, size_t m, size_t n, void *left, void *right, void *sums) {
    for (size_t i = 0; i < m * n; i++)
        for (size_t k = 0; k < BLOCK; k++) {
            const size_t a = i / n * BLOCK + k, b = i % n * BLOCK + k;
            if (is_single)
                ((float *)sums)[i] += ((float *)left)[a] * ((float *)right)[b];
            else
                ((double *)sums)[i] += ((double *)left)[a] * ((double *)right)[b];
        }
}

static int is_near(double a, double b, double tolerance) {
    return fabs(a - b) <= tolerance * (1 + fabs(b));
}

static void check_gram(const cgrn_layers_shape *shape, const double *parameters,
                       cgrn_layers_rows rows, const double *jacobian, int is_single) {
    const size_t size = cgrn_layers_n_parameters(shape), n_sums = cgrn_layers_n_sums(shape);
    double *sums = random_array(n_sums, 0, 0), *gram = nan_array(size * size);
    double *work = nan_array(cgrn_layers_sums_work(shape));
    float *singles = calloc(n_sums, sizeof *singles);
    cgrn_layers_add_sums(shape, parameters, rows, is_single, plain_product,
                         is_single ? (void *)singles : sums, work);
    for (size_t i = 0; is_single && i < n_sums; i++)
        sums[i] = singles[i];
    cgrn_layers_unpack(shape, sums, gram);
    for (size_t p = 0; p < size; p++)
        for (size_t r = 0; r <= p; r++) {
            double truth = 0;
            for (size_t i = 0; i < rows.count * shape->widths[shape->count]; i++)
                truth += rows.weights[i] * jacobian[i * size + p] * jacobian[i * size + r];
            CHECK(is_near(gram[p * size + r], truth, is_single ? 1e-4 : 1e-12), "entry %zu, %zu", p,
                  r);
        }
    free(sums), free(gram), free(work), free(singles);
}

static void check_shape(const cgrn_layers_shape *shape, size_t n) {
    const size_t d = shape->widths[0], q = shape->widths[shape->count];
    const size_t size = cgrn_layers_n_parameters(shape);
    double *base = random_array(size, -1, 1), *moved = random_array(size, -1, 1);
    double *x = random_array(n * d, -2, 2), *y = random_array(n * q, -1, 1);
    double *weights = random_array(n * q, 0, 2), *jacobian = nan_array(n * q * size);
    double *values = nan_array(n * q), *gradient = nan_array(size);
    double *work = nan_array(cgrn_layers_pass_work(shape)), *truths = random_array(size, 0, 0);
    double exact[MOST_UNITS], slopes[MOST_UNITS], squares = 0;
    const cgrn_layers_rows rows = {n, x, y, weights};
    weights[0] = 0;

    cgrn_layers_values(shape, moved, n, x, values, work);
    for (size_t i = 0; i < n; i++) {
        for (size_t p = 0; p < size; p++) {
            reference(shape, base, p, x + i * d, exact, slopes);
            for (size_t k = 0; k < q; k++)
                jacobian[(i * q + k) * size + p] = slopes[k];
        }
        reference(shape, moved, 0, x + i * d, exact, slopes);
        for (size_t k = 0, at = i * q; k < q; k++, at++) {
            const double residual = exact[k] - y[at];
            CHECK(is_near(values[at], exact[k], 1e-14), "output %zu of row %zu", k, i);
            squares += weights[at] * residual * residual;
            for (size_t p = 0; p < size; p++)
                truths[p] += weights[at] * residual * jacobian[at * size + p];
        }
    }
    CHECK(is_near(cgrn_layers_gradient(shape, moved, NULL, rows, NULL, work), squares, 1e-13),
          "the squares alone");
    CHECK(is_near(cgrn_layers_gradient(shape, moved, base, rows, gradient, work), squares, 1e-13),
          "the squares with the gradient");
    for (size_t p = 0; p < size; p++)
        CHECK(is_near(gradient[p], truths[p], 1e-12), "gradient by parameter %zu", p);
    check_gram(shape, base, rows, jacobian, 0);
    check_gram(shape, base, rows, jacobian, 1);
    free(base), free(moved), free(x), free(y), free(weights), free(jacobian), free(values);
    free(gradient), free(work), free(truths);
}

static void sums_match_the_jacobian_across_shapes_and_blocks(void) {
    check_shape(&(cgrn_layers_shape){0, 2, {1, 1, 1}}, 1);
    check_shape(&(cgrn_layers_shape){1, 2, {3, 4, 5}}, BLOCK);
    check_shape(&(cgrn_layers_shape){0, 3, {2, 5, 3, 1}}, 2 * BLOCK + 5);
    check_shape(&(cgrn_layers_shape){1, 4, {2, 3, 2, 4, 3}}, BLOCK - 1);
    check_shape(&(cgrn_layers_shape){0, 9, {1, 2, 2, 1, 2, 2, 2, 2, 2, 2}}, BLOCK + 1);
}

MAIN(sums_match_the_jacobian_across_shapes_and_blocks)
