/* Layers: h_0 = z, h_l = G(W_l h_(l-1) - t_l), and the term is h_L times the coefficients.
 *
 * In a file a layer is [units][inputs + 1], and the coefficients are [last units][outputs]. Loaded,
 * every product is a sum of rows that are each scaled by one number, so lanes hold units:
 *
 *   forward        [1 + inputs][units]   -t, and then the transpose of W
 *   backward       [units][inputs]       W
 *   coefficients   [outputs][last units]; and for many outputs also [last units][outputs]
 *
 * Rows are padded with zeros. `indices` has each layer's sizes and offsets. */

#ifndef CGRN_LAYERS_SHARED
#define CGRN_LAYERS_SHARED

#define CGRN_MAX_LAYERS 8
#define CGRN_MAX_UNITS 512 /* over all layers */

/* The numbers of the file format: s / sqrt(1 + s^2), and sqrt(1 + s^2). */
enum { CGRN_ALGEBRAIC_SIGMOID = 0, CGRN_MULTIQUADRIC_UNIT = 1 };

/* The term's fields. */
enum { CGRN_DEPTH, CGRN_SHAPES, CGRN_PRODUCTS, CGRN_BY_UNIT };

/* A layer's indices: its sizes, where its units are in scratch, and its matrices after `centers`.
 */
enum { CGRN_N_IN, CGRN_N_UNITS, CGRN_PLACE, CGRN_FORWARD, CGRN_BACKWARD, CGRN_LAYER_INDICES };

/* Rows hold whole registers on every instruction set. */
#define CGRN_PADDED(count) CGRN_ROUND_UP(count, 16)

/* Up to this many outputs, a dot product for each beats a product with lanes of outputs. */
#define CGRN_FEW_OUTPUTS 3
#endif

#ifdef CGRN_LOADING
/* Nanoseconds for a layer, for a unit's G, and for a weight. */
#define CGRN_LAYER_COST 1.5
#define CGRN_UNIT_COST 0.2
#define CGRN_WEIGHT_COST 0.028

static inline void cgrn_read_layers(cgrn_cursor *cursor, const cgrn_layout *layout,
                                    cgrn_term *term) {
    size_t widths[CGRN_MAX_LAYERS];
    term->kernel.family = cgrn_read_choice(cursor, CGRN_MULTIQUADRIC_UNIT);
    const size_t depth = term->fields[CGRN_DEPTH] = cgrn_read_count(cursor, 1, CGRN_MAX_LAYERS);
    term->fields[CGRN_SHAPES] = cursor->next;
    for (size_t l = 0; l < depth; l++) {
        widths[l] = cgrn_read_count(cursor, 1, CGRN_MAX_UNITS - term->n_centers);
        term->n_centers += widths[l];
    }
    term->map = cgrn_read_map(cursor, layout->n_features, 1);
    term->centers = cursor->next;
    size_t n_in = term->map.rank;
    for (size_t l = 0; l < depth; n_in = widths[l++]) {
        cgrn_read_array(cursor, widths[l], n_in + 1);
        term->fields[CGRN_PRODUCTS] += n_in * CGRN_ROUND_UP(widths[l], 8);
        term->room += CGRN_PADDED(widths[l]);
    }
    term->n_coefficients = n_in;
    term->coefficients = cgrn_read_array(cursor, n_in, layout->n_sums);
}

/* Reserves rows of this stride, and fills them from the file's steps between rows and columns. */
static inline size_t cgrn_move_matrix(cgrn_pool *pool, size_t n_rows, size_t n_columns,
                                      size_t stride, size_t from, size_t row_step,
                                      size_t column_step) {
    const size_t to = cgrn_reserve(pool, CGRN_PADDED(n_rows * stride));
    for (size_t i = 0; pool->numbers && i < n_rows; i++)
        for (size_t j = 0; j < n_columns; j++)
            pool->numbers[to + i * stride + j] =
                cgrn_stored(pool, from + i * row_step + j * column_step);
    return to;
}

static inline void cgrn_lay_out_layers(cgrn_pool *pool, const cgrn_layout *layout,
                                       cgrn_term *term) {
    const size_t depth = term->fields[CGRN_DEPTH], widths = term->fields[CGRN_SHAPES];
    const size_t q = layout->n_sums, coefficients = term->coefficients;
    size_t from = term->centers, n_in = term->map.rank, place = 0;
    term->fields[CGRN_SHAPES] = cgrn_reserve_indices(pool, depth * CGRN_LAYER_INDICES);
    term->centers = cgrn_reserve(pool, 0);
    for (size_t l = 0; l < depth; l++) {
        const size_t n = (size_t)cgrn_word(pool->file, widths + l), padded = CGRN_PADDED(n);
        /* The thresholds' row is the one before the first row of weights. */
        const size_t biases = cgrn_move_matrix(pool, 1, n, padded, from + n_in, 0, n_in + 1);
        cgrn_move_matrix(pool, n_in, n, padded, from, 1, n_in + 1);
        const size_t backward =
            cgrn_move_matrix(pool, n, n_in, CGRN_PADDED(n_in), from, n_in + 1, 1);
        if (pool->numbers) {
            const size_t shape[] = {n_in, n, place, biases - term->centers,
                                    backward - term->centers};
            for (size_t i = 0; i < CGRN_LAYER_INDICES; i++)
                pool->indices[term->fields[CGRN_SHAPES] + l * CGRN_LAYER_INDICES + i] =
                    (uint32_t)shape[i];
            for (size_t i = 0; i < n; i++)
                pool->numbers[biases + i] *= -1;
        }
        from += n * (n_in + 1), place += padded, n_in = n;
    }
    term->coefficients = cgrn_move_matrix(pool, q, n_in, CGRN_PADDED(n_in), coefficients, 1, q);
    if (q > CGRN_FEW_OUTPUTS)
        term->fields[CGRN_BY_UNIT] =
            cgrn_move_matrix(pool, n_in, q, CGRN_PADDED(q), coefficients, q, 1);
}

