/* The transforms around a network's sums s(u). Included once per instruction set.
 *
 * Logarithms are here, since they share a register: u = ln x for an input, and y = exp s for an
 * output. A shifted one is u = ln w for w = x + shift, and its tangent where w is below the knee.
 */
#include "expansions.h"
#include "outputs.h"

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

/* Takes the logarithms of `point` into `room`. Returns 0 if the answer is NaN. */
CGRN_INLINE int ISA(take_logs)(const cgrn_network *network, const real *point, real *room) {
    const cgrn_transforms *inputs = &network->layout.inputs;
    CGRN_UNROLL_KNOWN
    for (size_t i = 0; i < inputs->n_logs; i++)
        if (CGRN_RARELY(point[network->indices[inputs->logs + i]] < CGRN_LEAST_NORMAL)) return 0;
    ISA(transform)(network, inputs, 0, point, room);
    return 1;
}

/* What a logarithm is given for input j of the query x. */
CGRN_INLINE real ISA(admitted)(const cgrn_network *network, const real *x, size_t j) {
    return network->layout.outside == CGRN_CLAMP ? cgrn_clipped(network, j, x[j]) : x[j];
}

/* Replaces each shifted input by what its logarithm is taken of; or after that, adds its tangent.
 */
CGRN_INLINE void ISA(shift_logs)(const cgrn_network *network, const real *x, int is_after,
                                 real *u) {
    const cgrn_transforms *inputs = &network->layout.inputs;
    CGRN_UNROLL_KNOWN
    for (size_t i = 0; i < inputs->n_columns; i++) {
        const cgrn_column column = cgrn_column_at(network, inputs, i);
        if (column.kind != CGRN_SHIFTED_LOG) continue;
        const real *parameters = network->numbers + column.parameters, knee = parameters[CGRN_KNEE];
        const real w = ISA(admitted)(network, x, column.place) + parameters[CGRN_SHIFT];
        if (!is_after)
            u[column.place] = w < knee ? knee : w;
        else if (CGRN_RARELY(w < knee))
            u[column.place] += (w - knee) / knee;
    }
}

/* `enter`, for a network with a table of inputs. Returns 0 if the answer is NaN. */
CGRN_INLINE_KNOWN int ISA(make_features)(const cgrn_network *network, const real *x, real *u) {
    const cgrn_layout *layout = &network->layout;
    const real *point = layout->outside == CGRN_EXTRAPOLATE ? x : cgrn_normalized(network, x, u);
    if (CGRN_RARELY(!(point = cgrn_admit(network, point, u)))) return 0;
    CGRN_UNROLL_KNOWN
    for (size_t j = 0; j < layout->n_inputs; j++)
        u[j] = point[j];
    if (layout->inputs.n_shifted) ISA(shift_logs)(network, x, 0, u);
    if (layout->inputs.n_logs && !ISA(take_logs)(network, u, u)) return 0;
    if (layout->inputs.n_shifted) ISA(shift_logs)(network, x, 1, u);
    return !layout->partials.are_used || cgrn_expand(network, u);
}

/* The features at which to take the sums for the query x: x itself, `room`, or NULL for NaN. */
CGRN_INLINE const real *ISA(enter)(const cgrn_network *network, const real *x, real *room) {
    const cgrn_transforms *inputs = &network->layout.inputs;
    if (inputs->n_columns) return ISA(make_features)(network, x, room) ? room : NULL;
    const real *point = cgrn_admit(network, x, room);
    if (!point || !inputs->n_logs) return point;
    if (inputs->n_logs < network->layout.n_inputs) {
        CGRN_UNROLL_KNOWN
        for (size_t j = 0; j < network->layout.n_inputs; j++)
            room[j] = point[j];
    }
    return ISA(take_logs)(network, point, room) ? room : NULL;
}

/* These keep their loops out of the library's routes. */

CGRN_INLINE_KNOWN void ISA(set_chain)(const cgrn_network *network, const real *x, const real *u,
                                      cgrn_derivative derivative, real *chain) {
    cgrn_set_chain(network, x, u, derivative, chain);
}

CGRN_INLINE_KNOWN void ISA(flatten)(const cgrn_network *network, const real *x, real *room,
                                    real *jacobian, real *hessian) {
    cgrn_flatten_clipped_axes(network, cgrn_normalized(network, x, room), jacobian, hessian);
}

CGRN_INLINE_KNOWN void ISA(respond)(const cgrn_network *network, real *sums) {
    cgrn_respond(network, sums, NULL, NULL);
}

/* Turns the first sums into the outputs. */
CGRN_INLINE void ISA(leave)(const cgrn_network *network, real *y) {
    if (network->layout.outputs.n_columns) ISA(respond)(network, y);
    ISA(transform)(network, &network->layout.outputs, 1, y, y);
}

/* For u = ln w in the place of input j, where w has the slope 1 by x:
 *
 *     y_x = y_u / w,   y_xx = (y_uu - y_u) / w^2,   y_xv = y_uv / w
 *
 * Below a knee, w is the knee and u is straight. */
CGRN_INLINE void ISA(chain_log)(const cgrn_layout *layout, size_t j, real w, int is_curved,
                                real *jacobian, real *hessian) {
    const size_t d = layout->n_inputs;
    const real slope = 1 / w;
    for (size_t k = 0; k < layout->n_outputs; k++) {
        if (hessian && is_curved) hessian[(k * d + j) * d + j] -= jacobian[k * d + j];
        for (size_t i = 0; hessian && i < d; i++) {
            hessian[(k * d + i) * d + j] *= slope;
            hessian[(k * d + j) * d + i] *= slope;
        }
        jacobian[k * d + j] *= slope;
    }
}

/* Also turns derivatives of the sums into those of the outputs y, and those by logarithms into
 * those by the query x. For y = exp s, y_i = y s_i and y_ij = y (s_ij + s_i s_j). */
CGRN_INLINE_KNOWN void ISA(leave_with_derivatives)(const cgrn_network *network, const real *x,
                                                   real *y, real *jacobian, real *hessian) {
    const cgrn_layout *layout = &network->layout;
    const cgrn_transforms *inputs = &layout->inputs;
    const size_t d = layout->n_inputs;
    cgrn_respond(network, y, jacobian, hessian);
    ISA(transform)(network, &layout->outputs, 1, y, y);
    for (size_t n = 0; n < layout->outputs.n_logs; n++) {
        const size_t k = network->indices[layout->outputs.logs + n];
        real *gradient = jacobian + k * d;
        for (size_t i = 0; hessian && i < d; i++)
            for (size_t j = 0, at = (k * d + i) * d; j < d; j++, at++)
                hessian[at] = y[k] * (hessian[at] + gradient[i] * gradient[j]);
        for (size_t j = 0; j < d; j++)
            gradient[j] *= y[k];
    }
    for (size_t n = 0; n < inputs->n_logs - inputs->n_shifted; n++) {
        const size_t j = network->indices[inputs->logs + n];
        ISA(chain_log)(layout, j, ISA(admitted)(network, x, j), 1, jacobian, hessian);
    }
    for (size_t i = 0; inputs->n_shifted && i < inputs->n_columns; i++) {
        const cgrn_column column = cgrn_column_at(network, inputs, i);
        if (column.kind != CGRN_SHIFTED_LOG) continue;
        const real *parameters = network->numbers + column.parameters, knee = parameters[CGRN_KNEE];
        const real w = ISA(admitted)(network, x, column.place) + parameters[CGRN_SHIFT];
        ISA(chain_log)(layout, column.place, w < knee ? knee : w, w >= knee, jacobian, hessian);
    }
}
