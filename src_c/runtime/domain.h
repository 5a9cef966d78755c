/* Where the training data lay, and what becomes of a query elsewhere. */
#ifndef CGRN_DOMAIN_H
#define CGRN_DOMAIN_H

#include "angles.h"
#include "columns.h"
#include "region.h"

#define CGRN_POLE 90 /* its latitude */

/* The position of x among the ascending codes, or their count if it is none of them. */
static CGRN_FORCE_INLINE size_t cgrn_find_level(const real *codes, size_t count, real x) {
    /* Most codes are consecutive. */
    const real guess = x - codes[0];
    if (guess >= 0 && guess < (real)count && codes[(int32_t)guess] == x)
        return (size_t)(int32_t)guess;
    const size_t after = cgrn_count_knots_up_to(codes, count, x);
    return after && codes[after - 1] == x ? after - 1 : count;
}

/* A periodic input or a longitude, in the turn that is centred on its side of the box. */
static CGRN_FORCE_INLINE real cgrn_turned(const cgrn_network *network, cgrn_column column,
                                          const real *x) {
    const real lower = network->numbers[network->layout.domain.lower + column.place];
    const real upper = network->numbers[network->layout.domain.upper + column.place];
    const real angle = x[column.place], middle = lower / 2 + upper / 2;
    if (!cgrn_is_finite(angle) || (lower <= angle && angle <= upper)) return angle;
    const int is_longitude = column.kind == CGRN_LONGITUDE;
    if (is_longitude && cgrn_size(x[column.option]) == CGRN_POLE) return middle;
    const real period =
        is_longitude ? CGRN_DEGREES : network->numbers[column.parameters + CGRN_PERIOD];
    /* Only whole periods are added to the angle, so that an end of the arc stays one. */
    real turned = cgrn_nearest(angle, period);
    turned += period * cgrn_rounded((middle - turned) / period);
    /* A whole turn has no outside, whatever the rounding. */
    if (upper >= lower + period) turned = turned < lower ? lower : CGRN_MIN(turned, upper);
    return turned;
}

/* The query as the box knows it: with its angles turned, and NaN for a code or a latitude that does
 * not exist. Returns x itself, or `room`, which may be x. */
static CGRN_FORCE_INLINE const real *cgrn_normalized(const cgrn_network *network, const real *x,
                                                     real *room) {
    const cgrn_transforms *inputs = &network->layout.inputs;
    if (!network->layout.partials.are_used) return x;
    for (size_t j = 0; j < network->layout.n_inputs; j++)
        room[j] = x[j];
    for (size_t i = 0; i < inputs->n_columns; i++) {
        const cgrn_column column = cgrn_column_at(network, inputs, i);
        const size_t n = column.n_parameters;
        real *own = room + column.place;
        if (column.kind == CGRN_PERIODIC || column.kind == CGRN_LONGITUDE)
            *own = cgrn_turned(network, column, room);
        else if ((column.kind == CGRN_LATITUDE && cgrn_size(*own) > CGRN_POLE) ||
                 (column.kind == CGRN_CATEGORY &&
                  cgrn_find_level(network->numbers + column.parameters, n, *own) == n))
            cgrn_fill_nan(own, 1);
    }
    return room;
}

/* From here on, x is normalized. */

static CGRN_FORCE_INLINE int cgrn_is_inside(const cgrn_network *network, const real *x) {
    const cgrn_domain *domain = &network->layout.domain;
    const size_t d = network->layout.n_inputs;
    const real *lower = network->numbers + domain->lower, *upper = network->numbers + domain->upper;
    const real *anchor = network->numbers + domain->anchor;
    if (network->layout.region.is_given) {
        if (!cgrn_in_region(network, x)) return 0;
    } else {
        for (size_t j = 0; j < d; j++)
            if (!cgrn_is_finite(x[j]) || x[j] < lower[j] || x[j] > upper[j]) return 0;
    }
    for (size_t i = 0; i < domain->n_normals; i++) {
        const real *normal = network->numbers + domain->normals + i * d;
        real height = 0;
        for (size_t j = 0; j < d; j++)
            height += normal[j] * (x[j] - anchor[j]);
        if (height > 1 || height < -1) return 0;
    }
    return 1;
}

/* Input j, which is not NaN, brought into the box. */
static CGRN_FORCE_INLINE real cgrn_clipped(const cgrn_network *network, size_t j, real x) {
    const real lower = network->numbers[network->layout.domain.lower + j];
    const real upper = network->numbers[network->layout.domain.upper + j];
    return x < lower ? lower : CGRN_MIN(upper, x);
}

static CGRN_FORCE_INLINE void cgrn_clip_all(const cgrn_network *network, const real *x,
                                            real *clamped) {
    for (size_t j = 0; j < network->layout.n_inputs; j++)
        clamped[j] = CGRN_RARELY(cgrn_is_nan(x[j])) ? x[j] : cgrn_clipped(network, j, x[j]);
}

static CGRN_FORCE_INLINE int cgrn_all_finite(size_t count, const real *x) {
    CGRN_UNROLL_KNOWN
    for (size_t j = 0; j < count; j++)
        if (CGRN_RARELY(!cgrn_is_finite(x[j]))) return 0;
    return 1;
}

/* The point at which to evaluate for the query x: x itself, its clamped copy in `room`, or NULL if
 * the answer is NaN. */
static CGRN_FORCE_INLINE const real *cgrn_admit(const cgrn_network *network, const real *x,
                                                real *room) {
    if (!cgrn_all_finite(network->layout.n_inputs, x)) return NULL;
    if (network->layout.outside == CGRN_EXTRAPOLATE) return x;
    if (network->layout.outside == CGRN_NAN) return cgrn_is_inside(network, x) ? x : NULL;
    cgrn_clip_all(network, x, room);
    return room;
}

/* A clamped network does not change along the axes on which the query was clipped. */
static CGRN_FORCE_INLINE void cgrn_flatten_clipped_axes(const cgrn_network *network, const real *x,
                                                        real *jacobian, real *hessian) {
    const size_t d = network->layout.n_inputs;
    for (size_t j = 0; j < d; j++) {
        if (x[j] == cgrn_clipped(network, j, x[j])) continue;
        for (size_t k = 0; k < network->layout.n_outputs; k++) {
            jacobian[k * d + j] = 0;
            for (size_t i = 0; hessian && i < d; i++)
                hessian[(k * d + i) * d + j] = hessian[(k * d + j) * d + i] = 0;
        }
    }
}

#endif
