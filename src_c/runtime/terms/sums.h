/* What the sums over centres share. Each centre is `width` numbers.
 *
 *                  in a file            loaded
 *   centers        [centres][width]     [panels][width][CGRN_PANEL]
 *   coefficients   [centres][outputs]   [outputs][centres, padded to whole panels] */

#ifdef CGRN_LOADING
#include "../pool.h"

/* Nanoseconds for a sum to start and end, and for one kernel value. */
#define CGRN_SUM_COST 6.0
#define CGRN_KERNEL_COST 0.3
/* A kernel value costs as much as this many products, of an axis or an output. */
#define CGRN_KERNEL_PRODUCTS 12.0

/* Reads the family and the order of a radial kernel. Returns whether the kernel is positive. */
static inline int cgrn_read_family(cgrn_cursor *cursor, cgrn_kernel *kernel) {
    kernel->family = cgrn_read_choice(cursor, CGRN_N_FAMILIES - 1);
#define CGRN_ROW(constant, number, name, least, most, is_positive, with)                           \
    case constant: kernel->order = cgrn_read_count(cursor, least, most); return is_positive;
    switch (kernel->family) { CGRN_FAMILIES(CGRN_ROW, ) }
#undef CGRN_ROW
    return 0;
}

/* Reads what follows the kernel. A centre has `extra` numbers beyond the rank. */
static inline void cgrn_read_sum(cgrn_cursor *cursor, const cgrn_layout *layout, cgrn_term *term,
                                 size_t extra) {
    term->n_coefficients = term->n_centers = cgrn_read_count(cursor, 1, cursor->end);
    term->room = CGRN_ROUND_UP(term->n_centers, CGRN_PANEL);
    term->map = cgrn_read_map(cursor, layout->n_features, 1);
    term->centers = cgrn_read_array(cursor, term->n_centers, term->map.rank + extra);
    term->coefficients = cgrn_read_array(cursor, term->n_centers, layout->n_sums);
}

static inline void cgrn_lay_out_sum(cgrn_pool *pool, const cgrn_layout *layout, cgrn_term *term,
                                    size_t width) {
    const size_t m = term->n_centers, padded = CGRN_ROUND_UP(m, CGRN_PANEL), q = layout->n_sums;
    const size_t centers = term->centers, coefficients = term->coefficients;
    term->centers = cgrn_reserve(pool, padded * width);
    term->coefficients = cgrn_reserve(pool, padded * q);
    if (!pool->numbers) return;

    double *panel = pool->numbers + term->centers;
    for (size_t first = 0; first < m; first += CGRN_PANEL) {
        for (size_t axis = 0; axis < width; axis++)
            for (size_t i = first; i < first + CGRN_PANEL; i++)
                *panel++ = cgrn_stored(pool, centers + CGRN_MIN(i, m - 1) * width + axis);
        for (size_t k = 0; k < q; k++)
            for (size_t i = first; i < CGRN_MIN(first + CGRN_PANEL, m); i++)
                pool->numbers[term->coefficients + k * padded + i] =
                    cgrn_stored(pool, coefficients + i * q + k);
    }
}

static inline double cgrn_sum_cost(const cgrn_layout *layout, const cgrn_term *term) {
    const double products = (double)(term->map.rank + layout->n_sums);
    return CGRN_SUM_COST + CGRN_KERNEL_COST * (double)CGRN_ROUND_UP(term->n_centers, CGRN_PANEL) *
                               (1 + products / CGRN_KERNEL_PRODUCTS);
}
#endif /* CGRN_LOADING */

#ifdef CGRN_ISA
#include "../map.h"
#include "../panels.h"

/* Centres are taken in runs that stay in the first-level cache while a block of queries, or all
 * the outputs, pass over them. The length depends on the term alone, and so does every sum. */
#define CGRN_MAX_RUN 512
#define CGRN_RUN_ROOM CGRN_ROOM(CGRN_MAX_RUN)
#define CGRN_RUN_BYTES (28 * 1024)

#define centers_run ISA(run)

typedef struct {
    size_t count, width;
    const real *panels, *coefficients; /* those of the next output are `stride` further on */
    size_t stride, left;               /* `left` centres follow this run */
} centers_run;

