/* A spline: a function of one coordinate z, cubic between knots.
 *
 * In a file and loaded, `centers` is [knots] and `coefficients` is [knots + 1][4][outputs]. */

#ifdef CGRN_LOADING
/* Nanoseconds for a step of the search among knots, and for one output's cubic. */
#define CGRN_BISECTION_COST 2.0
#define CGRN_CUBIC_COST 2.0

static inline void cgrn_read_spline(cgrn_cursor *cursor, const cgrn_layout *layout,
                                    cgrn_term *term) {
    term->kernel.family = cgrn_read_choice(cursor, 0);
    term->kernel.order = cgrn_read_count(cursor, 0, 0);
    term->n_centers = cgrn_read_count(cursor, 1, cursor->end);
    term->n_coefficients = 4 * (term->n_centers + 1);
    term->map = cgrn_read_map(cursor, layout->n_features, 1);
    cgrn_expect(cursor, term->map.rank == 1, CGRN_ERROR_INVALID);
    term->centers = cgrn_read_array(cursor, term->n_centers, 1);
    term->coefficients = cgrn_read_array(cursor, term->n_coefficients, layout->n_sums);
    cgrn_expect_in_order(cursor, term->centers, term->centers + 1, term->n_centers - 1);
}

static inline void cgrn_lay_out_spline(cgrn_pool *pool, const cgrn_layout *layout,
                                       cgrn_term *term) {
    cgrn_move(pool, &term->centers, term->n_centers);
    cgrn_move(pool, &term->coefficients, term->n_coefficients * layout->n_sums);
}

static inline double cgrn_spline_cost(const cgrn_layout *layout, const cgrn_term *term) {
    return CGRN_BISECTION_COST * log2((double)term->n_centers) +
           CGRN_CUBIC_COST * (double)layout->n_sums;
}
#endif /* CGRN_LOADING */

#ifdef CGRN_ISA
#include "../knots.h"

/* The piece that holds z. u is z less that piece's knot, which for piece 0 is the first. */
CGRN_INLINE size_t ISA(find_piece)(const cgrn_network *network, const cgrn_term *term, real z,
                                   real *u) {
    const real *knots = network->numbers + term->centers;
    const size_t piece = cgrn_count_knots_up_to(knots, term->n_centers, z);
    *u = z - knots[piece - (piece > 0)];
    return piece;
}

/* Here the Jacobian may be NULL too. */
CGRN_INLINE void ISA(add_spline_derivatives)(const cgrn_network *network, const cgrn_term *term,
                                             const real *z, const real *chain, real *y,
                                             real *jacobian, real *hessian) {
    const cgrn_affine map = cgrn_locate_with_chain(network, &term->map, chain);
    const size_t d = map.n_slopes, q = network->layout.n_sums;
    real u;
    const real *c =
        network->numbers + term->coefficients + 4 * q * ISA(find_piece)(network, term, *z, &u);
    for (size_t k = 0; k < q; k++, c++) {
        y[k] += c[0] + u * (c[q] + u * (c[2 * q] + u * c[3 * q]));
        if (jacobian)
            cgrn_add_gradient(&map, 0, c[q] + u * (2 * c[2 * q] + 3 * c[3 * q] * u),
                              jacobian + k * d);
        const real bend = 2 * c[2 * q] + 6 * c[3 * q] * u;
        if (hessian) cgrn_add_square(map, bend, hessian + k * d * d);
    }
}

CGRN_INLINE void ISA(add_spline)(const cgrn_network *network, const cgrn_term *term, size_t n,
                                 const real *z, real *y) {
    for (size_t i = 0; i < n; i++)
        ISA(add_spline_derivatives)(network, term, z + i, NULL, y + i * network->layout.n_sums,
                                    NULL, NULL);
}

CGRN_INLINE void ISA(spline_basis)(const cgrn_network *network, const cgrn_term *term,
                                   const real *z, real *row) {
    real u;
    cgrn_fill(row, term->n_coefficients, 0);
    row += 4 * ISA(find_piece)(network, term, *z, &u);
    row[0] = 1, row[1] = u, row[2] = u * u, row[3] = u * u * u;
}
#endif /* CGRN_ISA */
