/* The inputs that make several features: angles, points on the sphere, and categories.
 *
 *     periodic    cos w x and sin w x, for w = 2 pi / period; or x within one period; or all three
 *     sphere      cos lat cos lon, cos lat sin lon, and sin lat; or both angles, as they are
 *     category    a 0 or a 1 for each level; or the level's position; or both
 *
 * Terms differentiate straight by the inputs, through the chain of partials in map.h. So no
 * derivative by the features, which may be many, needs room on the stack. */
#ifndef CGRN_EXPANSIONS_H
#define CGRN_EXPANSIONS_H

#include "domain.h"

/* Turns the inputs in u into the features, but for logarithms. Returns 0 if the answer is NaN. */
static CGRN_FORCE_INLINE int cgrn_expand(const cgrn_network *network, real *u) {
    const cgrn_transforms *inputs = &network->layout.inputs;
    CGRN_UNROLL_KNOWN
    for (size_t i = 0; i < inputs->n_columns; i++) {
        const cgrn_column column = cgrn_column_at(network, inputs, i);
        const real *parameters = network->numbers + column.parameters, x = u[column.place];
        if (column.kind == CGRN_PERIODIC) {
            if (column.option != CGRN_AS_VECTOR)
                u[column.place] = cgrn_wrapped(x, parameters[CGRN_PERIOD], parameters[CGRN_START]);
            if (column.option == CGRN_AS_SCALAR) continue;
            const cgrn_direction direction = cgrn_cos_sin(x, parameters[CGRN_PERIOD]);
            u[cgrn_vector_entry(column, 0)] = direction.cos;
            u[cgrn_vector_entry(column, 1)] = direction.sin;
        } else if (column.kind == CGRN_LATITUDE) {
            if (CGRN_RARELY(cgrn_size(x) > CGRN_POLE)) return 0;
            if (!cgrn_is_cartesian(column)) {
                u[column.option] =
                    cgrn_wrapped(u[column.option], CGRN_DEGREES, parameters[CGRN_SEAM]);
                continue;
            }
            const cgrn_direction longitude = cgrn_cos_sin(u[column.option], CGRN_DEGREES);
            const cgrn_direction latitude = cgrn_cos_sin(x, CGRN_DEGREES);
            u[column.option] = latitude.cos * longitude.cos;
            u[column.place] = latitude.cos * longitude.sin;
            u[column.more] = latitude.sin;
        } else if (column.kind == CGRN_CATEGORY) {
            const size_t level = cgrn_find_level(parameters, column.n_parameters, x);
            if (CGRN_RARELY(level == column.n_parameters)) return 0;
            u[column.place] = column.option == CGRN_AS_VECTOR ? 0 : (real)level;
            if (column.option == CGRN_AS_SCALAR) continue;
            cgrn_fill(u + column.more, column.n_parameters - (column.option == CGRN_AS_VECTOR), 0);
            u[cgrn_vector_entry(column, level)] = 1;
        }
    }
    return 1;
}

/* Which derivative of its feature a partial carries: the first or the second by its input, or that
 * by both the longitude and the latitude, which the partial by the latitude takes. */
typedef enum { CGRN_FIRST, CGRN_SECOND, CGRN_MIXED } cgrn_derivative;

