/* One sweep of backfitting by random steps, on the model
 *
 *     f(u) = sum over units of c G(|M (u - t)|)
 *
 * Samples u have `width` axes. Centres t have the first `rank` of them, and are 0 on the rest.
 * M starts as [I 0], so the extra axes only give it directions to turn towards. */
#ifndef CGRN_BACKFIT_H
#define CGRN_BACKFIT_H

#include "../runtime/network.h"

/* What may change in M: nothing, one factor, a factor for each row, or every entry. */
typedef enum { CGRN_FIXED, CGRN_SCALAR, CGRN_DIAGONAL, CGRN_FULL } cgrn_metric;

typedef struct {
    cgrn_kernel kernel;
    size_t n_samples, width, rank, n_outputs, n_units; /* only n_units may be 0 */
    const double *samples;                             /* [n_samples][width] */
    const double *targets;                             /* [n_samples][n_outputs] */
    const double *weights;                             /* [n_samples], or NULL */
    double *centers;                                   /* [n_units][rank], updated in place */
    double *coefficients;                              /* [n_units][n_outputs], updated in place */
    int move_centers;
    cgrn_metric metric;
    size_t n_steps; /* for each unit, and for M */
    uint64_t seed;
} cgrn_backfit;

typedef struct cgrn_sweep cgrn_sweep;

/* NULL if memory runs out. The centres and coefficients must outlive the sweep. */
cgrn_sweep *cgrn_start_sweep(const cgrn_backfit *problem);

/* Refits the next unit or, after the last, takes one step on M. Returns 0 if nothing was left. */
int cgrn_advance_sweep(cgrn_sweep *sweep);

/* Stores M in map[rank][width], frees the sweep, and returns the weighted sum of squared
 * residuals, which no advance has increased. A sweep may be finished early. */
double cgrn_finish_sweep(cgrn_sweep *sweep, double *map);

#endif