CGRN_INLINE centers_run ISA(first_run)(const cgrn_network *network, const cgrn_term *term,
                                       size_t width) {
    size_t length = CGRN_MAX_RUN;
    while (length > 4 * CGRN_PANEL && length * (width + 1) * sizeof(real) > CGRN_RUN_BYTES)
        length -= CGRN_PANEL;
    const size_t count = CGRN_MIN(length, term->n_centers);
    return (centers_run){count,
                         width,
                         network->numbers + term->centers,
                         network->numbers + term->coefficients,
                         CGRN_ROUND_UP(term->n_centers, CGRN_PANEL),
                         term->n_centers - count};
}

/* Returns 0 after the last run. */
CGRN_INLINE int ISA(next_run)(centers_run *run) {
    if (!run->left) return 0;
    run->panels += run->count * run->width;
    run->coefficients += run->count;
    run->count = CGRN_MIN(run->count, run->left);
    run->left -= run->count;
    return 1;
}

/* A kind's loops: values[count] = G at each centre, and the sum of c G that stores no G. */
typedef void ISA(storer)(cgrn_purpose purpose, cgrn_kernel kernel, size_t width, const real *z,
                         const real *panels, size_t count, real *values);
typedef real ISA(summer)(cgrn_kernel kernel, size_t width, const real *z, const real *panels,
                         size_t count, const real *coefficients);

/* y[n][outputs] += the term at z[n][rank]. `sum` may be NULL. */
CGRN_INLINE void ISA(add_sum)(const cgrn_network *network, const cgrn_term *term, size_t width,
                              ISA(storer) * store, ISA(summer) * sum, size_t n, const real *z,
                              real *y) {
    const size_t rank = term->map.rank, q = network->layout.n_sums;
    centers_run run = ISA(first_run)(network, term, width);
    do {
        for (size_t i = 0; i < n; i++) {
            if (q == 1 && sum) {
                y[i] +=
                    sum(term->kernel, width, z + i * rank, run.panels, run.count, run.coefficients);
                continue;
            }
            _Alignas(CGRN_ALIGNMENT) real values[CGRN_RUN_ROOM];
            store(CGRN_FOR_SUM, term->kernel, width, z + i * rank, run.panels, run.count, values);
            for (size_t k = 0; k < q; k++)
                y[i * q + k] += ISA(dot)(run.count, run.coefficients + k * run.stride, values);
        }
    } while (ISA(next_run)(&run));
}

/* row[count] = G at each centre, with nothing written past its end */
CGRN_INLINE void ISA(store_row)(ISA(storer) * store, cgrn_kernel kernel, size_t width,
                                const real *z, const real *panels, size_t count, real *row) {
    const size_t rest = count % CGRN_PANEL, whole = count - rest;
    real tail[CGRN_PANEL];
    store(CGRN_FOR_MATRIX, kernel, width, z, panels, whole, row);
    store(CGRN_FOR_MATRIX, kernel, width, z, panels + whole * width, rest, tail);
    memcpy(row + whole, tail, rest * sizeof *tail);
}

/* hessian += W' (diagonal I + the sum of c curvature (z - t) (z - t)') W, a row at a time.
 * `row` is scratch for one point. */
CGRN_ROUTINE void ISA(add_sum_hessian)(const cgrn_affine *map, size_t width, const real *z,
                                       const real *panels, size_t count, const real *coefficients,
                                       real diagonal, const real *curvatures, real *row,
                                       real *hessian) {
    _Alignas(CGRN_ALIGNMENT) real weights[CGRN_RUN_ROOM];
    real gradient[CGRN_INPUTS_ROOM];
    for (size_t axis = 0; axis < map->rank; axis++) {
        for (size_t i = 0; i < count; i += CGRN_TILE) {
            tile difference = ISA(difference)(z, CGRN_CENTER(panels, width, i), axis);
            v_store(weights + i, v_mul(v_load(curvatures + i), difference));
        }
        ISA(first_moments)(width, z, panels, count, coefficients, weights, row);
        row[axis] += diagonal;
        cgrn_fill(gradient, map->n_slopes, 0);
        for (size_t other = 0; other < map->rank; other++)
            cgrn_add_gradient(map, other, row[other], gradient);
        cgrn_add_outer(map, axis, gradient, hessian);
    }
}

#endif /* CGRN_ISA */
