/* A loaded network in single precision, as its float32 export computes it with no vectors. */
#ifndef CGRN_SINGLE_H
#define CGRN_SINGLE_H

#include "network.h"

/* x[n][inputs] -> y[n][outputs], for the network of these parts and this pool, rounded. */
void cgrn_eval_single(const cgrn_layout *layout, const cgrn_term *terms, const float *numbers,
                      const uint32_t *indices, size_t n, const float *x, float *y);

#endif
