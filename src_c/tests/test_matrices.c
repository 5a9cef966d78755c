/* The matrices for fitting, at sizes on either side of every tile and panel. */
#include "../fitting/matrices.h"
#include "support/harness.h"
#include "support/reference.h"

static const size_t counts[] = {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 97};
static const size_t ranks[] = {1, 2, 3, 17};

static int is_close(double value, exact truth) { return is_within(1e-14L, value, truth); }

/* Calls `check` for every size, with the kernels in turn. The points lie in a small cloud far from
 * the origin, where expanding the square would lose every digit. */
static void for_each_size(void (*check)(cgrn_kernel, const cgrn_centers *, const double *)) {
    size_t turn = 0;
    for (size_t i = 0; i < COUNT(counts); i++)
        for (size_t j = 0; j < COUNT(ranks); j++) {
            double *points = random_array(counts[i] * ranks[j], 1e8, 1e8 + 1);
            double *panels = nan_array(cgrn_packed_size(counts[i], ranks[j]));
            cgrn_pack(counts[i], ranks[j], points, panels);
            check(kernels[turn++ % N_KERNELS], &(cgrn_centers){counts[i], ranks[j], panels},
                  points);
            free(points), free(panels);
        }
}

static void check_rows(cgrn_kernel kernel, const cgrn_centers *centers, const double *t) {
    const size_t n = 3, m = centers->count, rank = centers->rank;
    double *z = random_array(n * rank, 1e8, 1e8 + 1);
    double *distances = nan_array(n * m), *values = nan_array(n * m);
    cgrn_distance_rows(centers, n, z, distances);
    cgrn_kernel_rows(kernel, centers, n, z, values);
    for (size_t i = 0; i < n * m; i++) {
        const exact r2 = exact_squared_distance(rank, z + i / m * rank, t + i % m * rank);
        CHECK(is_close(distances[i], sqrtl(r2)), "distance %zu; %zu x %zu", i, m, rank);
        CHECK(is_close(values[i], exact_kernel(kernel, r2).value), "entry %zu; %zu x %zu", i, m,
              rank);
    }
    free(z), free(distances), free(values);
}

static void check_triangle(cgrn_kernel kernel, const cgrn_centers *centers, const double *t) {
    const size_t m = centers->count, split = m / 3;
    double *full = nan_array(m * m), *plain = nan_array(m * m), *scaled = nan_array(m * m);
    double *scale = random_array(m, 0.5, 2);
    cgrn_kernel_rows(kernel, centers, m, t, full);
    cgrn_kernel_triangle(kernel, centers, t, NULL, 0, m, plain);
    cgrn_kernel_triangle(kernel, centers, t, scale, split, m, scaled);
    for (size_t i = 0; i < split * m; i++)
        CHECK(isnan(scaled[i]), "wrote outside its rows; %zu centres", m);
    cgrn_kernel_triangle(kernel, centers, t, scale, 0, split, scaled);
    for (size_t i = 0; i < m; i++)
        for (size_t j = i; j < m; j++) {
            const double entry = full[i * m + j];
            CHECK(full[j * m + i] == entry, "asymmetric at %zu, %zu of %zu", i, j, m);
            CHECK(plain[i * m + j] == entry, "plain %zu, %zu of %zu", i, j, m);
            CHECK(is_close(scaled[i * m + j], scale[i] * entry * scale[j]),
                  "scaled %zu, %zu of %zu", i, j, m);
        }
    free(full), free(plain), free(scaled), free(scale);
}

static void distances_and_kernels_match_their_formulas(void) { for_each_size(check_rows); }

static void the_triangle_matches_the_full_matrix(void) { for_each_size(check_triangle); }

static void projection_subtracts_the_origin_first(void) {
    const double x[] = {1e15 + 1, 2, 1e15 + 3, 5}, origin[] = {1e15, 1}, W[] = {0.1, 4};
    double z[4];
    cgrn_project_rows(&(cgrn_affine){2, 2, 0, origin, .matrix = W}, 2, x, z);
    CHECK(same_bits(z, (double[]){0.1, 4, 0.1 * 3, 16}, 4), "diagonal");
    cgrn_project_rows(&(cgrn_affine){2, 1, 1, origin, .matrix = W}, 2, x, z);
    CHECK(is_close(z[0], 4.1L) && is_close(z[1], 16.3L), "one row: %g, %g", z[0], z[1]);
}

