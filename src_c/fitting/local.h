/* Many small fits, one in each lane of a register. Each gives the weights w with which its points'
 * values sum to the fit's value at one query: the dual kernels, or kriging weights.
 *
 *     (K + diag(smoothing)) w + P b = k(query),    P'w = p(query) */
#ifndef CGRN_LOCAL_H
#define CGRN_LOCAL_H

#include "../runtime/network.h"

typedef struct {
    cgrn_kernel kernel;
    size_t rank, n_features, n_monomials, n_neighbors;
    const double *points;    /* [points][rank] */
    const double *smoothing; /* [points] */
    const double *features;  /* [points][n_features]: what the polynomials are in */
    /* [n_monomials][2]: each but the constant is an earlier one times a feature */
    const int32_t *recipes;
} cgrn_local;

typedef struct {
    size_t count;
    const double *points, *features;
    const int32_t *neighbors; /* [count][n_neighbors]; -1 stands for none, and gets weight 0 */
} cgrn_local_queries;

/* Doubles of scratch. */
size_t cgrn_local_room(const cgrn_local *local);

/* Fills weights[count][n_neighbors] and variances[count], the latter for a signal of 1 and never
 * below rounding. A variance is negated if the points cannot determine the polynomials, or the
 * matrix is not positive definite. The weights then reproduce the polynomials as far as they can,
 * but are not those of the fit. */
void cgrn_local_weights(const cgrn_local *local, const cgrn_local_queries *queries, double *weights,
                        double *variances, double *room);

#endif
