/* Gradients of a loss that depends on points z and centres t through K[i][j] = G(|z_i - t_j|). */
#ifndef CGRN_GRADIENTS_H
#define CGRN_GRADIENTS_H

#include "matrices.h"

/* The derivative of the loss by K, as the product left[n][inner] right[inner][centres]. With
 * right NULL it is `left` itself, [n][centres]. */
typedef struct {
    size_t inner;
    const double *left, *right;
} cgrn_sensitivity;

/* Sets z_gradient[n][rank], and adds to t_gradient, which is packed as the centres are. Nothing of
 * the size of K is stored. The kernel must be radial. */
void cgrn_kernel_gradients(cgrn_kernel kernel, const cgrn_centers *centers, size_t n,
                           const double *z, cgrn_sensitivity sensitivity, double *z_gradient,
                           double *t_gradient);

#endif
