/* The outputs that are bounded or periodic, from their sums. */
#ifndef CGRN_OUTPUTS_H
#define CGRN_OUTPUTS_H

#include "angles.h"
#include "columns.h"

typedef struct {
    real value, slope, bend;
} cgrn_response;

/* s, clipped. Within a margin m of a bound, the distance to it is m (6 v^3 - 8 v^4 + 3 v^5) where
 * that of s is m v, which rises, and joins both sides with two continuous derivatives. A sum that
 * overflowed to NaN gives a bound. */
static CGRN_FORCE_INLINE cgrn_response cgrn_bound(size_t sides, const real *parameters, real s) {
    const real lower = parameters[CGRN_LOWER], upper = parameters[CGRN_UPPER];
    const real margin = parameters[CGRN_MARGIN];
    const int is_low = sides & CGRN_BELOW && (cgrn_is_nan(s) || s - lower <= margin);
    if (!is_low && !(sides & CGRN_ABOVE && (cgrn_is_nan(s) || upper - s <= margin)))
        return (cgrn_response){s, 1, 0};
    const real bound = is_low ? lower : upper, sign = is_low ? 1 : -1;
    const real distance = sign * (s - bound);
    if (cgrn_is_nan(s) || distance <= 0) return (cgrn_response){bound, 0, 0};
    const real v = distance / margin;
    return (cgrn_response){bound + sign * margin * (v * v * v * (6 + v * (3 * v - 8))),
                           v * v * (18 + v * (15 * v - 32)),
                           sign / margin * (v * (36 + v * (60 * v - 96)))};
}

/* For y = g(s), in place: y_i = g' s_i, and y_ij = g' s_ij + g'' s_i s_j. hessian may be NULL. */
static inline void cgrn_compose(cgrn_response g, size_t d, real *gradient, real *hessian) {
    /* On a bound the output is level, even where the slopes of its sum have overflowed. */
    const int is_level = g.slope == 0;
    for (size_t i = 0; hessian && i < d; i++)
        for (size_t j = 0; j < d; j++, hessian++)
            *hessian = is_level ? 0 : g.slope * *hessian + g.bend * gradient[i] * gradient[j];
    for (size_t j = 0; j < d; j++)
        gradient[j] = is_level ? 0 : g.slope * gradient[j];
}

/* The angle t of the sums (c, s) is the imaginary part of ln(c + i s), whose real part is r. So
 *
 *     t_i = (c s_i - s c_i) / (c^2 + s^2),    r_i = (c c_i + s s_i) / (c^2 + s^2),
 *     t_ij = (c s_ij - s c_ij) / (c^2 + s^2) - t_i r_j - t_j r_i.
 *
 * These, times `scale`, replace the derivatives of c. Those of s are spent. */
static inline void cgrn_differentiate_angle(cgrn_column column, real scale, size_t d,
                                            const real *sums, real *jacobian, real *hessian) {
    const real size = cgrn_size(sums[column.place]) + cgrn_size(sums[column.more]);
    const real shrink = size >= CGRN_LEAST_NORMAL ? 1 / size : 0; /* the squares might overflow */
    real c = sums[column.place] * shrink, s = sums[column.more] * shrink;
    const real factor = shrink > 0 ? shrink / (c * c + s * s) : 0;
    c *= factor, s *= factor;
    real *t = jacobian + column.place * d, *r = jacobian + column.more * d;
    for (size_t j = 0; j < d; j++) {
        const real c_j = t[j], s_j = r[j];
        t[j] = scale * (c * s_j - s * c_j), r[j] = c * c_j + s * s_j;
    }
    for (size_t i = 0; hessian && i < d; i++)
        for (size_t j = 0; j < d; j++) {
            real *own = hessian + (column.place * d + i) * d + j;
            const real other = hessian[(column.more * d + i) * d + j];
            *own = scale * (c * other - s * *own) - t[i] * r[j] - t[j] * r[i];
        }
}

/* Turns the sums of these outputs into their values, in place; and their derivatives, if any. */
static CGRN_FORCE_INLINE void cgrn_respond(const cgrn_network *network, real *sums, real *jacobian,
                                           real *hessian) {
    const cgrn_transforms *outputs = &network->layout.outputs;
    const size_t d = network->layout.n_inputs;
    CGRN_UNROLL_KNOWN
    for (size_t i = 0; i < outputs->n_columns; i++) {
        const cgrn_column column = cgrn_column_at(network, outputs, i);
        const real *parameters = network->numbers + column.parameters;
        const size_t k = column.place;
        if (column.kind == CGRN_BOUNDED) {
            const cgrn_response g = cgrn_bound(column.option, parameters, sums[k]);
            if (jacobian)
                cgrn_compose(g, d, jacobian + k * d, hessian ? hessian + k * d * d : NULL);
            sums[k] = g.value;
            continue;
        }
        const real period = parameters[CGRN_PERIOD];
        if (jacobian)
            cgrn_differentiate_angle(column, period / CGRN_TWO_PI, d, sums, jacobian, hessian);
        const real angle = period * cgrn_turns((cgrn_direction){sums[k], sums[column.more]});
        sums[k] = cgrn_wrapped(angle, period, parameters[CGRN_START]);
    }
}

#endif
