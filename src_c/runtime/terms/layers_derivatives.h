/* The Jacobian and the Hessian of layers. Included by layers.h, once per instruction set. */

/* Forward mode: adds every output's slope along z[axis]. `tangents` is scratch for each dG / dz. */
CGRN_INLINE_KNOWN void ISA(add_layers_slopes)(const cgrn_network *network, const cgrn_term *term,
                                              const real *chain, size_t axis, const real *slopes,
                                              real *tangents, real *jacobian) {
    const cgrn_affine map = cgrn_locate_with_chain(network, &term->map, chain);
    dense_layer layer = ISA(layer_at)(network, term, 0);
    ISA(scale)(layer.forward.n_columns, layer.forward.rows + axis * layer.forward.stride, slopes,
               tangents);
    for (size_t l = 1; l < term->fields[CGRN_DEPTH]; l++) {
        const real *in = tangents + layer.place;
        layer = ISA(layer_at)(network, term, l);
        ISA(multiply)(layer.forward, in, slopes + layer.place, tangents + layer.place);
    }
    ISA(add_outputs)(network, term, tangents + layer.place, &map, axis, jacobian);
}

/* Reverse mode: gradient += that of output k. `deltas` is scratch for each unit's dy / ds. */
CGRN_INLINE void ISA(add_layers_gradient)(const cgrn_network *network, const cgrn_term *term,
                                          const real *chain, size_t k, const real *slopes,
                                          real *deltas, real *gradient) {
    const size_t m = term->n_coefficients, depth = term->fields[CGRN_DEPTH];
    dense_layer layer = ISA(layer_at)(network, term, depth - 1);
    ISA(scale)(m, network->numbers + term->coefficients + k * CGRN_PADDED(m), slopes + layer.place,
               deltas + layer.place);
    CGRN_UNROLL_WIDE
    for (size_t l = depth - 1; l > 0; l--) {
        const dense_layer before = ISA(layer_at)(network, term, l - 1);
        CGRN_IN_MEMORY(*(real(*)[CGRN_UNITS_ROOM])deltas);
        ISA(multiply)(layer.backward, deltas + layer.place, slopes + before.place,
                      deltas + before.place);
        layer = before;
    }
    CGRN_IN_MEMORY(*(real(*)[CGRN_UNITS_ROOM])deltas);
    const cgrn_affine map = cgrn_locate_with_chain(network, &term->map, chain);
    ISA(add_to_gradient)(&map, layer.backward, deltas, gradient);
}

/* One pass for each output or for each axis, whichever are fewer. */
CGRN_INLINE_KNOWN void ISA(add_layers_gradients)(const cgrn_network *network, const cgrn_term *term,
                                                 const real *chain, const real *slopes, real *work,
                                                 real *jacobian) {
    const size_t d = network->layout.n_inputs, q = network->layout.n_sums;
    if (q <= term->map.rank)
        for (size_t k = 0; k < q; k++)
            ISA(add_layers_gradient)(network, term, chain, k, slopes, work, jacobian + k * d);
    else
        for (size_t axis = 0; axis < term->map.rank; axis++)
            ISA(add_layers_slopes)(network, term, chain, axis, slopes, work, jacobian);
}

CGRN_INLINE_KNOWN void ISA(add_layers_jacobian)(const cgrn_network *network, const cgrn_term *term,
                                                const real *chain, const real *z, real *y,
                                                real *jacobian) {
    _Alignas(CGRN_ALIGNMENT) real work[CGRN_UNITS_ROOM], slopes[CGRN_UNITS_ROOM];
    const real *last = work + ISA(pass_forward)(network, term, 1, z, work, slopes, NULL);
    ISA(add_outputs)(network, term, last, NULL, 0, y);
    if (network->layout.n_sums == 1)
        ISA(add_layers_gradient)(network, term, chain, 0, slopes, work, jacobian);
    else
        ISA(add_layers_gradients)(network, term, chain, slopes, work, jacobian);
}

/* The Hessian is the sum over units of g G''(s) grad(s) grad(s)', where g = dy / dG. A row takes
 * one pass forward and one back: Pearlmutter, "Fast exact multiplication by the Hessian", Neural
 * Computation 6(1), 1994. */
CGRN_INLINE_KNOWN void ISA(add_layers_hessian)(const cgrn_network *network, const cgrn_term *term,
                                               const real *chain, const real *z, size_t k,
                                               real *hessian) {
    const cgrn_affine map = cgrn_locate_with_chain(network, &term->map, chain);
    const size_t depth = term->fields[CGRN_DEPTH];
    _Alignas(CGRN_ALIGNMENT) real slopes[CGRN_UNITS_ROOM], bends[CGRN_UNITS_ROOM],
        a[CGRN_UNITS_ROOM], b[CGRN_UNITS_ROOM];
    real row[CGRN_INPUTS_ROOM];
    ISA(pass_forward)(network, term, 1, z, a, slopes, bends);

    /* bends = g G'' */
    const real *g = network->numbers + term->coefficients + k * CGRN_PADDED(term->n_coefficients);
    for (size_t l = depth; l--; g = b) {
        const dense_layer layer = ISA(layer_at)(network, term, l);
        ISA(scale)(layer.forward.n_columns, g, bends + layer.place, bends + layer.place);
        ISA(scale)(layer.forward.n_columns, g, slopes + layer.place, a);
        if (l) ISA(multiply_apart)(&layer.backward, a, NULL, b);
    }
    for (size_t axis = 0; axis < map.rank; axis++) {
        /* a = dG / dz[axis] in the latest layer, and b = bends ds / dz[axis] in all */
        dense_layer layer = ISA(layer_at)(network, term, 0);
        for (size_t l = 0; l < depth; l++) {
            layer = ISA(layer_at)(network, term, l);
            const real *ds = l ? b + layer.place : layer.forward.rows + axis * layer.forward.stride;
            if (l) ISA(multiply_apart)(&layer.forward, a, NULL, b + layer.place);
            ISA(scale)(layer.forward.n_columns, ds, slopes + layer.place, a);
            ISA(scale)(layer.forward.n_columns, ds, bends + layer.place, b + layer.place);
        }
        /* b = d(dy / ds) / dz[axis] */
        for (size_t l = depth - 1; l > 0; l--) {
            const dense_layer before = ISA(layer_at)(network, term, l - 1);
            ISA(multiply_apart)(&layer.backward, b + layer.place, slopes + before.place, a);
            for (size_t i = 0; i < before.forward.n_columns; i++)
                b[before.place + i] += a[i];
            layer = before;
        }
        cgrn_fill(row, map.n_slopes, 0);
        ISA(add_to_gradient)(&map, layer.backward, b, row);
        cgrn_add_outer(&map, axis, row, hessian);
    }
}

CGRN_INLINE void ISA(add_layers_derivatives)(const cgrn_network *network, const cgrn_term *term,
                                             const real *z, const real *chain, real *y,
                                             real *jacobian, real *hessian) {
    const size_t d = network->layout.n_inputs;
    ISA(add_layers_jacobian)(network, term, chain, z, y, jacobian);
    for (size_t k = 0; hessian && k < network->layout.n_sums; k++)
        ISA(add_layers_hessian)(network, term, chain, z, k, hessian + k * d * d);
}
