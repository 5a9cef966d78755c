/* The self-test of an exported model. */
#include "../runtime/network.h"

typedef struct {
    uint64_t checksum;
    size_t n_points;
    const double *points;              /* [n_points][inputs] */
    const double *values, *tolerances; /* [n_points][outputs] */
} cgrn_checks;

/* A few values cannot vouch for every centre, so the numbers have a checksum too. Its weights are
 * odd, and so a change in any one number changes it. y is scratch for one value. */
static int cgrn_self_test(const cgrn_network *network, const cgrn_checks *checks, double *y) {
    uint64_t checksum = 0;
    for (size_t i = 0; i < network->n_numbers; i++)
        checksum += (2 * (uint64_t)i + 1) * cgrn_to_bits(network->numbers[i]);
    if (checksum != checks->checksum) return 1;

    /* The points are in the box, but may be off the span of the data. */
    cgrn_network everywhere = *network;
    everywhere.layout.outside = CGRN_EXTRAPOLATE;
    const size_t d = network->layout.n_inputs, q = network->layout.n_outputs;
    for (size_t i = 0; i < checks->n_points; i++) {
        cgrn_eval(&everywhere, checks->points + i * d, y);
        for (size_t k = 0; k < q; k++)
            if (!(fabs(y[k] - checks->values[i * q + k]) <= checks->tolerances[i * q + k]))
                return 2;
    }
    return 0;
}
