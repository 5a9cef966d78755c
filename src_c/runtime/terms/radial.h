/* A radial term: the sum over centres t of c G(|z - t|). Its inner loops, which fitting shares, are
 * in panels.h. */

#ifdef CGRN_LOADING
static inline void cgrn_read_radial(cgrn_cursor *cursor, const cgrn_layout *layout,
                                    cgrn_term *term) {
    cgrn_read_family(cursor, &term->kernel);
    cgrn_read_sum(cursor, layout, term, 0);
}

static inline void cgrn_lay_out_radial(cgrn_pool *pool, const cgrn_layout *layout,
                                       cgrn_term *term) {
    cgrn_lay_out_sum(pool, layout, term, term->map.rank);
}

static inline double cgrn_radial_cost(const cgrn_layout *layout, const cgrn_term *term) {
    return cgrn_sum_cost(layout, term);
}
#endif /* CGRN_LOADING */

#ifdef CGRN_ISA
CGRN_ROUTINE void ISA(radial_values)(cgrn_purpose purpose, cgrn_kernel kernel, size_t width,
                                     const real *z, const real *panels, size_t count,
                                     real *values) {
    ISA(store_jets)(purpose, 0, kernel, width, z, panels, count, values, NULL, NULL);
}

CGRN_INLINE void ISA(add_radial)(const cgrn_network *network, const cgrn_term *term, size_t n,
                                 const real *z, real *y) {
    ISA(add_sum)(network, term, term->map.rank, ISA(radial_values), ISA(kernel_sum), n, z, y);
}

CGRN_INLINE void ISA(add_radial_point)(const cgrn_network *network, const cgrn_term *term, size_t d,
                                       const real *z, real *y) {
    ISA(add_sum)(network, term, d, ISA(radial_values), ISA(kernel_sum), 1, z, y);
}

CGRN_INLINE void ISA(radial_basis)(const cgrn_network *network, const cgrn_term *term,
                                   const real *z, real *row) {
    ISA(store_row)(ISA(radial_values), term->kernel, term->map.rank, z,
                   network->numbers + term->centers, term->n_centers, row);
}

CGRN_INLINE void ISA(add_radial_derivatives)(const cgrn_network *network, const cgrn_term *term,
                                             const real *z, const real *chain, real *y,
                                             real *jacobian, real *hessian) {
    const cgrn_affine map = cgrn_locate_with_chain(network, &term->map, chain);
    const size_t d = map.n_slopes, width = map.rank;
    _Alignas(CGRN_ALIGNMENT) real values[CGRN_RUN_ROOM], slopes[CGRN_RUN_ROOM],
        curvatures[CGRN_RUN_ROOM];
    real moments[CGRN_INPUTS_ROOM];
    centers_run run = ISA(first_run)(network, term, width);
    do {
        if (hessian)
            ISA(store_jets)(CGRN_FOR_SUM, 2, term->kernel, width, z, run.panels, run.count, values,
                            slopes, curvatures);
        else
            ISA(store_jets)(CGRN_FOR_SUM, 1, term->kernel, width, z, run.panels, run.count, values,
                            slopes, NULL);
        for (size_t k = 0; k < network->layout.n_sums; k++) {
            const real *c = run.coefficients + k * run.stride;
            y[k] += ISA(dot)(run.count, c, values);
            ISA(first_moments)(width, z, run.panels, run.count, c, slopes, moments);
            for (size_t axis = 0; axis < map.rank; axis++)
                cgrn_add_gradient(&map, axis, moments[axis], jacobian + k * d);
            if (!hessian) continue;
            ISA(add_sum_hessian)(&map, width, z, run.panels, run.count, c,
                                 ISA(dot)(run.count, c, slopes), curvatures, moments,
                                 hessian + k * d * d);
        }
    } while (ISA(next_run)(&run));
}
#endif /* CGRN_ISA */
