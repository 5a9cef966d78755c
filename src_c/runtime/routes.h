/* The evaluator, compiled for loaded networks. Included once per instruction set.
 *
 * A small network's call would be mostly tests of its structure. So the commonest structures each
 * have a route of their own, which is the same evaluator with that structure assumed. */
#include "evaluator.h"

CGRN_ROUTINE void ISA(any_point)(const cgrn_network *network, const real *x, real *y) {
    real room[CGRN_MAX_INPUTS], z[CGRN_MAX_INPUTS];
    ISA(evaluate_point)(network, x, room, z, y);
}

CGRN_ROUTINE void ISA(any_batch)(const cgrn_network *network, size_t n, const real *x, real *y) {
    ISA(evaluate_batch)(network, n, x, y);
}

CGRN_ROUTINE void ISA(any_derivatives)(const cgrn_network *network, const real *x, real *y,
                                       real *jacobian, real *hessian) {
    real room[CGRN_MAX_INPUTS], z[CGRN_MAX_INPUTS];
    ISA(evaluate_derivatives)(network, x, room, z, y, jacobian, hessian);
}

/* The route for a lone term of this kind, on d inputs or on any number if d is 0. */
#define CGRN_ROUTE(kind, name, d, is_plain)                                                        \
    CGRN_ROUTINE void ISA(name##_##d##_##is_plain)(const cgrn_network *network, const real *x,     \
                                                   real *y) {                                      \
        real room[d ? d : CGRN_MAX_INPUTS], z[d ? d : CGRN_MAX_INPUTS];                            \
        CGRN_ASSUME_LONE(network, kind, d, is_plain);                                              \
        ISA(evaluate_point)(network, x, room, z, y);                                               \
    }
#define CGRN_ROW(kind, number, name, ...) CGRN_ROUTE(kind, name, 0, 0) CGRN_ROUTE(kind, name, 0, 1)
CGRN_QUICK_TERMS(CGRN_ROW)
#undef CGRN_ROW

CGRN_ROUTINE cgrn_route *ISA(choose_route)(const cgrn_network *network) {
    if (!cgrn_is_lone(network)) return ISA(any_point);
    const int is_plain = cgrn_is_plain(network);
#define CGRN_ROW(kind, number, name, ...)                                                          \
    case kind: return is_plain ? ISA(name##_0_1) : ISA(name##_0_0);
    switch (network->terms->kernel.kind) { CGRN_QUICK_TERMS(CGRN_ROW) }
#undef CGRN_ROW
    return ISA(any_point);
}

static const cgrn_evaluator ISA(evaluator) = {ISA(choose_route), ISA(any_batch),
                                              ISA(any_derivatives)};
