/* The small fits, against the equations that define their weights. */
#include "../fitting/local.h"
#include "support/harness.h"
#include "support/reference.h"

enum { POINTS = 40, QUERIES = 11, MOST = 14 };

static const int32_t plane[] = {0, 0, 0, 0, 0, 1};

static exact between(const cgrn_local *local, const double *a, const double *b) {
    return exact_kernel(local->kernel, exact_squared_distance(2, a, b)).value;
}

/* With P'w = p, the weights are optimal if k - A w is a plane over the neighbours. */
static void check_weights(const cgrn_local *local, const double *query, const int32_t *neighbors,
                          const double *w, double variance) {
    exact rest[MOST], moments[3] = {-1, 0, 0}, energy = between(local, query, query);
    exact x[MOST], y[MOST];
    size_t n = 0;
    for (; n < local->n_neighbors && neighbors[n] >= 0; n++) {
        const double *own = local->points + 2 * neighbors[n];
        x[n] = own[0] - query[0], y[n] = own[1] - query[1];
        rest[n] = between(local, own, query) - local->smoothing[neighbors[n]] * w[n];
        for (size_t j = 0; j < local->n_neighbors && neighbors[j] >= 0; j++)
            rest[n] -= w[j] * between(local, own, local->points + 2 * neighbors[j]);
        moments[0] += w[n], moments[1] += w[n] * x[n], moments[2] += w[n] * y[n];
        energy -= w[n] * (between(local, own, query) + rest[n]);
    }
    CHECK(fabsl(moments[0]) + fabsl(moments[1]) + fabsl(moments[2]) < 1e-12L, "polynomials");
    CHECK(is_within(1e-11L, variance, energy), "variance %g", variance);
    CHECK(n == local->n_neighbors || w[n] == 0, "a missing neighbour has weight");
    for (size_t i = 3; i < n; i++) { /* four points of a graph span no volume */
        exact volume = 0;
        for (size_t a = 0; a < 3; a++) {
            const size_t b = (a + 1) % 3, c = (a + 2) % 3;
            volume += (rest[a] - rest[i]) *
                      ((x[b] - x[i]) * (y[c] - y[i]) - (x[c] - x[i]) * (y[b] - y[i]));
        }
        CHECK(fabsl(volume) < 1e-11L, "neighbour %zu of %zu", i, n);
    }
}

static void solve(const cgrn_local *local, int is_solvable) {
    const size_t n = local->n_neighbors;
    double *queries = random_array(2 * QUERIES, 0, 1), *room = nan_array(cgrn_local_room(local));
    double *weights = nan_array(QUERIES * n), *variances = nan_array(QUERIES);
    int32_t neighbors[QUERIES * MOST];
    for (size_t i = 0; i < QUERIES * n; i++)
        neighbors[i] = i == n - 1 ? -1 : (int32_t)(i % POINTS);
    cgrn_local_weights(local, &(cgrn_local_queries){QUERIES, queries, queries, neighbors}, weights,
                       variances, room);
    for (size_t i = 0; i < QUERIES; i++)
        if (is_solvable)
            check_weights(local, queries + 2 * i, neighbors + i * n, weights + i * n, variances[i]);
        else
            CHECK(variances[i] < 0 && isfinite(weights[i * n]), "query %zu passed for solved", i);
    free(queries), free(room), free(weights), free(variances);
}

static void the_weights_solve_their_equations(void) {
    double *points = random_array(2 * POINTS, 0, 1), *smoothing = random_array(POINTS, 0, 0.1);
    for (size_t k = 0; k < N_KERNELS; k++)
        if (kernels[k].order <= 1)
            solve(
                &(cgrn_local){kernels[k], 2, 2, 3, MOST - k % 9, points, smoothing, points, plane},
                1);
    free(points), free(smoothing);
}

static void points_on_a_line_are_reported(void) {
    double *points = random_array(2 * POINTS, 0, 1), *smoothing = random_array(POINTS, 0, 0);
    for (size_t i = 0; i < POINTS; i++)
        points[2 * i + 1] = points[2 * i] / 2;
    solve(&(cgrn_local){kernels[0], 2, 2, 3, 8, points, smoothing, points, plane}, 0);
    free(points), free(smoothing);
}

MAIN(the_weights_solve_their_equations, points_on_a_line_are_reported)