static inline double cgrn_layers_cost(const cgrn_layout *layout, const cgrn_term *term) {
    const double last = (double)term->n_coefficients * (double)layout->n_sums;
    return CGRN_LAYER_COST * (double)term->fields[CGRN_DEPTH] +
           CGRN_UNIT_COST * (double)term->n_centers +
           CGRN_WEIGHT_COST * ((double)term->fields[CGRN_PRODUCTS] + last);
}
#endif /* CGRN_LOADING */

#ifdef CGRN_ISA
#include "../products.h"

#define CGRN_UNITS_ROOM CGRN_ROOM(CGRN_MAX_UNITS + 16 * CGRN_MAX_LAYERS)

/* Points that share each load of a weight, in a batch. */
#define CGRN_TOGETHER (CGRN_REGISTERS / 8)

/* From here on the sigmoid rounds to 1; the limit keeps s^2 finite. */
#define CGRN_SATURATED 1e9

#define dense_layer ISA(layer)

typedef struct {
    const real *biases;
    cgrn_matrix forward, backward;
    size_t place;
} dense_layer;

CGRN_INLINE dense_layer ISA(layer_at)(const cgrn_network *network, const cgrn_term *term,
                                      size_t l) {
    const uint32_t *shape = network->indices + term->fields[CGRN_SHAPES] + l * CGRN_LAYER_INDICES;
    const size_t n_in = shape[CGRN_N_IN], n = shape[CGRN_N_UNITS];
    const real *base = network->numbers + term->centers, *biases = base + shape[CGRN_FORWARD];
    return (dense_layer){biases,
                         {biases + CGRN_PADDED(n), n_in, n, CGRN_PADDED(n)},
                         {base + shape[CGRN_BACKWARD], n, n_in, CGRN_PADDED(n_in)},
                         shape[CGRN_PLACE]};
}

/* Stores G(s), and G' and G'' where they are not NULL. With r = 1 / sqrt(1 + s^2), the multiquadric
 * and its derivatives are (1 + s^2) r, s r, r^3 and -3 s r^5. The sigmoid is the second of these.
 */
CGRN_INLINE void ISA(activate)(size_t family, int is_first, reg s, size_t at, real *values,
                               real *slopes, real *bends) {
    const int is_sigmoid = family == CGRN_ALGEBRAIC_SIGMOID;
    /* Later sigmoids have inputs within 1. */
    if (is_sigmoid && is_first)
        s = ISA(max)(ISA(set)((real)-CGRN_SATURATED), ISA(min)(ISA(set)((real)CGRN_SATURATED), s));
    const reg square = ISA(fma)(s, s, ISA(set)(1));
    ISA(store)(values + at, ISA(over_root)(is_sigmoid ? s : square, square));
    if (!slopes) return;
    const reg r = ISA(over_root)(ISA(set)(1), square), sigmoid = ISA(mul)(s, r);
    const reg r2 = ISA(mul)(r, r), r3 = ISA(mul)(r2, r);
    ISA(store)(slopes + at, is_sigmoid ? r3 : sigmoid);
    if (bends)
        ISA(store)(bends + at,
                   is_sigmoid ? ISA(mul)(ISA(mul)(ISA(set)(-3), sigmoid), ISA(mul)(r2, r2)) : r3);
}

/* One layer at n points, whose inputs are `step` apart and whose units are CGRN_UNITS_ROOM apart.
 */
CGRN_INLINE void ISA(pass_layer)(size_t family, const dense_layer *layer, size_t n, const real *in,
                                 size_t step, real *values, real *slopes, real *bends){
#define CGRN_STEP(i, column, s)                                                                    \
    ISA(activate)(family, !layer->place, s, i * CGRN_UNITS_ROOM + layer->place + column, values,   \
                  slopes, bends)
    CGRN_MULTIPLY(layer -> forward, layer->biases, n, in, step, CGRN_STEP)
#undef CGRN_STEP
}

