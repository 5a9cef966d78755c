/* The gradients of a loss through a kernel matrix. */
#include "../fitting/gradients.h"
#include "support/harness.h"
#include "support/reference.h"

enum { N = 3 };

static exact entry(cgrn_sensitivity s, size_t m, size_t i, size_t j) {
    if (!s.right) return s.left[i * m + j];
    exact sum = 0;
    for (size_t k = 0; k < s.inner; k++)
        sum += (exact)s.left[i * s.inner + k] * s.right[k * m + j];
    return sum;
}

/* With `inner` 0, the sensitivity is given whole. */
static void check_gradients(cgrn_kernel kernel, size_t m, size_t rank, size_t inner) {
    double *z = random_array(N * rank, 0, 0.5), *t = random_array(m * rank, 0, 0.5);
    double *left = random_array(N * (inner ? inner : m), -1, 1);
    double *right = inner ? random_array(inner * m, -1, 1) : NULL;
    double *panels = nan_array(cgrn_packed_size(m, rank)), *by_z = nan_array(N * rank);
    double *by_t = random_array(cgrn_packed_size(m, rank), 1, 1);
    const cgrn_sensitivity sensitivity = {inner, left, right};
    memcpy(z, t, rank * sizeof *z); /* one point lies on a centre */
    cgrn_pack(m, rank, t, panels);
    cgrn_kernel_gradients(kernel, &(cgrn_centers){m, rank, panels}, N, z, sensitivity, by_z, by_t);

    for (size_t axis = 0; axis < rank; axis++) {
        exact z_truths[N] = {0};
        for (size_t j = 0; j < m; j++) {
            exact t_truth = 1;
            for (size_t i = 0; i < N; i++) {
                const exact r2 = exact_squared_distance(rank, z + i * rank, t + j * rank);
                const exact pull = entry(sensitivity, m, i, j) * exact_kernel(kernel, r2).slope *
                                   ((exact)z[i * rank + axis] - t[j * rank + axis]);
                z_truths[i] += pull, t_truth -= pull;
            }
            CHECK(is_within(1e-13L, CGRN_CENTER(by_t, rank, j)[axis * CGRN_PANEL], t_truth),
                  "family %zu: centre %zu of %zu", kernel.family, j, m);
        }
        for (size_t i = 0; i < N; i++)
            CHECK(is_within(1e-13L, by_z[i * rank + axis], z_truths[i]),
                  "family %zu: point %zu, with %zu centres", kernel.family, i, m);
    }
    free(z), free(t), free(left), free(right), free(panels), free(by_z), free(by_t);
}

static void gradients_match_their_formulas_across_panels_and_chunks(void) {
    const size_t counts[] = {1, 31, 33, 128, 261};
    for (size_t k = 0; k < N_KERNELS; k++)
        for (size_t i = 0; i < COUNT(counts); i++)
            check_gradients(kernels[k], counts[i], 1 + (k + i) % 4, k % 3);
}

MAIN(gradients_match_their_formulas_across_panels_and_chunks)
