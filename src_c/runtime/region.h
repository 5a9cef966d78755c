/* The region that the training data covers: a box, cut by an ellipsoid and by masks of bits.
 * It is in the user's inputs, and knows nothing of the network's transforms. */

#ifndef CGRN_REGION_H
#define CGRN_REGION_H

#include <math.h>

#include "knots.h"

#define CGRN_MAX_ELLIPSOID_RANK 16
#define CGRN_MAX_MASK_RANK 3

/* The columns of `limits`, and of `ellipsoid`, whose rows end in that input's weights. */
enum { CGRN_REGION_LOWER, CGRN_REGION_UPPER, CGRN_REGION_PERIOD, CGRN_REGION_N_LIMITS };
enum { CGRN_REGION_IS_LOG, CGRN_REGION_SHIFT, CGRN_REGION_CENTER, CGRN_REGION_WEIGHTS };

/* x, less the whole periods that bring it into [lower, lower + period]. */
static CGRN_FORCE_INLINE real cgrn_unwound(const real *limits, real x) {
    const real lower = limits[CGRN_REGION_LOWER], period = limits[CGRN_REGION_PERIOD];
    if (period == 0 || (lower <= x && x <= lower + period)) return x;
    x -= period * CGRN_BY_PRECISION(floor, floorf)((x - lower) / period);
    return x < lower ? lower : CGRN_MIN(x, lower + period);
}

/* Whether |W (t - center)| <= 1, where t is x, or ln(x + shift). */
static inline int cgrn_in_ellipsoid(const real *row, size_t d, size_t rank, const real *x) {
    real z[CGRN_MAX_ELLIPSOID_RANK] = {0}, square = 0;
    for (size_t j = 0; j < d; j++, row += CGRN_REGION_WEIGHTS + rank) {
        real t = x[j];
        if (row[CGRN_REGION_IS_LOG] != 0)
            t = CGRN_BY_PRECISION(log, logf)(t + row[CGRN_REGION_SHIFT]);
        for (size_t i = 0; i < rank; i++)
            z[i] += row[CGRN_REGION_WEIGHTS + i] * (t - row[CGRN_REGION_CENTER]);
    }
    for (size_t i = 0; i < rank; i++)
        square += z[i] * z[i];
    return square <= 1;
}

static CGRN_NO_INLINE int cgrn_in_region(const cgrn_network *network, const real *x) {
    const cgrn_region *region = &network->layout.region;
    const size_t d = network->layout.n_inputs;
    const real *limits = network->numbers + region->limits;
    for (size_t j = 0; j < d; j++) {
        const real *own = limits + j * CGRN_REGION_N_LIMITS;
        if (!cgrn_is_finite(x[j])) return 0;
        const real at = cgrn_unwound(own, x[j]);
        if (at < own[CGRN_REGION_LOWER] || at > own[CGRN_REGION_UPPER]) return 0;
    }
    const real *edges = network->numbers + region->edges;
    const uint32_t *mask = network->indices + region->masks;
    for (size_t m = 0; m < region->n_masks; m++) {
        size_t cell = 0, n_cells = 1;
        for (uint32_t axes = *mask++; axes; axes--, mask += 2) {
            const size_t j = mask[0], n_edges = mask[1];
            const real at = cgrn_unwound(limits + j * CGRN_REGION_N_LIMITS, x[j]);
            cell = cell * (n_edges + 1) + cgrn_count_knots_up_to(edges, n_edges, at);
            n_cells *= n_edges + 1;
            edges += n_edges;
        }
        if (!(mask[cell / 32] >> cell % 32 & 1)) return 0;
        mask += (n_cells + 31) / 32;
    }
    return !region->rank ||
           cgrn_in_ellipsoid(network->numbers + region->ellipsoid, d, region->rank, x);
}

#endif
