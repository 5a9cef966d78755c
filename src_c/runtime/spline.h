/* A function of one coordinate z, cubic between knots. Its cost is the log of their number. */
#ifndef CGRN_SPLINE_H
#define CGRN_SPLINE_H

#include "map.h"

/* How many of the ascending knots are at most z, without a branch to mispredict. count >= 1. */
static CGRN_FORCE_INLINE size_t cgrn_count_knots_up_to(const double *knots, size_t count,
                                                       double z) {
    size_t first = 0;
    for (; count > 1; count -= count / 2)
        first += (knots[first + count / 2] <= z) * (count / 2);
    return first + (knots[first] <= z);
}

/* The piece that holds z. u is z less that piece's knot, which for piece 0 is the first. */
static CGRN_FORCE_INLINE size_t cgrn_find_piece(const cgrn_network *network, const cgrn_term *term,
                                                double z, double *u) {
    const double *knots = network->numbers + term->centers;
    const size_t piece = cgrn_count_knots_up_to(knots, term->n_centers, z);
    *u = z - knots[piece - (piece > 0)];
    return piece;
}

/* Adds the term at z to y, and to the derivatives that are not NULL. */
static CGRN_FORCE_INLINE void cgrn_add_spline(const cgrn_network *network, const cgrn_term *term,
                                              double z, double *y, double *jacobian,
                                              double *hessian) {
    const cgrn_affine map = cgrn_locate(network, &term->map);
    const size_t d = map.n_inputs, q = network->layout.n_outputs;
    double u;
    const double *c =
        network->numbers + term->coefficients + 4 * q * cgrn_find_piece(network, term, z, &u);
    for (size_t k = 0; k < q; k++, c++) {
        y[k] += c[0] + u * (c[q] + u * (c[2 * q] + u * c[3 * q]));
        if (jacobian)
            cgrn_add_gradient(&map, 0, c[q] + u * (2 * c[2 * q] + 3 * c[3 * q] * u),
                              jacobian + k * d);
        const double bend = 2 * c[2 * q] + 6 * c[3 * q] * u;
        for (size_t i = 0; hessian && i < d; i++)
            cgrn_add_gradient(&map, 0, bend * map.matrix[i], hessian + (k * d + i) * d);
    }
}

#endif