/* With no vectors, every layer comes here, so that one copy serves values and derivatives. */
#if CGRN_LANES > 1
CGRN_INLINE_KNOWN
#else
CGRN_APART
#endif
void ISA(pass_wide_layer)(const cgrn_network *network, const cgrn_term *term, size_t l,
                          const real *in, real *values, real *slopes, real *bends) {
    const dense_layer layer = ISA(layer_at)(network, term, l);
    ISA(pass_layer)(term->kernel.family, &layer, 1, in, 0, values, slopes, bends);
}

/* Stores every unit's G, and its derivatives as in ISA(activate). Returns the last layer's place.
 */
CGRN_INLINE size_t ISA(pass_forward)(const cgrn_network *network, const cgrn_term *term, size_t n,
                                     const real *z, real *values, real *slopes, real *bends) {
    size_t place = 0, step = term->map.rank;
    CGRN_UNROLL_WIDE
    for (size_t l = 0; l < term->fields[CGRN_DEPTH]; l++) {
        dense_layer layer = ISA(layer_at)(network, term, l);
        if (CGRN_LANES > 1 && layer.forward.stride == CGRN_NARROW && !bends) {
            layer.forward = cgrn_narrow(layer.forward);
            ISA(pass_layer)(term->kernel.family, &layer, n, z, step, values, slopes, NULL);
        } else if (n > 1) {
            ISA(pass_layer)(term->kernel.family, &layer, n, z, step, values, NULL, NULL);
        } else {
            ISA(pass_wide_layer)(network, term, l, z, values, slopes, bends);
        }
        CGRN_IN_MEMORY(*(real(*)[CGRN_UNITS_ROOM])values);
        place = layer.place, z = values + place, step = CGRN_UNITS_ROOM;
    }
    return place;
}

/* With no map, adds output k to out[k]. With one, it is a slope along z[axis] for a Jacobian. */
CGRN_INLINE void ISA(deliver)(const cgrn_affine *map, size_t axis, size_t k, real sum, real *out) {
    if (map)
        cgrn_add_gradient(map, axis, sum, out + k * map->n_slopes);
    else
        out[k] += sum;
}

CGRN_INLINE_KNOWN void ISA(add_many_outputs)(const cgrn_network *network, const cgrn_term *term,
                                             const real *h, const cgrn_affine *map, size_t axis,
                                             real *out) {
    enum { group = 32 };
    const size_t q = network->layout.n_sums;
    real sums[group];
    for (size_t first = 0; first < q; first += group) {
        const real *by_unit = network->numbers + term->fields[CGRN_BY_UNIT] + first;
        const size_t count = CGRN_MIN((size_t)group, q - first);
        ISA(multiply_here)((cgrn_matrix){by_unit, term->n_coefficients, count, CGRN_PADDED(q)}, h,
                           NULL, sums);
        for (size_t k = 0; k < count; k++)
            ISA(deliver)(map, axis, first + k, sums[k], out);
    }
}

/* Delivers the last layer h times the coefficients. */
CGRN_INLINE void ISA(add_outputs)(const cgrn_network *network, const cgrn_term *term, const real *h,
                                  const cgrn_affine *map, size_t axis, real *out) {
    const size_t m = term->n_coefficients, q = network->layout.n_sums;
    const real *rows = network->numbers + term->coefficients;
    if (q > CGRN_FEW_OUTPUTS)
        ISA(add_many_outputs)(network, term, h, map, axis, out);
    else
        for (size_t k = 0; k < q; k++, rows += CGRN_PADDED(m))
            ISA(deliver)(map, axis, k, ISA(short_dot)(m, rows, h), out);
}

CGRN_INLINE void ISA(add_layers_together)(const cgrn_network *network, const cgrn_term *term,
                                          size_t n, const real *z, real *values, real *y) {
    const real *last = values + ISA(pass_forward)(network, term, n, z, values, NULL, NULL);
    for (size_t i = 0; i < n; i++)
        ISA(add_outputs)(network, term, last + i * CGRN_UNITS_ROOM, NULL, 0,
                         y + i * network->layout.n_sums);
}

CGRN_INLINE void ISA(add_layers_point)(const cgrn_network *network, const cgrn_term *term,
                                       CGRN_UNUSED size_t d, const real *z, real *y) {
    _Alignas(CGRN_ALIGNMENT) real values[CGRN_UNITS_ROOM];
    ISA(add_layers_together)(network, term, 1, z, values, y);
}

CGRN_INLINE void ISA(add_layers)(const cgrn_network *network, const cgrn_term *term, size_t n,
                                 const real *z, real *y) {
    const size_t rank = term->map.rank, q = network->layout.n_sums;
    size_t i = 0;
    for (; CGRN_TOGETHER > 1 && i + CGRN_TOGETHER <= n; i += CGRN_TOGETHER) {
        _Alignas(CGRN_ALIGNMENT) real values[CGRN_TOGETHER * CGRN_UNITS_ROOM];
        ISA(add_layers_together)(network, term, CGRN_TOGETHER, z + i * rank, values, y + i * q);
    }
    for (; i < n; i++)
        ISA(add_layers_point)(network, term, rank, z + i * rank, y + i * q);
}

#include "layers_derivatives.h"
#endif /* CGRN_ISA */
