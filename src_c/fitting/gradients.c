#include "gradients.h"

#define CGRN_TEMPLATE "../fitting/gradient_loops.h"
#include "../vector/each_isa.h"

typedef void cgrn_gradient_loop(cgrn_kernel, const cgrn_centers *, size_t, const double *,
                                cgrn_sensitivity, double *, double *);

void cgrn_kernel_gradients(cgrn_kernel kernel, const cgrn_centers *centers, size_t n,
                           const double *z, cgrn_sensitivity sensitivity, double *z_gradient,
                           double *t_gradient) {
    static cgrn_gradient_loop *const loops[] = CGRN_FOR_EACH_ISA(gradients);
    loops[cgrn_isa()](kernel, centers, n, z, sensitivity, z_gradient, t_gradient);
}