/* `column` is the latitude. Each feature has a partial by its own input, and then by the other. */
static CGRN_FORCE_INLINE void cgrn_set_sphere_chain(const cgrn_network *network, cgrn_column column,
                                                    const real *x, const real *u,
                                                    cgrn_derivative derivative, real *chain) {
    const uint32_t *starts = network->indices + network->layout.partials.starts;
    real *first = chain + starts[column.option], *second = chain + starts[column.place];
    real *third = chain + starts[column.more];
    const real w = CGRN_TWO_PI / CGRN_DEGREES, z = u[column.more];
    third[1] = 0;
    if (derivative == CGRN_SECOND) {
        first[0] = first[1] = -w * w * u[column.option];
        second[0] = second[1] = -w * w * u[column.place];
        third[0] = -w * w * z;
        return;
    }
    /* At a pole the features have lost the longitude. */
    real east = x[column.option], north = x[column.place];
    if (network->layout.outside == CGRN_CLAMP) {
        const cgrn_column partner = {CGRN_LONGITUDE, column.option, .option = column.place};
        east = cgrn_clipped(network, column.option, cgrn_turned(network, partner, x));
        north = cgrn_clipped(network, column.place, north);
    }
    const cgrn_direction longitude = cgrn_cos_sin(east, CGRN_DEGREES);
    if (derivative == CGRN_MIXED) {
        first[1] = w * w * z * longitude.sin, second[0] = -w * w * z * longitude.cos;
        return;
    }
    first[0] = -w * u[column.place], first[1] = -w * z * longitude.cos;
    second[1] = w * u[column.option], second[0] = -w * z * longitude.sin;
    third[0] = w * cgrn_cos_sin(north, CGRN_DEGREES).cos;
}

/* Sets each partial, for the query x whose features are u. */
static CGRN_FORCE_INLINE void cgrn_set_chain(const cgrn_network *network, const real *x,
                                             const real *u, cgrn_derivative derivative,
                                             real *chain) {
    const cgrn_transforms *inputs = &network->layout.inputs;
    const uint32_t *starts = network->indices + network->layout.partials.starts;
    cgrn_fill(chain, network->layout.partials.count, derivative == CGRN_FIRST);
    CGRN_UNROLL_KNOWN
    for (size_t i = 0; i < inputs->n_columns; i++) {
        const cgrn_column column = cgrn_column_at(network, inputs, i);
        if (column.kind == CGRN_PERIODIC && column.option != CGRN_AS_SCALAR) {
            if (derivative == CGRN_MIXED) continue;
            const size_t cos = cgrn_vector_entry(column, 0), sin = cgrn_vector_entry(column, 1);
            const real w = CGRN_TWO_PI / network->numbers[column.parameters + CGRN_PERIOD];
            chain[starts[cos]] = derivative == CGRN_FIRST ? -w * u[sin] : -w * w * u[cos];
            chain[starts[sin]] = derivative == CGRN_FIRST ? w * u[cos] : -w * w * u[sin];
        } else if (column.kind == CGRN_LATITUDE && cgrn_is_cartesian(column)) {
            cgrn_set_sphere_chain(network, column, x, u, derivative, chain);
        }
    }
}

/* Whether any feature has a derivative of this higher order. */
static CGRN_FORCE_INLINE int cgrn_has_derivative(const cgrn_network *network,
                                                 cgrn_derivative derivative) {
    int found = 0;
    CGRN_UNROLL_KNOWN
    for (size_t i = 0; i < network->layout.inputs.n_columns; i++) {
        const cgrn_column column = cgrn_column_at(network, &network->layout.inputs, i);
        found |= (column.kind == CGRN_LATITUDE && cgrn_is_cartesian(column)) ||
                 (column.kind == CGRN_PERIODIC && column.option != CGRN_AS_SCALAR &&
                  derivative == CGRN_SECOND);
    }
    return found;
}

/* Adds the features' own curvature to the Hessians of the sums. `bends` is what the terms gave as
 * their Jacobian while the partials carried that derivative. */
static inline void cgrn_add_bends(const cgrn_network *network, cgrn_derivative derivative,
                                  const real *bends, real *hessian) {
    const cgrn_transforms *inputs = &network->layout.inputs;
    const size_t d = network->layout.n_inputs;
    for (size_t k = 0; k < network->layout.n_sums; k++, bends += d, hessian += d * d) {
        for (size_t j = 0; derivative == CGRN_SECOND && j < d; j++)
            hessian[j * d + j] += bends[j];
        for (size_t i = 0; derivative == CGRN_MIXED && i < inputs->n_columns; i++) {
            const cgrn_column column = cgrn_column_at(network, inputs, i);
            if (column.kind != CGRN_LATITUDE) continue;
            hessian[column.place * d + column.option] += bends[column.place];
            hessian[column.option * d + column.place] += bends[column.place];
        }
    }
}

#endif
