/* Where the training data lay, and what becomes of a query elsewhere. */
#ifndef CGRN_DOMAIN_H
#define CGRN_DOMAIN_H

#include "region.h"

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
