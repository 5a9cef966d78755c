/* The domain test and the clamp of cgrn.h. */
#include "domain.h"

int cgrn_contains(const cgrn_network *network, const double *x) {
    return cgrn_is_inside(network, x);
}

void cgrn_clamp(const cgrn_network *network, const double *x, double *clamped) {
    cgrn_clip_all(network, x, clamped);
}
