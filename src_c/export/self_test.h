/* The self-test of an exported model. */
#include "../runtime/network.h"

typedef struct {
    uint64_t checksum;
    size_t n_points;
    const real *points;              /* [n_points][inputs] */
    const real *values, *tolerances; /* [n_points][outputs] */
} cgrn_checks;

/* A few values cannot vouch for every centre, so the pools have a checksum too. Its weights are
 * odd, and so a change in any one number changes it. */
static CGRN_FORCE_INLINE uint64_t cgrn_checksum(const cgrn_network *network) {
    uint64_t checksum = 0, weight = 1;
    for (size_t i = 0; i < network->n_numbers; i++, weight += 2)
        checksum += weight * cgrn_real_to_bits(network->numbers[i]);
    for (size_t i = 0; i < network->n_indices; i++, weight += 2)
        checksum += weight * network->indices[i];
    return checksum;
}

/* x and y are scratch for one point and one value. */
static CGRN_FORCE_INLINE int cgrn_self_test(const cgrn_network *network, const cgrn_checks *checks,
                                            void (*evaluate)(const real *, real *), real *x,
                                            real *y) {
    if (cgrn_checksum(network) != checks->checksum) return 1;
    const size_t d = network->layout.n_inputs, q = network->layout.n_outputs;
    for (size_t i = 0; i < checks->n_points; i++) {
        evaluate(checks->points + i * d, y);
        for (size_t k = 0; k < q; k++) {
            const real error = y[k] - checks->values[i * q + k],
                       most = checks->tolerances[i * q + k];
            if (!cgrn_is_finite(y[k]) || error > most || error < -most) return 2;
        }
    }
    /* Some compilers' flags assume NaN away. */
    cgrn_fill_nan(x, d);
    evaluate(x, y);
    return cgrn_is_finite(y[0]) ? 2 : 0;
}
