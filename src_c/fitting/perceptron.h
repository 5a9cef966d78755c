/* The memo's way to fit y = sum over units of c G(w . x - t): add a unit, place it by random steps,
 * then refit every unit in turn until that gains nothing. */
#ifndef CGRN_PERCEPTRON_H
#define CGRN_PERCEPTRON_H

#include "matrices.h"

typedef struct {
    cgrn_kernel kernel;
    cgrn_centers samples; /* rows (x, -1, 0): packed as units are, with (w, t) as the query */
    size_t n_outputs;
    const double *roots;  /* [samples]: of the weights, whose mean must be near 1 */
    int has_constant;     /* whether the residuals are kept at mean 0 */
    double *residuals;    /* [n_outputs][samples], times the roots; kept up to date */
    double *units;        /* [units][inputs + 1]: w and t */
    double *coefficients; /* [units][n_outputs] */
    double *scratch;      /* [samples + 2 (inputs + 1)] */
    uint64_t random;
} cgrn_perceptron;

/* Makes unit `unit` the best of several random starts. Its coefficients must be 0. */
void cgrn_add_unit(cgrn_perceptron *model, size_t unit);

/* Refits each of the first n_units in turn. Returns whether that gained 1e-4 of the error. */
int cgrn_backfit_units(cgrn_perceptron *model, size_t n_units);

#endif
