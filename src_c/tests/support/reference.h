/* Textbook formulas in long double, which share no code with the runtime. */
#ifndef TESTS_REFERENCE_H
#define TESTS_REFERENCE_H

#include "model.h"

typedef long double exact;

/* Every family, and splines of several orders. */
#define N_KERNELS 15
extern const cgrn_kernel kernels[N_KERNELS];

/* G, G' / r and (G' / r)' / r. At r = 0, one that has no limit is 0. */
typedef struct {
    exact value, slope, curvature;
} exact_jet;

exact_jet exact_kernel(cgrn_kernel kernel, exact r2);

/* One output at x: 1 + inputs + inputs^2 numbers, the value then the gradient then the Hessian.
 * The caller frees them. */
exact *exact_output(const model *model, size_t output, const double *x);

#endif
