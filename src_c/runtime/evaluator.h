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
        const cgrn_network *network, const cgrn_term *term, const real *z, const real *chain,      \
        real *y, real *jacobian, real *hessian) {                                                  \
        ISA(add_##name##_derivatives)(network, term, z, chain, y, jacobian, hessian);              \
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
                                           CGRN_UNUSED const real *chain, CGRN_UNUSED real *y,
                                           CGRN_UNUSED real *jacobian, CGRN_UNUSED real *hessian) {
#define CGRN_ROW(constant, number, name, ...)                                                      \
    case constant:                                                                                 \
        ISA(call_##name##_derivatives)(network, term, z, chain, y, jacobian, hessian);             \
        break;
    switch (term->kernel.kind) { CGRN_USED_TERMS(CGRN_ROW) }
#undef CGRN_ROW
}

/* x[inputs] -> y[outputs]. `room` is scratch of cgrn_room_size, and z for one point. */
CGRN_INLINE void ISA(evaluate_point)(const cgrn_network *network, const real *x, real *room,
                                     real *z, real *y) {
    const real *u = ISA(enter)(network, x, room);
    if (CGRN_RARELY(!u)) {
        cgrn_fill_nan(y, network->layout.n_outputs);
        return;
    }
    const int are_apart = network->layout.n_sums > network->layout.n_outputs;
    real *const sums = are_apart ? room + network->layout.n_features : y;
    cgrn_eval_polynomial(network, u, z, NULL, sums, NULL, NULL);
    CGRN_UNROLL_KNOWN
    for (size_t t = 0; t < network->layout.n_terms; t++) {
        const cgrn_affine map = cgrn_locate(network, &network->terms[t].map);
        cgrn_project(&map, u, z);
        ISA(add_term)(network, network->terms + t, 1, z, sums);
    }
    ISA(leave)(network, sums);
    if (are_apart) cgrn_copy_reals(y, sums, network->layout.n_outputs);
}

CGRN_INLINE void ISA(evaluate_block)(const cgrn_network *network, size_t n, const real *x,
                                     real *y) {
    const size_t d = network->layout.n_inputs, q = network->layout.n_outputs;
    const real *points[CGRN_MAX_BLOCK];
    uint32_t refused = 0; /* a bit for each query whose answer is NaN */
    real room[CGRN_BLOCK_ROOM], z[CGRN_BLOCK_ROOM];
    for (size_t i = 0; i < n; i++) {
        points[i] = ISA(enter)(network, x + i * d, room + i * network->layout.n_features);
        if (CGRN_RARELY(!points[i])) {
            /* Any finite point will do in its place. */
            points[i] = network->numbers + network->layout.polynomial.map.origin;
            refused |= (uint32_t)1 << i;
        }
        cgrn_eval_polynomial(network, points[i], z, NULL, y + i * q, NULL, NULL);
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

/* For a network that has as many sums as outputs. */
CGRN_INLINE void ISA(evaluate_batch)(const cgrn_network *network, size_t n, const real *x,
                                     real *y) {
    const size_t d = network->layout.n_inputs, q = network->layout.n_outputs;
    size_t block = CGRN_MAX_BLOCK;
    while (block * network->layout.n_features > CGRN_BLOCK_ROOM)
        block /= 2;
    for (size_t first = 0; first < n; first += block)
        ISA(evaluate_block)(network, CGRN_MIN(block, n - first), x + first * d, y + first * q);
}

/* Sets the sums and their Jacobian, and adds to their Hessian unless it is NULL. */
CGRN_INLINE void ISA(differentiate_sums)(const cgrn_network *network, const real *u, real *z,
                                         const real *chain, real *sums, real *jacobian,
                                         real *hessian) {
    cgrn_fill(jacobian, network->layout.n_sums * network->layout.n_inputs, 0);
    cgrn_eval_polynomial(network, u, z, chain, sums, jacobian, hessian);
    CGRN_UNROLL_KNOWN
    for (size_t t = 0; t < network->layout.n_terms; t++) {
        const cgrn_affine map = cgrn_locate(network, &network->terms[t].map);
        cgrn_project(&map, u, z);
        ISA(add_term_derivatives)(network, network->terms + t, z, chain, sums, jacobian, hessian);
    }
}

/* hessian may be NULL. `room` is scratch of cgrn_room_size, and z for one point. */
CGRN_INLINE void ISA(evaluate_derivatives)(const cgrn_network *network, const real *x, real *room,
                                           real *z, real *y, real *jacobian, real *hessian) {
    const cgrn_layout *layout = &network->layout;
    const size_t d = layout->n_inputs, q = layout->n_outputs, n_sums = layout->n_sums;
    const real *u = ISA(enter)(network, x, room);
    if (CGRN_RARELY(!u)) {
        cgrn_fill_nan(y, q);
        cgrn_fill_nan(jacobian, q * d);
        if (hessian) cgrn_fill_nan(hessian, q * d * d);
        return;
    }
    real *const chain = layout->partials.are_used ? room + layout->n_features : NULL;
    real *const sums = n_sums > q ? room + layout->n_features + layout->partials.count : y;
    real *const slopes = n_sums > q ? sums + n_sums : jacobian;
    real *const bends = n_sums > q && hessian ? slopes + n_sums * d : hessian;
    if (hessian) cgrn_fill(bends, n_sums * d * d, 0);
    /* The Hessian is J' H J plus the features' own curvature, weighted by the gradient. That is
     * the Jacobian through partials that carry second derivatives, and takes a pass for each sort.
     */
    for (cgrn_derivative pass = hessian && chain ? CGRN_MIXED : CGRN_FIRST;; pass--) {
        if (pass != CGRN_FIRST && !cgrn_has_derivative(network, pass)) continue;
        if (chain) ISA(set_chain)(network, x, u, pass, chain);
        ISA(differentiate_sums)(network, u, z, chain, sums, slopes,
                                pass == CGRN_FIRST ? bends : NULL);
        if (pass == CGRN_FIRST) break;
        cgrn_add_bends(network, pass, slopes, bends);
    }
    if (layout->inputs.n_logs || layout->outputs.n_logs || layout->outputs.n_columns)
        ISA(leave_with_derivatives)(network, x, sums, slopes, bends);
    if (n_sums > q) {
        cgrn_copy_reals(y, sums, q);
        cgrn_copy_reals(jacobian, slopes, q * d);
        if (hessian) cgrn_copy_reals(hessian, bends, q * d * d);
    }
    /* The two triangles agree only to rounding; callers expect exact symmetry. */
    for (size_t k = 0; hessian && k < q; k++)
        for (size_t i = 0; i < d; i++)
            for (size_t j = 0; j < i; j++)
                hessian[(k * d + j) * d + i] = hessian[(k * d + i) * d + j];
    if (layout->outside == CGRN_CLAMP) ISA(flatten)(network, x, room, jacobian, hessian);
}
