/* Finding a point among knots. */
#ifndef CGRN_KNOTS_H
#define CGRN_KNOTS_H

#include "network.h"

/* How many of the ascending knots are at most z, without a branch to mispredict. count >= 1. */
static CGRN_FORCE_INLINE size_t cgrn_count_knots_up_to(const real *knots, size_t count, real z) {
    size_t first = 0;
    for (; count > 1; count -= count / 2)
        first += (knots[first + count / 2] <= z) * (count / 2);
    return first + (knots[first] <= z);
}

#endif
