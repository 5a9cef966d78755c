/* A tensor-product term's derivatives. Included once per instruction set.
 *
 * G is the product over axes of g(|z - t|), so each derivative is G times ratios of derivatives of
 * g to g. Where g has underflowed, so has G. */

/* g' / g, or with `second` g'' / g, along one axis, times `factors`. */
CGRN_ROUTINE void ISA(times_ratio)(cgrn_kernel kernel, size_t rank, const double *z,
                                   const double *panels, size_t count, size_t axis, int second,
                                   const double *factors, double *products) {
    const tile tiny = v_set(1e-290);
    for (size_t i = 0; i < count; i += CGRN_TILE) {
        tile difference = ISA(difference)(z, CGRN_CENTER(panels, rank, i), axis);
        tile square = v_min(v_set(1e300), v_mul(difference, difference));
        jet g = ISA(kernel)((cgrn_family)kernel.family, 0, square);
        tile derivative = second ? v_fma(g.curvature, square, g.slope) : v_mul(g.slope, difference);
        v_store(products + i, v_mul(v_load(factors + i), v_div(derivative, v_add(g.value, tiny))));
    }
}

/* Adds one output's share of a chunk of centres, whose G are `values`. The rest is scratch: two
 * chunks and one point. */
CGRN_ROUTINE void ISA(add_tensor_derivatives)(cgrn_kernel kernel, const cgrn_affine *map,
                                              const double *z, const double *panels, size_t count,
                                              const double *coefficients, const double *values,
                                              double *once, double *twice, double *row,
                                              double *gradient, double *hessian) {
    const size_t rank = map->rank;
    for (size_t axis = 0; axis < rank; axis++) {
        ISA(times_ratio)(kernel, rank, z, panels, count, axis, 0, values, once);
        cgrn_add_gradient(map, axis, ISA(dot)(count, coefficients, once), gradient);
        if (!hessian) continue;
        cgrn_fill(row, map->n_inputs, 0);
        for (size_t other = 0; other < rank; other++) {
            ISA(times_ratio)(kernel, rank, z, panels, count, other, other == axis,
                             other == axis ? values : once, twice);
            cgrn_add_gradient(map, other, ISA(dot)(count, coefficients, twice), row);
        }
        cgrn_add_outer(map, axis, row, hessian);
    }
}
