/* A tensor-product term: the sum over centres t of c G, with G the product over axes of g(|z - t|).
 *
 * Each derivative is G times ratios of derivatives of g to g. Where g has underflowed, so has G. */

#ifdef CGRN_LOADING
static inline void cgrn_read_tensor(cgrn_cursor *cursor, const cgrn_layout *layout,
                                    cgrn_term *term) {
    /* Derivatives divide by the factors, which must therefore be positive. */
    cgrn_expect(cursor, cgrn_read_family(cursor, &term->kernel), CGRN_ERROR_INVALID);
    cgrn_read_sum(cursor, layout, term, 0);
}

static inline void cgrn_lay_out_tensor(cgrn_pool *pool, const cgrn_layout *layout,
                                       cgrn_term *term) {
    cgrn_lay_out_sum(pool, layout, term, term->map.rank);
}

static inline double cgrn_tensor_cost(const cgrn_layout *layout, const cgrn_term *term) {
    return (double)term->map.rank * cgrn_sum_cost(layout, term);
}
#endif /* CGRN_LOADING */

#ifdef CGRN_ISA
CGRN_INLINE tile ISA(tensor_product)(cgrn_family family, size_t rank, const real *z,
                                     const real *centers) {
    tile total = v_set(family != CGRN_EXPONENTIAL);
    for (size_t axis = 0; axis < rank; axis++) {
        tile difference = ISA(difference)(z, centers, axis);
        if (family == CGRN_EXPONENTIAL) /* exp(-|z - t|_1) needs one exp, and no root */
            total = v_add(total, ISA(magnitude)(difference));
        else
            total = v_mul(total, ISA(kernel)(family, 0, 0, v_mul(difference, difference)).value);
    }
    return family == CGRN_EXPONENTIAL ? v_exp_negative(total) : total;
}

CGRN_ROUTINE void ISA(tensor_values)(CGRN_UNUSED cgrn_purpose purpose, cgrn_kernel kernel,
                                     size_t width, const real *z, const real *panels, size_t count,
                                     real *values) {
#define CGRN_STEP(family)                                                                          \
    for (size_t i = 0; i < count; i += CGRN_TILE) {                                                \
        v_store(values + i, ISA(tensor_product)(family, width, z, CGRN_CENTER(panels, width, i))); \
    }
    CGRN_WITH_FAMILY(kernel.family, CGRN_STEP)
#undef CGRN_STEP
}

CGRN_INLINE void ISA(add_tensor)(const cgrn_network *network, const cgrn_term *term, size_t n,
                                 const real *z, real *y) {
    ISA(add_sum)(network, term, term->map.rank, ISA(tensor_values), NULL, n, z, y);
}

CGRN_INLINE void ISA(tensor_basis)(const cgrn_network *network, const cgrn_term *term,
                                   const real *z, real *row) {
    ISA(store_row)(ISA(tensor_values), term->kernel, term->map.rank, z,
                   network->numbers + term->centers, term->n_centers, row);
}

/* g' / g, or with `second` g'' / g. At a kink it is the mean of the two sides. */
CGRN_INLINE tile ISA(factor_ratio)(cgrn_family family, int second, tile difference) {
    /* Its slope and curvature grow without bound beside the kink, and would cancel. */
    if (family == CGRN_EXPONENTIAL) return second ? v_set(1) : v_times(-1, ISA(sign)(difference));
    /* The two constants keep a distant query from 0 * infinity and 0 / 0. */
    tile square = v_min(v_set(CGRN_BY_PRECISION(1e300, 1e30)), v_mul(difference, difference));
    jet g = ISA(kernel)(family, 0, 0, square);
    tile derivative = second ? v_fma(g.curvature, square, g.slope) : v_mul(g.slope, difference);
    return v_div(derivative, v_add(g.value, v_set(CGRN_BY_PRECISION(1e-290, 1e-30))));
}

/* products = factors times that ratio along one axis */
CGRN_ROUTINE void ISA(times_ratio)(cgrn_kernel kernel, size_t rank, const real *z,
                                   const real *panels, size_t count, size_t axis, int second,
                                   const real *factors, real *products) {
#define CGRN_STEP(family)                                                                          \
    for (size_t i = 0; i < count; i += CGRN_TILE) {                                                \
        tile difference = ISA(difference)(z, CGRN_CENTER(panels, rank, i), axis);                  \
        tile ratio = ISA(factor_ratio)(family, second, difference);                                \
        v_store(products + i, v_mul(v_load(factors + i), ratio));                                  \
    }
    CGRN_WITH_FAMILY(kernel.family, CGRN_STEP)
#undef CGRN_STEP
}

/* Adds one output's share of a run of centres, whose G are `values`. The rest is scratch: two
 * runs and one point. */
CGRN_ROUTINE void ISA(add_run_derivatives)(cgrn_kernel kernel, const cgrn_affine *map,
                                           const real *z, const real *panels, size_t count,
                                           const real *coefficients, const real *values, real *once,
                                           real *twice, real *row, real *gradient, real *hessian) {
    const size_t rank = map->rank;
    for (size_t axis = 0; axis < rank; axis++) {
        ISA(times_ratio)(kernel, rank, z, panels, count, axis, 0, values, once);
        cgrn_add_gradient(map, axis, ISA(dot)(count, coefficients, once), gradient);
        if (!hessian) continue;
        cgrn_fill(row, map->n_slopes, 0);
        for (size_t other = 0; other < rank; other++) {
            ISA(times_ratio)(kernel, rank, z, panels, count, other, other == axis,
                             other == axis ? values : once, twice);
            cgrn_add_gradient(map, other, ISA(dot)(count, coefficients, twice), row);
        }
        cgrn_add_outer(map, axis, row, hessian);
    }
}

CGRN_INLINE void ISA(add_tensor_derivatives)(const cgrn_network *network, const cgrn_term *term,
                                             const real *z, const real *chain, real *y,
                                             real *jacobian, real *hessian) {
    const cgrn_affine map = cgrn_locate_with_chain(network, &term->map, chain);
    const size_t d = map.n_slopes, width = map.rank;
    _Alignas(CGRN_ALIGNMENT) real values[CGRN_RUN_ROOM], once[CGRN_RUN_ROOM], twice[CGRN_RUN_ROOM];
    real row[CGRN_INPUTS_ROOM];
    centers_run run = ISA(first_run)(network, term, width);
    do {
        ISA(tensor_values)(CGRN_FOR_SUM, term->kernel, width, z, run.panels, run.count, values);
        for (size_t k = 0; k < network->layout.n_sums; k++) {
            const real *c = run.coefficients + k * run.stride;
            y[k] += ISA(dot)(run.count, c, values);
            ISA(add_run_derivatives)(term->kernel, &map, z, run.panels, run.count, c, values, once,
                                     twice, row, jacobian + k * d,
                                     hessian ? hessian + k * d * d : NULL);
        }
    } while (ISA(next_run)(&run));
}
#endif /* CGRN_ISA */
