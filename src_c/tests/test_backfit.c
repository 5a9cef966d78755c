/* A sweep of backfitting, at sizes on either side of a panel. */
#include "../fitting/backfit.h"
#include "support/harness.h"
#include "support/reference.h"

/* The loss with the map M, or with [I 0] if that is NULL. */
static exact exact_loss(const cgrn_backfit *p, const double *map) {
    exact loss = 0;
    for (size_t entry = 0; entry < p->n_samples * p->n_outputs; entry++) {
        const size_t i = entry / p->n_outputs, k = entry % p->n_outputs;
        exact residual = p->targets[entry];
        for (size_t unit = 0; unit < p->n_units; unit++) {
            exact r2 = 0;
            for (size_t axis = 0; axis < p->rank; axis++) {
                exact z = 0;
                for (size_t j = 0; j < p->width; j++) {
                    const exact t = j < p->rank ? p->centers[unit * p->rank + j] : 0;
                    const exact factor = map ? map[axis * p->width + j] : axis == j;
                    z += factor * (p->samples[i * p->width + j] - t);
                }
                r2 += z * z;
            }
            residual -=
                p->coefficients[unit * p->n_outputs + k] * exact_kernel(p->kernel, r2).value;
        }
        loss += (p->weights ? p->weights[i] : 1) * residual * residual;
    }
    return loss;
}

static void check_sweep(cgrn_kernel kernel, cgrn_metric metric, size_t n, size_t rank, size_t q) {
    const size_t width = 3, m = 2, n_steps = 10;
    double *u = random_array(n * width, -1, 1), *y = random_array(n * q, -1, 1);
    double *weights = n % 2 ? random_array(n, 0, 2) : NULL, *map = nan_array(rank * width);
    double *t = random_array(m * rank, -1, 1), *c = random_array(m * q, -1, 1);
    const cgrn_backfit problem = {kernel,  n, width, rank, q,      m,       u, y,
                                  weights, t, c,     1,    metric, n_steps, n};
    const exact before = exact_loss(&problem, NULL);

    cgrn_sweep *sweep = cgrn_start_sweep(&problem);
    size_t advances = 0;
    while (cgrn_advance_sweep(sweep))
        advances++;
    const double loss = cgrn_finish_sweep(sweep, map);
    CHECK(advances == m + (metric == CGRN_FIXED ? 0 : n_steps), "%zu advances", advances);
    CHECK(loss < before, "the loss went from %Lg to %g", before, loss);
    CHECK(fabsl(loss - exact_loss(&problem, map)) < 1e-12L * before,
          "family %zu, metric %d, %zu samples", kernel.family, (int)metric, n);
    free(u), free(y), free(weights), free(map), free(t), free(c);
}

static void the_loss_falls_and_is_that_of_the_result(void) {
    const size_t counts[] = {1, 5, 31, 32, 33, 64, 70};
    size_t turn = 0;
    for (size_t i = 0; i < N_KERNELS; i++)
        for (int metric = CGRN_FIXED; metric <= CGRN_FULL; metric++, turn++)
            check_sweep(kernels[i], (cgrn_metric)metric, counts[turn % COUNT(counts)], 1 + turn % 3,
                        1 + i % 2);
}

MAIN(the_loss_falls_and_is_that_of_the_result)
