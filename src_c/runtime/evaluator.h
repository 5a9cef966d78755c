/* Whole networks: the domain, then the polynomial, then each term. Included once per instruction
 * set. */
#include "terms/all.h"

/* Queries that share one pass over the centres. */
#define CGRN_MAX_BLOCK 32

CGRN_INLINE void ISA(evaluate_block)(const cgrn_network *network, size_t n, const real *x,
                                     real *y) {
    const size_t d = network->layout.n_inputs, q = network->layout.n_outputs;
    const real *points[CGRN_MAX_BLOCK];
    real room[CGRN_MAX_INPUTS], z[CGRN_MAX_INPUTS];
    for (size_t i = 0; i < n; i++) {
        points[i] = cgrn_admit(network, x + i * d, room + i * d);
        if (points[i]) {
            cgrn_eval_polynomial(network, points[i], z, y + i * q, NULL, NULL);
        } else {
            /* Any finite point will do: adding to NaN leaves NaN. */
            points[i] = network->numbers + network->layout.domain.anchor;
            cgrn_fill(y + i * q, q, NAN);
        }
    }
    for (size_t t = 0; t < network->layout.n_terms; t++) {
        const cgrn_term *term = network->terms + t;
        const cgrn_affine map = cgrn_locate(network, &term->map);
        for (size_t i = 0; i < n; i++)
            cgrn_project(&map, points[i], z + i * map.rank);
#define CGRN_ROW(constant, number, name, ...)                                                      \
    case constant: ISA(add_##name)(network, term, n, z, y); break;
        switch (term->kernel.kind) { CGRN_TERMS(CGRN_ROW) }
#undef CGRN_ROW
    }
}

CGRN_ROUTINE void ISA(evaluate_values)(const cgrn_network *network, size_t n, const real *x,
                                       real *y) {
    const size_t d = network->layout.n_inputs, q = network->layout.n_outputs;
    size_t block = CGRN_MAX_BLOCK;
    while (block * d > CGRN_MAX_INPUTS)
        block /= 2;
    for (size_t first = 0; first < n; first += block)
        ISA(evaluate_block)(network, CGRN_MIN(block, n - first), x + first * d, y + first * q);
}

/* hessian may be NULL. */
CGRN_ROUTINE void ISA(evaluate_derivatives)(const cgrn_network *network, const real *x, real *y,
                                            real *jacobian, real *hessian) {
    const size_t d = network->layout.n_inputs, q = network->layout.n_outputs;
    real room[CGRN_MAX_INPUTS], z[CGRN_MAX_INPUTS];
    const real *point = cgrn_admit(network, x, room);
    cgrn_fill(jacobian, q * d, point ? 0 : NAN);
    if (hessian) cgrn_fill(hessian, q * d * d, point ? 0 : NAN);
    if (!point) {
        cgrn_fill(y, q, NAN);
        return;
    }
    cgrn_eval_polynomial(network, point, z, y, jacobian, hessian);
    for (size_t t = 0; t < network->layout.n_terms; t++) {
        const cgrn_term *term = network->terms + t;
        const cgrn_affine map = cgrn_locate(network, &term->map);
        cgrn_project(&map, point, z);
#define CGRN_ROW(constant, number, name, ...)                                                      \
    case constant: ISA(add_##name##_derivatives)(network, term, z, y, jacobian, hessian); break;
        switch (term->kernel.kind) { CGRN_TERMS(CGRN_ROW) }
#undef CGRN_ROW
    }
    /* The two triangles agree only to rounding; callers expect exact symmetry. */
    for (size_t k = 0; hessian && k < q; k++)
        for (size_t i = 0; i < d; i++)
            for (size_t j = 0; j < i; j++)
                hessian[(k * d + j) * d + i] = hessian[(k * d + i) * d + j];
    if (point != x) cgrn_flatten_clipped_axes(network, x, point, jacobian, hessian);
}

static const cgrn_evaluator ISA(evaluator) = {ISA(evaluate_values), ISA(evaluate_derivatives)};
