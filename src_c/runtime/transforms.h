/* The transforms around a network's sum s(u): u = ln x for some inputs, and y = exp s for some
 * outputs. Loaded, each side is the list of those columns. */

#ifdef CGRN_LOADING
#include "pool.h"

/* The numbers of the file format. */
enum { CGRN_LINEAR = 0, CGRN_LOG = 1 };

/* Nanoseconds for one register of logarithms or exponentials, and for each column in it. */
#define CGRN_TRANSFORM_COST 5.0
#define CGRN_COLUMN_COST 0.8

/* Each column has a kind and a count of parameters, which neither of these kinds takes. */
static inline void cgrn_read_transforms(cgrn_cursor *cursor, size_t n_columns,
                                        cgrn_transforms *transforms) {
    cgrn_expect(cursor, !transforms->logs && n_columns == (uint32_t)n_columns, CGRN_ERROR_INVALID);
    transforms->logs = cursor->next;
    for (size_t column = 0; column < n_columns && cursor->status == CGRN_OK; column++) {
        transforms->n_logs += cgrn_read_choice(cursor, CGRN_LOG) == CGRN_LOG;
        cgrn_read_count(cursor, 0, 0);
    }
}

static inline int cgrn_is_logged(const unsigned char *file, size_t record, size_t column) {
    return cgrn_word(file, record + 2 * column) == CGRN_LOG;
}

/* A logarithmic input is positive throughout the box. */
static inline void cgrn_read_input_transforms(cgrn_cursor *cursor, cgrn_layout *layout) {
    cgrn_read_transforms(cursor, layout->n_inputs, &layout->inputs);
    for (size_t j = 0; j < layout->n_inputs && cursor->status == CGRN_OK; j++) {
        const double lower = cgrn_from_bits(cgrn_word(cursor->bytes, layout->domain.lower + j));
        if (cgrn_is_logged(cursor->bytes, layout->inputs.logs, j))
            cgrn_expect(cursor, lower >= DBL_MIN, CGRN_ERROR_INVALID);
    }
}

static inline void cgrn_lay_out_transforms(cgrn_pool *pool, cgrn_transforms *transforms) {
    const size_t record = transforms->logs;
    transforms->logs = cgrn_reserve_indices(pool, transforms->n_logs);
    for (size_t column = 0, found = 0; pool->numbers && found < transforms->n_logs; column++)
        if (cgrn_is_logged(pool->file, record, column))
            pool->indices[transforms->logs + found++] = (uint32_t)column;
}

static inline double cgrn_transforms_cost(const cgrn_transforms *transforms) {
    return CGRN_TRANSFORM_COST * (double)((transforms->n_logs + 7) / 8) +
           CGRN_COLUMN_COST * (double)transforms->n_logs;
}
#endif /* CGRN_LOADING */

#ifdef CGRN_ISA
#include "domain.h"

/* to[column] = ln or exp of from[column], for up to a register of columns. It is gathered lane by
 * lane: a vector load of numbers that were just stored one by one would stall. */
CGRN_INLINE void ISA(transform_lanes)(int is_inverse, size_t count, const uint32_t *columns,
                                      const real *from, real *to) {
    static const real only_lane[2 * CGRN_LANES] = {[CGRN_LANES] = 1};
    /* Lanes to spare repeat the first. */
    reg a = ISA(set)(from[columns[0]]);
    CGRN_UNROLL
    for (size_t lane = 1; lane < CGRN_LANES; lane++) {
        if (lane >= count) break;
        a = ISA(blend)(ISA(load)(only_lane + CGRN_LANES - lane), ISA(set)(from[columns[lane]]), a);
    }
    real results[CGRN_LANES];
    ISA(store)(results, is_inverse ? ISA(exp)(a) : ISA(log)(a));
    CGRN_UNROLL
    for (size_t lane = 0; lane < CGRN_LANES; lane++) {
        if (lane >= count) break;
        to[columns[lane]] = results[lane];
    }
}

