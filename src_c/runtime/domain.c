/* The domain test and the clamp of cgrn.h. */
#include "domain.h"

int cgrn_contains(const cgrn_network *network, const real *x) {
    const cgrn_domain *domain = &network->layout.domain;
    const size_t d = network->layout.n_inputs;
    const real *lower = network->numbers + domain->lower, *upper = network->numbers + domain->upper;
    const real *anchor = network->numbers + domain->anchor;
    for (size_t j = 0; j < d; j++)
        if (!isgreaterequal(x[j], lower[j]) || !islessequal(x[j], upper[j])) return 0;
    for (size_t i = 0; i < domain->n_normals; i++) {
        const real *normal = network->numbers + domain->normals + i * d;
        real height = 0;
        for (size_t j = 0; j < d; j++)
            height += normal[j] * (x[j] - anchor[j]);
        if (fabs(height) > 1) return 0;
    }
    return 1;
}

void cgrn_clamp(const cgrn_network *network, const real *x, real *clamped) {
    const real *lower = network->numbers + network->layout.domain.lower;
    const real *upper = network->numbers + network->layout.domain.upper;
    for (size_t j = 0; j < network->layout.n_inputs; j++)
        clamped[j] = isless(x[j], lower[j])      ? lower[j]
                     : isgreater(x[j], upper[j]) ? upper[j]
                                                 : x[j];
}
