/* The matrices that fitting needs, a range of rows at a time. Nothing here allocates or starts a
 * thread: callers split the rows. Points are row-major and already mapped by W. */
#ifndef CGRN_MATRICES_H
#define CGRN_MATRICES_H

#include "../runtime/map.h"

/* Centres in the layout of the inner loops. */
typedef struct {
    size_t count, rank;
    const double *panels; /* cgrn_packed_size(count, rank) doubles, filled by cgrn_pack */
} cgrn_centers;

static inline size_t cgrn_packed_size(size_t count, size_t rank) {
    return CGRN_ROUND_UP(count, CGRN_PANEL) * rank;
}

void cgrn_pack(size_t count, size_t rank, const double *points, double *panels);

/* z[n][rank] = W (x[n][inputs] - origin), rounded as evaluation rounds it */
void cgrn_project_rows(const cgrn_affine *map, size_t n, const double *x, double *z);

/* out[n][centres] = |z - t| */
void cgrn_distance_rows(const cgrn_centers *centers, size_t n, const double *z, double *out);

/* out[n][centres] = G(|z - t|) */
void cgrn_kernel_rows(cgrn_kernel kernel, const cgrn_centers *centers, size_t n, const double *z,
                      double *out);

/* Rows first to last - 1 of the symmetric matrix scale[i] G(|t_i - t_j|) scale[j], from about the
 * diagonal rightwards: LAPACK's lower triangle. z holds the centres; scale may be NULL. */
void cgrn_kernel_triangle(cgrn_kernel kernel, const cgrn_centers *centers, const double *z,
                          const double *scale, size_t first, size_t last, double *matrix);

/* jets[3][n] = the value, slope and curvature of kernels.h, at the r^2 that jets[0] held. n is a
 * multiple of CGRN_PANEL. */
void cgrn_kernel_jets(cgrn_kernel kernel, size_t n, double *jets);

/* out[n][3][padded units] = G, G' and G'' at w . x - t, for x[n][rank - 1] and units (w, t) */
void cgrn_unit_rows(cgrn_kernel kernel, const cgrn_centers *units, size_t n, const double *x,
                    double *out);

/* out[n][count] = the first `count` monomials at u[n][rank] */
void cgrn_monomial_rows(size_t rank, size_t count, size_t n, const double *u, double *out);

/* The number of coefficients per output: the monomials, then each term's. It is 0 if a term is
 * not one of CGRN_BASES, and then the network has no basis. */
size_t cgrn_basis_size(const cgrn_network *network);

/* out[n][cgrn_basis_size] = what those coefficients multiply at x[n][inputs] */
void cgrn_basis_rows(const cgrn_network *network, size_t n, const double *x, double *out);

#endif
