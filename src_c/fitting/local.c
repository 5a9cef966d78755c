#include <float.h>

#include "local.h"

/* Rows are factored four at a time, and the kernel is taken of four registers at a time. */
static inline size_t cgrn_local_order(const cgrn_local *local) {
    return CGRN_ROUND_UP(local->n_neighbors, 4);
}

static inline size_t cgrn_triangle(size_t n) { return n * (n + 1) / 2; }

size_t cgrn_local_room(const cgrn_local *local) {
    const size_t n = cgrn_local_order(local), widest_register = 8;
    const size_t n_vectors = local->rank + local->n_features + 2 * local->n_monomials + 7;
    return widest_register * (cgrn_triangle(n) + n_vectors * (n + 1) + 8);
}

#define CGRN_TEMPLATE "../fitting/local_loops.h"
#include "../vector/each_isa.h"

typedef void cgrn_local_loop(const cgrn_local *, const cgrn_local_queries *, double *, double *,
                             double *);

void cgrn_local_weights(const cgrn_local *local, const cgrn_local_queries *queries, double *weights,
                        double *variances, double *room) {
    static cgrn_local_loop *const loops[] = CGRN_FOR_EACH_ISA(local_weights);
    loops[cgrn_isa()](local, queries, weights, variances, room);
}
