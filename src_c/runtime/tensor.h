/* A tensor-product term's derivatives. Included once per instruction set.
 *
 * G is the product over axes of g(|z - t|), so each derivative is G times ratios of derivatives of
 * g to g. Where g has underflowed, so has G. */

/* g' / g, or with `second` g'' / g. At a kink it is the mean of the two sides. */
CGRN_INLINE tile ISA(factor_ratio)(cgrn_family family, int second, tile difference) {
    /* Its slope and curvature grow without bound beside the kink, and would cancel. */
    if (family == CGRN_EXPONENTIAL) return second ? v_set(1) : v_times(-1, ISA(sign)(difference));
    /* The two constants keep a distant query from 0 * infinity and 0 / 0. */
    tile square = v_min(v_set(1e300), v_mul(difference, difference));
    jet g = ISA(kernel)(family, 0, 0, square);
    tile derivative = second ? v_fma(g.curvature, square, g.slope) : v_mul(g.slope, difference);
    return v_div(derivative, v_add(g.value, v_set(1e-290)));
}

/* products = factors times that ratio along one axis */
CGRN_ROUTINE void ISA(times_ratio)(cgrn_kernel kernel, size_t rank, const double *z,
                                   const double *panels, size_t count, size_t axis, int second,
                                   const double *factors, double *products) {
#define CGRN_STEP(family)                                                                          \
    for (size_t i = 0; i < count; i += CGRN_TILE) {                                                \
        tile difference = ISA(difference)(z, CGRN_CENTER(panels, rank, i), axis);                  \
        tile ratio = ISA(factor_ratio)(family, second, difference);                                \
        v_store(products + i, v_mul(v_load(factors + i), ratio));                                  \
    }
    CGRN_WITH_FAMILY(kernel.family, CGRN_STEP)
#undef CGRN_STEP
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
