/* The evaluator, compiled for loaded networks. Included once per instruction set.
 *
 * A small network's call would be mostly tests of its structure. So the commonest structures each
 * have a route of their own, which takes the same steps without those tests. */
#include "evaluator.h"

CGRN_ROUTINE void ISA(any_point)(const cgrn_network *network, const real *x, real *y) {
    real z[CGRN_MAX_SCRATCH], *room = z + network->layout.n_features;
    ISA(evaluate_point)(network, x, room, z, y);
}

CGRN_ROUTINE void ISA(any_batch)(const cgrn_network *network, size_t n, const real *x, real *y) {
    ISA(evaluate_batch)(network, n, x, y);
}

CGRN_ROUTINE void ISA(any_derivatives)(const cgrn_network *network, const real *x, real *y,
                                       real *jacobian, real *hessian) {
    real z[CGRN_MAX_SCRATCH], *room = z + network->layout.n_features;
    ISA(evaluate_derivatives)(network, x, room, z, y, jacobian, hessian);
}

CGRN_ROUTINE void ISA(any_jacobian)(const cgrn_network *network, const real *x, real *y,
                                    real *jacobian) {
    ISA(any_derivatives)(network, x, y, jacobian, NULL);
}

/* Starts a call of a lone term on d features: sets z, and y to the constant. Returns 0 for NaN. */
CGRN_INLINE int ISA(start_lone)(const cgrn_network *network, size_t d, int is_plain, const real *x,
                                real *z, real *y) {
    const size_t q = is_plain ? 1 : network->layout.n_outputs;
    const real *u = !is_plain ? ISA(enter)(network, x, z) : cgrn_all_finite(d, x) ? x : NULL;
    if (CGRN_RARELY(!u)) {
        cgrn_fill_nan(y, q);
        return 0;
    }
    cgrn_affine map = cgrn_locate(network, &network->terms->map);
    map.n_inputs = d, map.dense = 0;
    if (d <= CGRN_CELLS_MAX_RANK) {
        /* Unrolled, so that z stays in registers. */
        CGRN_UNROLL
        for (size_t j = 0; j < d; j++)
            z[j] = map.matrix[j] * (u[j] - map.origin[j]);
    } else {
        cgrn_project(&map, u, z);
    }
    for (size_t k = 0; k < q; k++)
        y[k] = network->numbers[network->layout.polynomial.coefficients + k];
    return 1;
}

/* For a plain lone term of any kind. */
CGRN_ROUTINE void ISA(plain_jacobian)(const cgrn_network *network, const real *x, real *y,
                                      real *jacobian) {
    const size_t d = network->layout.n_inputs;
    real z[CGRN_MAX_INPUTS];
    if (!ISA(start_lone)(network, d, 1, x, z, y)) {
        cgrn_fill_nan(jacobian, d);
        return;
    }
    cgrn_fill(jacobian, d, 0);
    ISA(add_term_derivatives)(network, network->terms, z, NULL, y, jacobian, NULL);
}

/* The route NAME_n_is_plain, for a lone term on n features, or on any number if n is 0. */
#define CGRN_ROUTE(kind, name, n, is_plain)                                                        \
    CGRN_ROUTINE void ISA(name##_##n##_##is_plain)(const cgrn_network *network, const real *x,     \
                                                   real *y) {                                      \
        const size_t d = n ? n : network->layout.n_features;                                       \
        real z[n ? n : CGRN_MAX_INPUTS];                                                           \
        if (!ISA(start_lone)(network, d, is_plain, x, z, y)) return;                               \
        if (is_plain) CGRN_ASSUME(network->layout.n_sums == 1);                                    \
        ISA(add_##name##_point)(network, network->terms, d, z, y);                                 \
        if (!is_plain) ISA(leave)(network, y);                                                     \
    }
#define CGRN_ROW(kind, name, d) CGRN_ROUTE(kind, name, d, 0) CGRN_ROUTE(kind, name, d, 1)
CGRN_ROUTES(CGRN_ROW)
#undef CGRN_ROW

CGRN_ROUTINE cgrn_routes ISA(choose_routes)(const cgrn_network *network) {
    cgrn_routes routes = {ISA(any_point), ISA(any_batch), ISA(any_jacobian), ISA(any_derivatives)};
    if (!cgrn_is_lone(network)) return routes;
    if (cgrn_is_plain(network)) routes.jacobian = ISA(plain_jacobian);
#define CGRN_ROW(its_kind, name, d)                                                                \
    if (network->terms->kernel.kind == its_kind && (!d || network->layout.n_features == d))        \
        routes.point = cgrn_is_plain(network) ? ISA(name##_##d##_1) : ISA(name##_##d##_0);
    CGRN_ROUTES(CGRN_ROW)
#undef CGRN_ROW
    return routes;
}
