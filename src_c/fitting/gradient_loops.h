/* The fused loop of gradients.h. Included once per instruction set. */
#include "../runtime/panels.h"

/* Centres a pass: with their gradients, they stay in the first-level cache. */
#define CGRN_GRADIENT_CHUNK 128

/* weights[count], padded with zeros = one row of the sensitivity, from column `first` on */
CGRN_INLINE void ISA(sensitivity_row)(cgrn_sensitivity s, size_t n_centers, size_t row,
                                      size_t first, size_t count, double *restrict weights) {
    if (s.right) {
        const double *left = s.left + row * s.inner;
        for (size_t j = 0; j < count; j++)
            weights[j] = left[0] * s.right[first + j];
        for (size_t k = 1; k < s.inner; k++)
            for (size_t j = 0; j < count; j++)
                weights[j] += left[k] * s.right[k * n_centers + first + j];
    } else {
        memcpy(weights, s.left + row * n_centers + first, count * sizeof *weights);
    }
    for (size_t j = count; j % CGRN_PANEL; j++)
        weights[j] = 0;
}

CGRN_ROUTINE void ISA(gradients)(cgrn_kernel kernel, const cgrn_centers *centers, size_t n,
                                 const double *z, cgrn_sensitivity sensitivity, double *z_gradient,
                                 double *t_gradient) {
    const size_t rank = centers->rank;
    _Alignas(64) double values[CGRN_GRADIENT_CHUNK], slopes[CGRN_GRADIENT_CHUNK],
        weights[CGRN_GRADIENT_CHUNK];
    memset(z_gradient, 0, n * rank * sizeof *z_gradient);
    for (size_t first = 0; first < centers->count; first += CGRN_GRADIENT_CHUNK) {
        const size_t count = CGRN_MIN(CGRN_GRADIENT_CHUNK, centers->count - first);
        const double *panels = centers->panels + first * rank;
        for (size_t i = 0; i < n; i++) {
            const double *point = z + i * rank;
            ISA(sensitivity_row)(sensitivity, centers->count, i, first, count, weights);
            ISA(store_jets)(CGRN_FOR_SUM, 1, kernel, rank, point, panels, count, values, slopes,
                            NULL);
            for (size_t j = 0; j < count; j += CGRN_TILE)
                v_store(weights + j, v_mul(v_load(weights + j), v_load(slopes + j)));
            for (size_t axis = 0; axis < rank; axis++) {
                tile sum = v_set(0);
                for (size_t j = 0; j < count; j += CGRN_TILE) {
                    tile difference = ISA(difference)(point, CGRN_CENTER(panels, rank, j), axis);
                    tile pull = v_mul(v_load(weights + j), difference);
                    double *total =
                        CGRN_CENTER(t_gradient + first * rank, rank, j) + axis * CGRN_PANEL;
                    v_store(total, v_sub(v_load(total), pull));
                    sum = v_add(sum, pull);
                }
                z_gradient[i * rank + axis] += v_total(sum);
            }
        }
    }
}
