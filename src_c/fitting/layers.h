/* Weighted least squares for a layered network: its values, gradient and Gauss-Newton matrix.
 *
 * Layer l maps h to G(w . h - t), and the last one is linear. The parameters are the rows (w, t) of
 * every unit, layer after layer. J is the Jacobian of the outputs by them, and is never stored. */
#ifndef CGRN_FITTING_LAYERS_H
#define CGRN_FITTING_LAYERS_H

#include <stddef.h>

enum { CGRN_MOST_LAYERS = 9, CGRN_LAYERS_BLOCK = 64 /* rows that are worked on together */ };

typedef struct {
    int is_multiquadric;                 /* G(z) = sqrt(1 + z^2), and otherwise z / sqrt(1 + z^2) */
    size_t count;                        /* of layers, the linear one included */
    size_t widths[CGRN_MOST_LAYERS + 1]; /* the inputs, then each layer's units */
} cgrn_layers_shape;

/* x[count][inputs]; y and weights are [count][outputs]. */
typedef struct {
    size_t count;
    const double *x, *y, *weights;
} cgrn_layers_rows;

/* sums[m][n] += left[m][BLOCK] right[n][BLOCK]', all in floats or all in doubles. */
typedef void cgrn_block_product(int is_single, size_t m, size_t n, void *left, void *right,
                                void *sums);

size_t cgrn_layers_n_parameters(const cgrn_layers_shape *shape);
size_t cgrn_layers_n_sums(const cgrn_layers_shape *shape);

/* The doubles of `work` that the next two functions need, and that cgrn_layers_add_sums does. */
size_t cgrn_layers_pass_work(const cgrn_layers_shape *shape);
size_t cgrn_layers_sums_work(const cgrn_layers_shape *shape);

/* Sets y[n][outputs]. */
void cgrn_layers_values(const cgrn_layers_shape *shape, const double *parameters, size_t n,
                        const double *x, double *y, double *work);

/* Returns r'Wr, for the residuals r = f - y at `parameters` and the weights W. Unless `base` is
 * NULL, also sets gradient = J'Wr, with J taken at the parameters `base`. */
double cgrn_layers_gradient(const cgrn_layers_shape *shape, const double *parameters,
                            const double *base, cgrn_layers_rows rows, double *gradient,
                            double *work);

/* Adds these rows' part of J'WJ to `sums`, which holds each distinct entry once.
 *
 * With d_kj the derivative of output k by the argument of unit j, the entry for input a of unit j
 * and input b of unit i is the sum over rows of (sum_k W_k d_kj d_ki) (h_a h_b). So each pair of
 * layers is one matrix product, whatever the number of outputs, and within a layer both factors are
 * symmetric: that halves the work of a rank update by the rows of J. */
void cgrn_layers_add_sums(const cgrn_layers_shape *shape, const double *parameters,
                          cgrn_layers_rows rows, int is_single, cgrn_block_product *product,
                          void *sums, double *work);

/* Sets gram[P][P] to J'WJ, on and below its diagonal, from sums in doubles. */
void cgrn_layers_unpack(const cgrn_layers_shape *shape, const double *sums, double *gram);

#endif
