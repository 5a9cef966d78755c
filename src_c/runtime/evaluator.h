/* Whole networks: the domain and the input transforms, the polynomial, each term, and the output
 * transforms. Included once per instruction set.
 *
 * All of it is inlined, so that whatever a caller knows about the network folds into constants.
 * routes.h calls it for loaded networks, and ../export/entries.h for an exported one. */
#include "domain.h"
#include "polynomial.h"
#include "transforms.h"
#include "terms/all.h"

/* An exported model lists only the kinds of term that it holds. */
#ifndef CGRN_USED_TERMS
#define CGRN_USED_TERMS CGRN_TERMS
#endif

/* Queries that share one pass over a term's arrays. */
#define CGRN_MAX_BLOCK 32
#define CGRN_BLOCK_ROOM CGRN_MIN(CGRN_MAX_BLOCK *CGRN_INPUTS_ROOM, CGRN_MAX_INPUTS)

#define CGRN_ROW(constant, number, name, ...)                                                      \
    CGRN_INLINE_KNOWN void ISA(call_##name)(const cgrn_network *network, const cgrn_term *term,    \
                                            size_t n, const real *z, real *y) {                    \
        ISA(add_##name)(network, term, n, z, y);                                                   \
    }                                                                                              \
    CGRN_INLINE_KNOWN void ISA(call_##name##_derivatives)(                                         \
        const cgrn_network *network, const cgrn_term *term, const real *z, real *y,                \
        real *jacobian, real *hessian) {                                                           \
        ISA(add_##name##_derivatives)(network, term, z, y, jacobian, hessian);                     \
    }
CGRN_USED_TERMS(CGRN_ROW)
#undef CGRN_ROW

CGRN_INLINE void ISA(add_term)(CGRN_UNUSED const cgrn_network *network, const cgrn_term *term,
                               CGRN_UNUSED size_t n, CGRN_UNUSED const real *z,
                               CGRN_UNUSED real *y) {
#define CGRN_ROW(constant, number, name, ...)                                                      \
    case constant: ISA(call_##name)(network, term, n, z, y); break;
    switch (term->kernel.kind) { CGRN_USED_TERMS(CGRN_ROW) }
#undef CGRN_ROW
}

CGRN_INLINE void ISA(add_term_derivatives)(CGRN_UNUSED const cgrn_network *network,
                                           const cgrn_term *term, CGRN_UNUSED const real *z,
                                           CGRN_UNUSED real *y, CGRN_UNUSED real *jacobian,
                                           CGRN_UNUSED real *hessian) {
#define CGRN_ROW(constant, number, name, ...)                                                      \
    case constant: ISA(call_##name##_derivatives)(network, term, z, y, jacobian, hessian); break;
    switch (term->kernel.kind) { CGRN_USED_TERMS(CGRN_ROW) }
#undef CGRN_ROW
}

/* x[inputs] -> y[outputs]. `room` and z are scratch for one point each. */
CGRN_INLINE void ISA(evaluate_point)(const cgrn_network *network, const real *x, real *room,
                                     real *z, real *y) {
    const real *u = ISA(enter)(network, x, room);
    if (CGRN_RARELY(!u)) {
        cgrn_fill_nan(y, network->layout.n_outputs);
        return;
    }
    cgrn_eval_polynomial(network, u, z, y, NULL, NULL);
    CGRN_UNROLL_KNOWN
    for (size_t t = 0; t < network->layout.n_terms; t++) {
        const cgrn_affine map = cgrn_locate(network, &network->terms[t].map);
        cgrn_project(&map, u, z);
        ISA(add_term)(network, network->terms + t, 1, z, y);
    }
    ISA(leave)(network, y);
}

CGRN_INLINE void ISA(evaluate_block)(const cgrn_network *network, size_t n, const real *x,
                                     real *y) {
    const size_t d = network->layout.n_inputs, q = network->layout.n_outputs;
    const real *points[CGRN_MAX_BLOCK];
    uint32_t refused = 0; /* a bit for each query whose answer is NaN */
    real room[CGRN_BLOCK_ROOM], z[CGRN_BLOCK_ROOM];
    for (size_t i = 0; i < n; i++) {
        points[i] = ISA(enter)(network, x + i * d, room + i * d);
        if (CGRN_RARELY(!points[i])) {
            /* Any finite point will do in its place. */
            points[i] = network->numbers + network->layout.domain.anchor;
            refused |= (uint32_t)1 << i;
        }
        cgrn_eval_polynomial(network, points[i], z, y + i * q, NULL, NULL);
    }
    CGRN_UNROLL_KNOWN
    for (size_t t = 0; t < network->layout.n_terms; t++) {
        const cgrn_affine map = cgrn_locate(network, &network->terms[t].map);
        for (size_t i = 0; i < n; i++)
            cgrn_project(&map, points[i], z + i * map.rank);
        ISA(add_term)(network, network->terms + t, n, z, y);
    }
    for (size_t i = 0; i < n; i++) {
        if (CGRN_RARELY(refused >> i & 1))
            cgrn_fill_nan(y + i * q, q);
        else
            ISA(leave)(network, y + i * q);
    }
}

CGRN_INLINE void ISA(evaluate_batch)(const cgrn_network *network, size_t n, const real *x,
                                     real *y) {
    const size_t d = network->layout.n_inputs, q = network->layout.n_outputs;
    size_t block = CGRN_MAX_BLOCK;
    while (block * d > CGRN_BLOCK_ROOM)
        block /= 2;
    for (size_t first = 0; first < n; first += block)
        ISA(evaluate_block)(network, CGRN_MIN(block, n - first), x + first * d, y + first * q);
}

/* hessian may be NULL. `room` and z are scratch for one point each. */
CGRN_INLINE void ISA(evaluate_derivatives)(const cgrn_network *network, const real *x, real *room,
                                           real *z, real *y, real *jacobian, real *hessian) {
    const size_t d = network->layout.n_inputs, q = network->layout.n_outputs;
    const real *u = ISA(enter)(network, x, room);
    if (CGRN_RARELY(!u)) {
        cgrn_fill_nan(y, q);
        cgrn_fill_nan(jacobian, q * d);
        if (hessian) cgrn_fill_nan(hessian, q * d * d);
        return;
    }
    cgrn_fill(jacobian, q * d, 0);
    if (hessian) cgrn_fill(hessian, q * d * d, 0);
    cgrn_eval_polynomial(network, u, z, y, jacobian, hessian);
    CGRN_UNROLL_KNOWN
    for (size_t t = 0; t < network->layout.n_terms; t++) {
        const cgrn_affine map = cgrn_locate(network, &network->terms[t].map);
        cgrn_project(&map, u, z);
        ISA(add_term_derivatives)(network, network->terms + t, z, y, jacobian, hessian);
    }
    if (network->layout.inputs.n_logs || network->layout.outputs.n_logs)
        ISA(leave_with_derivatives)(network, x, y, jacobian, hessian);
    /* The two triangles agree only to rounding; callers expect exact symmetry. */
    for (size_t k = 0; hessian && k < q; k++)
        for (size_t i = 0; i < d; i++)
            for (size_t j = 0; j < i; j++)
                hessian[(k * d + j) * d + i] = hessian[(k * d + i) * d + j];
    if (network->layout.outside == CGRN_CLAMP)
        cgrn_flatten_clipped_axes(network, x, jacobian, hessian);
}
