/* Textbook formulas in long double, which share no code with the runtime. */
#ifndef TESTS_REFERENCE_H
#define TESTS_REFERENCE_H

#include <math.h>

#include "model.h"

typedef long double exact;

static inline int is_within(exact tolerance, double value, exact truth) {
    return fabsl(value - truth) <= tolerance * (1 + fabsl(truth));
}

/* Every family, and splines of several orders. */
#define N_KERNELS 15
extern const cgrn_kernel kernels[N_KERNELS];

/* Those, then each factor of a tensor product, each activation, and the spline. */
#define N_FACTORS (CGRN_N_FAMILIES - CGRN_INVERSE_MULTIQUADRIC)
#define N_OF_ANY_KIND (N_KERNELS + N_FACTORS + CGRN_N_ACTIVATIONS + 1)
cgrn_kernel kernel_of_any_kind(size_t index);

exact exact_squared_distance(size_t rank, const double *a, const double *b);

/* G, G' / r and (G' / r)' / r. At r = 0, one that has no limit is 0. */
typedef struct {
    exact value, slope, curvature;
} exact_jet;

exact_jet exact_kernel(cgrn_kernel kernel, exact r2);

/* G, G' and G'' at s. At a kink, each is the mean of the two sides. */
exact_jet exact_activation(size_t activation, exact s);

/* One output at x: 1 + inputs + inputs^2 numbers, the value then the gradient then the Hessian.
 * The caller frees them. */
exact *exact_output(const model *model, size_t output, const double *x);

#endif