static void monomials_come_by_degree_and_then_dictionary_order(void) {
    const double u[] = {2, 3, 5};
    const double expected[] = {1, 2,  3,  5,  4,  6,  10, 9,  15, 25,
                               8, 12, 20, 18, 30, 50, 27, 45, 75, 125};
    double values[COUNT(expected)];
    cgrn_monomial_rows(3, COUNT(expected), 1, u, values);
    CHECK(same_bits(values, expected, COUNT(expected)), "three inputs");

    double powers[CGRN_MAX_DEGREE + 1];
    cgrn_monomial_rows(1, COUNT(powers), 1, u, powers);
    CHECK(powers[CGRN_MAX_DEGREE] == ldexp(1, CGRN_MAX_DEGREE), "the highest degree");
}

static void check_basis(cgrn_kernel kernel) {
    model m = make_model((recipe){.inputs = 3,
                                  .outputs = 1,
                                  .degree = 2,
                                  .rank = 2,
                                  .terms = 2,
                                  .centers = 37,
                                  .kernel = kernel,
                                  .outside = CGRN_CLAMP});
    const size_t monomials = m.recipe.rank == 2 ? 6 : 3, each = n_coefficients(&m.recipe),
                 size = monomials + 2 * each;
    const double x[3][3] = {{0.1, 0.2, 0.3}, {7, 0.2, -7}, {0, NAN, 0}};
    double *basis = nan_array(3 * size), y[3];
    CHECK(cgrn_basis_size(m.network) == size, "size %zu", cgrn_basis_size(m.network));
    cgrn_basis_rows(m.network, 3, (const double *)x, basis);
    cgrn_eval_batch(m.network, 3, (const double *)x, y);
    for (size_t i = 0; i < 3; i++) {
        exact sum = 0;
        for (size_t j = 0; j < monomials; j++)
            sum += basis[i * size + j] * m.polynomial.coefficients[j];
        for (size_t j = 0; j < 2 * each; j++)
            sum += basis[i * size + monomials + j] * m.terms[j / each].coefficients[j % each];
        CHECK(i == 2 ? isnan(sum) : fabsl(y[i] - sum) < 1e-12L, "kind %zu, row %zu", kernel.kind,
              i);
    }
    free(basis), free_model(&m);
}

static void the_basis_times_the_coefficients_is_the_network(void) {
    for (size_t kind = 0; kind < CGRN_N_BASES; kind++)
        check_basis(one_of_each_kind[kind]);
}

/* In quarters, so that w x - t is exact, and meets every kink. */
static void units_match_their_formulas_at_and_between_kinks(void) {
    enum { n = 2, m = 33, padded = 2 * CGRN_PANEL };
    const double x[n] = {0.5, -20};
    double units[m][2], panels[2 * padded], jets[n][3][padded];
    for (int j = 0; j < m; j++)
        units[j][0] = 2, units[j][1] = (j - m / 2) / 4.0;
    cgrn_pack(m, 2, (const double *)units, panels);
    for (size_t family = 0; family < CGRN_N_ACTIVATIONS; family++) {
        cgrn_unit_rows((cgrn_kernel){family, 0, CGRN_UNITS}, &(cgrn_centers){m, 2, panels}, n, x,
                       (double *)jets);
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j < m; j++) {
                const double s = units[j][0] * x[i] - units[j][1];
                const exact_jet g = exact_activation(family, s);
                CHECK(is_close(jets[i][0][j], g.value) && is_close(jets[i][1][j], g.slope) &&
                          is_close(jets[i][2][j], g.curvature),
                      "activation %zu at %g", family, s);
            }
    }
}

static void jets_match_their_formulas(void) {
    enum { n = 2 * CGRN_PANEL };
    for (size_t k = 0; k < N_KERNELS; k++) {
        double jets[3][n];
        for (int i = 0; i < n; i++)
            jets[0][i] = (i + 1) / 16.0;
        cgrn_kernel_jets(kernels[k], n, (double *)jets);
        for (int i = 0; i < n; i++) {
            const exact_jet g = exact_kernel(kernels[k], (i + 1) / 16.0);
            CHECK(is_close(jets[0][i], g.value) && is_close(jets[1][i], g.slope) &&
                      is_close(jets[2][i], g.curvature),
                  "kernel %zu at %d", k, i);
        }
    }
}

MAIN(distances_and_kernels_match_their_formulas, the_triangle_matches_the_full_matrix,
     projection_subtracts_the_origin_first, monomials_come_by_degree_and_then_dictionary_order,
     the_basis_times_the_coefficients_is_the_network,
     units_match_their_formulas_at_and_between_kinks, jets_match_their_formulas)
