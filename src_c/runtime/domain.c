/* The domain test and the clamp of cgrn.h. */
#include "domain.h"

int cgrn_contains(const cgrn_network *network, const double *x) {
    const cgrn_domain *domain = &network->layout.domain;
    const size_t d = network->layout.n_inputs;
    const double *lower = network->numbers + domain->lower,
                 *upper = network->numbers + domain->upper;
    const double *anchor = network->numbers + domain->anchor;
    for (size_t j = 0; j < d; j++)
        if (!isgreaterequal(x[j], lower[j]) || !islessequal(x[j], upper[j])) return 0;
    for (size_t i = 0; i < domain->n_normals; i++) {
        const double *normal = network->numbers + domain->normals + i * d;
        double height = 0;
        for (size_t j = 0; j < d; j++)
            height += normal[j] * (x[j] - anchor[j]);
        if (fabs(height) > 1) return 0;
    }
    return 1;
}

void cgrn_clamp(const cgrn_network *network, const double *x, double *clamped) {
    const double *lower = network->numbers + network->layout.domain.lower;
    const double *upper = network->numbers + network->layout.domain.upper;
    for (size_t j = 0; j < network->layout.n_inputs; j++)
        clamped[j] = isless(x[j], lower[j])      ? lower[j]
                     : isgreater(x[j], upper[j]) ? upper[j]
                                                 : x[j];
}
