/* The domain test and the clamp of cgrn.h. */
#include "domain.h"

int cgrn_contains(const cgrn_network *network, const double *x) {
    double room[CGRN_MAX_INPUTS];
    return cgrn_is_inside(network, cgrn_normalized(network, x, room));
}

void cgrn_clamp(const cgrn_network *network, const double *x, double *clamped) {
    cgrn_clip_all(network, cgrn_normalized(network, x, clamped), clamped);
}
