/* The normal equations of an additive model in cubic B-splines, from one pass over the rows. */
#ifndef CGRN_SPLINES_H
#define CGRN_SPLINES_H

#include <stddef.h>

/* On each piece of each axis, four consecutive B-splines are not zero. Every axis has room for
 * n_pieces + 3 of them; one with fewer pieces pads its knots with infinity. */
typedef struct {
    size_t n_axes, n_pieces;
    const size_t *columns; /* [n_axes]: the column of x that each axis reads */
    const double *knots;   /* [n_axes][n_pieces]: where each piece begins */
    const double *scales;  /* [n_axes][n_pieces]: 1 / its length */
    const double *powers; /* [n_axes][n_pieces][4 powers][4 B-splines], in the piece's own [0, 1] */
} cgrn_splines;

/* With B the B-splines at x[n][width], times roots[n], adds B'B to the upper blocks of
 * gram[size][size] and y'B to moments[n_outputs][size]. Returns 0 if memory runs out. */
int cgrn_add_spline_sums(const cgrn_splines *splines, size_t n, size_t width, const double *x,
                         const double *roots, size_t n_outputs, const double *y, double *gram,
                         double *moments);

#endif
