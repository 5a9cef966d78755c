/* Where the training data lay, and what becomes of a query elsewhere. */
#ifndef CGRN_DOMAIN_H
#define CGRN_DOMAIN_H

#include "network.h"

/* The point at which to evaluate for the query x: x itself, its clamped copy in `room`, or NULL if
 * the answer is NaN. */
static CGRN_FORCE_INLINE const real *cgrn_admit(const cgrn_network *network, const real *x,
                                                real *room) {
    /* By the bits: a host that builds an exported model with -ffast-math has no isfinite. */
    const uint64_t exponent = 0x7ff0000000000000;
    for (size_t j = 0; j < network->layout.n_inputs; j++)
        if ((cgrn_to_bits(x[j]) & exponent) == exponent) return NULL;
    if (network->layout.outside == CGRN_EXTRAPOLATE) return x;
    if (network->layout.outside == CGRN_NAN) return cgrn_contains(network, x) ? x : NULL;
    cgrn_clamp(network, x, room);
    return room;
}

/* A clamped network does not change along the axes on which the query was clipped. */
static inline void cgrn_flatten_clipped_axes(const cgrn_network *network, const real *x,
                                             const real *clamped, real *jacobian, real *hessian) {
    const size_t d = network->layout.n_inputs;
    for (size_t j = 0; j < d; j++) {
        if (x[j] == clamped[j]) continue;
        for (size_t k = 0; k < network->layout.n_outputs; k++) {
            jacobian[k * d + j] = 0;
            for (size_t i = 0; hessian && i < d; i++)
                hessian[(k * d + i) * d + j] = hessian[(k * d + j) * d + i] = 0;
        }
    }
}

#endif