CGRN_APART void ISA(transform_many)(int is_inverse, size_t count, const uint32_t *columns,
                                    const real *from, real *to) {
    for (size_t first = 0; first < count; first += CGRN_LANES)
        ISA(transform_lanes)(is_inverse, count - first, columns + first, from, to);
}

CGRN_INLINE void ISA(transform)(const cgrn_network *network, const cgrn_transforms *transforms,
                                int is_inverse, const real *from, real *to) {
    const uint32_t *columns = network->indices + transforms->logs;
    if (!transforms->n_logs) return;
    if (CGRN_LANES > 1 && transforms->n_logs <= CGRN_LANES)
        ISA(transform_lanes)(is_inverse, transforms->n_logs, columns, from, to);
    else
        ISA(transform_many)(is_inverse, transforms->n_logs, columns, from, to);
}

/* The point u at which to take the sum for the query x: x itself, `room`, or NULL for NaN. */
CGRN_INLINE const real *ISA(enter)(const cgrn_network *network, const real *x, real *room) {
    const cgrn_transforms *inputs = &network->layout.inputs;
    const real *point = cgrn_admit(network, x, room);
    if (!point || !inputs->n_logs) return point;
    CGRN_UNROLL_KNOWN
    for (size_t i = 0; i < inputs->n_logs; i++)
        if (CGRN_RARELY(point[network->indices[inputs->logs + i]] < CGRN_LEAST_NORMAL)) return NULL;
    if (inputs->n_logs < network->layout.n_inputs) {
        CGRN_UNROLL_KNOWN
        for (size_t j = 0; j < network->layout.n_inputs; j++)
            room[j] = point[j];
    }
    ISA(transform)(network, inputs, 0, point, room);
    return room;
}

/* Turns the sums into the outputs. */
CGRN_INLINE void ISA(leave)(const cgrn_network *network, real *y) {
    ISA(transform)(network, &network->layout.outputs, 1, y, y);
}

/* Also turns derivatives of the sums by u into those of the outputs y by the query x:
 *
 *     y = exp s:   y_i = y s_i,     y_ij = y (s_ij + s_i s_j)
 *     u = ln x:    y_x = y_u / x,   y_xx = (y_uu - y_u) / x^2,   y_xv = y_uv / x */
CGRN_INLINE_KNOWN void ISA(leave_with_derivatives)(const cgrn_network *network, const real *x,
                                                   real *y, real *jacobian, real *hessian) {
    const cgrn_layout *layout = &network->layout;
    const size_t d = layout->n_inputs;
    ISA(leave)(network, y);
    for (size_t n = 0; n < layout->outputs.n_logs; n++) {
        const size_t k = network->indices[layout->outputs.logs + n];
        real *gradient = jacobian + k * d;
        for (size_t i = 0; hessian && i < d; i++)
            for (size_t j = 0, at = (k * d + i) * d; j < d; j++, at++)
                hessian[at] = y[k] * (hessian[at] + gradient[i] * gradient[j]);
        for (size_t j = 0; j < d; j++)
            gradient[j] *= y[k];
    }
    for (size_t n = 0; n < layout->inputs.n_logs; n++) {
        const size_t j = network->indices[layout->inputs.logs + n];
        const real slope =
            1 / (layout->outside == CGRN_CLAMP ? cgrn_clipped(network, j, x[j]) : x[j]);
        for (size_t k = 0; k < layout->n_outputs; k++) {
            if (hessian) hessian[(k * d + j) * d + j] -= jacobian[k * d + j];
            for (size_t i = 0; hessian && i < d; i++) {
                hessian[(k * d + i) * d + j] *= slope;
                hessian[(k * d + j) * d + i] *= slope;
            }
            jacobian[k * d + j] *= slope;
        }
    }
}
#endif /* CGRN_ISA */
