#include "layers.h"
#include "matrices.h"

#define BLOCK ((size_t)CGRN_LAYERS_BLOCK)

/* Where each layer starts: among the parameters, the inputs of layers (each followed by the -1 that
 * multiplies t), and the units. Entry `count` of each is the total. */
typedef struct {
    size_t parameters[CGRN_MOST_LAYERS + 1], inputs[CGRN_MOST_LAYERS + 1],
        units[CGRN_MOST_LAYERS + 1];
} layer_starts;

static layer_starts find_starts(const cgrn_layers_shape *shape) {
    layer_starts starts = {{0}, {0}, {0}};
    for (size_t l = 0; l < shape->count; l++) {
        const size_t n_inputs = shape->widths[l] + 1, n_units = shape->widths[l + 1];
        starts.parameters[l + 1] = starts.parameters[l] + n_units * n_inputs;
        starts.inputs[l + 1] = starts.inputs[l] + n_inputs;
        starts.units[l + 1] = starts.units[l] + n_units;
    }
    return starts;
}

static size_t triangle(size_t n) { return n * (n + 1) / 2; }

/* For layers l >= m. Two different outputs share no parameter of the last layer. */
static size_t unit_pairs(const cgrn_layers_shape *shape, size_t l, size_t m) {
    const size_t n = shape->widths[l + 1];
    return l > m ? n * shape->widths[m + 1] : l + 1 == shape->count ? n : triangle(n);
}

static size_t input_pairs(const cgrn_layers_shape *shape, size_t l, size_t m) {
    const size_t n = shape->widths[l] + 1;
    return l > m ? n * (shape->widths[m] + 1) : triangle(n);
}

#define CGRN_TEMPLATE "../fitting/layers_loops.h"
#include "../vector/each_isa.h"

size_t cgrn_layers_n_parameters(const cgrn_layers_shape *shape) {
    return find_starts(shape).parameters[shape->count];
}

size_t cgrn_layers_n_sums(const cgrn_layers_shape *shape) {
    size_t total = 0;
    for (size_t l = 0; l < shape->count; l++)
        for (size_t m = 0; m <= l; m++)
            total += unit_pairs(shape, l, m) * input_pairs(shape, l, m);
    return total;
}

size_t cgrn_layers_pass_work(const cgrn_layers_shape *shape) {
    const layer_starts starts = find_starts(shape);
    const size_t n = shape->count;
    return BLOCK * (starts.inputs[n] + 3 * starts.units[n]) + 8 * starts.parameters[n];
}

size_t cgrn_layers_sums_work(const cgrn_layers_shape *shape) {
    const layer_starts starts = find_starts(shape);
    const size_t n = shape->count;
    size_t most = 0;
    for (size_t l = 0; l < n; l++)
        for (size_t m = 0; m <= l; m++) {
            const size_t pairs = unit_pairs(shape, l, m) + input_pairs(shape, l, m);
            most = pairs > most ? pairs : most;
        }
    return BLOCK * (starts.inputs[n] + (1 + shape->widths[n]) * starts.units[n] + most);
}

void cgrn_layers_values(const cgrn_layers_shape *shape, const double *parameters, size_t n,
                        const double *x, double *y, double *work) {
    typedef void loop(const cgrn_layers_shape *, const double *, size_t, const double *, double *,
                      double *);
    static loop *const loops[] = CGRN_FOR_EACH_ISA(layers_values);
    loops[cgrn_isa()](shape, parameters, n, x, y, work);
}

double cgrn_layers_gradient(const cgrn_layers_shape *shape, const double *parameters,
                            const double *base, cgrn_layers_rows rows, double *gradient,
                            double *work) {
    typedef double loop(const cgrn_layers_shape *, const double *, const double *, cgrn_layers_rows,
                        double *, double *);
    static loop *const loops[] = CGRN_FOR_EACH_ISA(layers_gradient);
    return loops[cgrn_isa()](shape, parameters, base, rows, gradient, work);
}

void cgrn_layers_add_sums(const cgrn_layers_shape *shape, const double *parameters,
                          cgrn_layers_rows rows, int is_single, cgrn_block_product *product,
                          void *sums, double *work) {
    typedef void loop(const cgrn_layers_shape *, const double *, cgrn_layers_rows, int,
                      cgrn_block_product *, char *, double *);
    static loop *const loops[] = CGRN_FOR_EACH_ISA(layers_add_sums);
    loops[cgrn_isa()](shape, parameters, rows, is_single, product, sums, work);
}

/* The entries between one unit with n inputs and another with m; m is 0 within a layer. */
static void unpack_pair(const double *sums, size_t n, size_t m, size_t stride, double *gram) {
    for (size_t a = 0; a < n; a++)
        if (m)
            memcpy(gram + a * stride, sums + a * m, m * sizeof *gram);
        else
            for (size_t b = 0; b <= a; b++)
                gram[a * stride + b] = gram[b * stride + a] = *sums++;
}

void cgrn_layers_unpack(const cgrn_layers_shape *shape, const double *sums, double *gram) {
    const layer_starts starts = find_starts(shape);
    const size_t size = starts.parameters[shape->count];
    for (size_t l = 0; l < shape->count; l++)
        for (size_t m = 0; m <= l; m++) {
            const size_t n_inputs = shape->widths[l] + 1, n_others = shape->widths[m] + 1;
            for (size_t j = 0; j < shape->widths[l + 1]; j++)
                for (size_t i = 0; i < (l > m ? shape->widths[m + 1] : j + 1); i++) {
                    double *corner = gram + (starts.parameters[l] + j * n_inputs) * size +
                                     starts.parameters[m] + i * n_others;
                    if (m + 1 == shape->count && i < j) {
                        for (size_t a = 0; a < n_inputs; a++)
                            memset(corner + a * size, 0, n_inputs * sizeof *gram);
                        continue;
                    }
                    unpack_pair(sums, n_inputs, l > m ? n_others : 0, size, corner);
                    sums += input_pairs(shape, l, m);
                }
        }
}
