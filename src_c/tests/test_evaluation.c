/* Whole networks: values, derivatives and the domain. */
#include <fenv.h>

#include "support/harness.h"
#include "support/reference.h"

/* Centres and ranks on either side of a panel, a chunk and a group of axes. */
static const recipe shapes[] = {
    {.inputs = 1, .outputs = 1, .degree = 0, .terms = 1, .centers = 1},
    {.inputs = 1, .outputs = 2, .degree = 7, .terms = 1, .centers = 32},
    {.inputs = 2, .outputs = 1, .degree = 1, .terms = 1, .centers = 33},
    {.inputs = 3, .outputs = 3, .degree = 3, .terms = 3, .centers = 5, .rank = 3},
    {.inputs = 5, .outputs = 1, .degree = 2, .terms = 2, .centers = 31, .rank = 2},
    {.inputs = 5,
     .outputs = 2,
     .degree = 2,
     .terms = 2,
     .centers = 6,
     .rank = 1,
     .zero_columns = 1},
    {.inputs = 2,
     .outputs = 1,
     .degree = 1,
     .terms = 1,
     .centers = 2,
     .rank = 1,
     .zero_columns = 1},
    {.inputs = 4, .outputs = 2, .degree = 4},
};
static const recipe large_shapes[] = {
    {.inputs = 2, .outputs = 1, .degree = 1, .terms = 1, .centers = 1025},
    {.inputs = 3, .outputs = 2, .degree = 0, .terms = 1, .centers = 513, .rank = 1},
    {.inputs = 9, .outputs = 2, .degree = 1, .terms = 1, .centers = 400},
    {.inputs = 33, .outputs = 1, .degree = 1, .terms = 1, .centers = 129},
    {.inputs = 70, .outputs = 2, .degree = 0, .terms = 1, .centers = 3, .rank = 65},
};

static void check_recipe(void (*check)(const model *), recipe r, cgrn_kernel kernel) {
    r.kernel = kernel;
    model m = make_model(r);
    check(&m);
    free_model(&m);
}

static void for_each_model(void (*check)(const model *)) {
    for (size_t k = 0; k < N_OF_ANY_KIND; k++)
        for (size_t i = 0; i < COUNT(shapes); i++)
            check_recipe(check, shapes[i], kernel_of_any_kind(k));
    for (size_t i = 0; i < COUNT(large_shapes); i++) {
        check_recipe(check, large_shapes[i], kernels[3 * i + 1]);
        check_recipe(check, large_shapes[i], kernel_of_any_kind(N_KERNELS + i));
        check_recipe(check, large_shapes[i], (cgrn_kernel){i % 3, 0, CGRN_UNITS});
        check_recipe(check, large_shapes[i], one_of_each_kind[CGRN_SPLINE]);
    }
}

#define CHECK_MODEL(condition, m, what)                                                            \
    CHECK(condition, "%s: kind %zu, family %zu, order %zu, %zu inputs, %zu centres", what,         \
          (m)->recipe.kernel.kind, (m)->recipe.kernel.family, (m)->recipe.kernel.order,            \
          (m)->recipe.inputs, (m)->recipe.centers)

typedef struct {
    double *y, *jacobian, *hessian;
} results;

static results evaluate(const model *m, const double *x) {
    const size_t d = m->recipe.inputs, q = m->recipe.outputs;
    const results at = {random_array(q, 1, 2), random_array(q * d, 1, 2),
                        random_array(q * d * d, 1, 2)};
    cgrn_eval_hessian(m->network, x, at.y, at.jacobian, at.hessian);
    return at;
}

static void free_results(results at) { free(at.y), free(at.jacobian), free(at.hessian); }

static int agree(const double *values, const exact *truths, size_t count) {
    exact scale = 1;
    for (size_t i = 0; i < count; i++)
        scale = fmaxl(scale, fabsl(truths[i]));
    for (size_t i = 0; i < count; i++)
        if (!(fabsl(values[i] - truths[i]) <= 1e-12L * scale)) return 0;
    return 1;
}

static void check_point(const model *m, const double *x) {
    const size_t d = m->recipe.inputs;
    const results at = evaluate(m, x);
    for (size_t k = 0; k < m->recipe.outputs; k++) {
        exact *truth = exact_output(m, k, x);
        CHECK_MODEL(agree(at.y + k, truth, 1), m, "value");
        CHECK_MODEL(agree(at.jacobian + k * d, truth + 1, d), m, "Jacobian");
        CHECK_MODEL(agree(at.hessian + k * d * d, truth + 1 + d, d * d), m, "Hessian");
        free(truth);
    }
    free_results(at);
}

static void check_against_reference(const model *m) {
    double *x = random_array(m->recipe.inputs, -1, 1);
    check_point(m, x);
    if (m->recipe.terms) check_point(m, m->terms[0].origin);
    free(x);
}

static void networks_match_the_reference_at_and_between_centres(void) {
    for_each_model(check_against_reference);
}

/* Rounding leaves a query on a grid this far from a centre's coordinate. */
static void check_beside_origin(const model *m) {
    const double *origin = m->terms[0].origin;
    check_point(m, (double[]){origin[0] + 1e-15, origin[1] - 1e-9});
}

static void a_tensor_product_is_accurate_beside_a_centre(void) {
    const recipe plane = {.inputs = 2, .outputs = 1, .terms = 1, .centers = 3};
    for (size_t k = 0; k < N_FACTORS; k++)
        check_recipe(check_beside_origin, plane, kernel_of_any_kind(N_KERNELS + k));
}

static void check_every_piece(const model *m) {
    for (int step = -200; step <= 200; step++)
        check_point(m, (double[]){step / 100.0});
}

static void a_spline_finds_each_piece_among_any_number_of_knots(void) {
    for (size_t knots = 1; knots < 18; knots++)
        check_recipe(check_every_piece,
                     (recipe){.inputs = 1, .outputs = 1, .terms = 1, .centers = knots},
                     one_of_each_kind[CGRN_SPLINE]);
}

/* At the last distance, squares overflow, and so does a spline's true value. */
static void check_far_away(const model *m) {
    const double distances[] = {30, 800, 1e7, 1e100, 1e200};
    for (size_t i = 0; i < COUNT(distances) - (m->recipe.kernel.kind == CGRN_SPLINE); i++) {
        check_point(m, (double[]){distances[i], 0.3});
        check_point(m, (double[]){-distances[i], distances[i] / 7});
    }
}

static void distant_queries_match_the_reference(void) {
    const recipe plane = {.inputs = 2, .outputs = 1, .terms = 1, .centers = 3};
    for (size_t k = N_KERNELS; k < N_OF_ANY_KIND; k++)
        check_recipe(check_far_away, plane, kernel_of_any_kind(k));
}

static void check_entry_points(const model *m) {
    const size_t n = 35, d = m->recipe.inputs, q = m->recipe.outputs;
    double *x = random_array(n * d, -1, 1), *batch = nan_array(n * q);
    double *y = nan_array(q), *jacobian = nan_array(q * d);
    cgrn_eval_batch(m->network, 0, NULL, NULL);
    cgrn_eval_batch(m->network, n, x, batch);
    for (size_t i = 0; i < n; i++) {
        cgrn_eval(m->network, x + i * d, y);
        CHECK_MODEL(same_bits(y, batch + i * q, q), m, "one point against a batch");
    }
    const results at = evaluate(m, x);
    cgrn_eval_jacobian(m->network, x, y, jacobian);
    CHECK_MODEL(same_bits(y, batch, q), m, "the value beside a Jacobian");
    CHECK_MODEL(same_bits(at.y, batch, q), m, "the value beside a Hessian");
    CHECK_MODEL(same_bits(at.jacobian, jacobian, q * d), m, "the Jacobian beside a Hessian");
    for (size_t i = 0; i < d * d; i++)
        CHECK_MODEL(at.hessian[i] == at.hessian[i % d * d + i / d], m, "symmetry");
    free_results(at), free(x), free(batch), free(y), free(jacobian);
}

static void every_entry_point_gives_the_same_bits(void) { for_each_model(check_entry_points); }

/* Simulation codes often trap these three. */
static void check_flags(const model *m) {
    const size_t d = m->recipe.inputs;
    double *near = random_array(d, -1, 1), *far = random_array(d, 1e6, 1e7);
    const double *points[] = {near, far, m->recipe.terms ? m->terms[0].origin : near};
    for (size_t i = 0; i < COUNT(points); i++) {
        feclearexcept(FE_ALL_EXCEPT);
        const results at = evaluate(m, points[i]);
        cgrn_eval_jacobian(m->network, points[i], at.y, at.jacobian);
        cgrn_eval(m->network, points[i], at.y);
        CHECK_MODEL(!fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW), m, "a flag");
        free_results(at);
    }
    free(near), free(far);
}

static void ordinary_queries_raise_no_floating_point_flag(void) { for_each_model(check_flags); }

static model small_model(cgrn_outside outside) {
    return make_model((recipe){.inputs = 2,
                               .outputs = 2,
                               .degree = 2,
                               .terms = 1,
                               .centers = 9,
                               .kernel = {CGRN_GAUSSIAN, 0, CGRN_RADIAL},
                               .outside = outside});
}

static void check_only_this_row_is_nan(const model *m, double bad) {
    const double x[] = {0.1, 0.2, 0.3, bad, 0.1, 0.2};
    double y[6], alone[2];
    cgrn_eval_batch(m->network, 3, x, y);
    cgrn_eval(m->network, x, alone);
    CHECK(isnan(y[2]) && isnan(y[3]), "%g gave %g", bad, y[2]);
    CHECK(!isnan(y[0]) && same_bits(y, alone, 2) && same_bits(y + 4, alone, 2), "%g spread", bad);
    CHECK(!cgrn_contains(m->network, x + 2), "%g is inside", bad);
    const results at = evaluate(m, x + 2);
    for (size_t i = 0; i < 8; i++)
        CHECK(isnan(at.y[i / 4]) && isnan(at.jacobian[i / 2]) && isnan(at.hessian[i]), "%g", bad);
    free_results(at);
}

static void a_query_that_is_not_finite_gives_nan(void) {
    for (cgrn_outside outside = CGRN_EXTRAPOLATE; outside <= CGRN_NAN; outside++) {
        model m = small_model(outside);
        check_only_this_row_is_nan(&m, NAN);
        check_only_this_row_is_nan(&m, INFINITY);
        check_only_this_row_is_nan(&m, -INFINITY);
        free_model(&m);
    }
}

static void a_query_outside_can_give_nan(void) {
    model m = small_model(CGRN_NAN);
    check_only_this_row_is_nan(&m, nextafter(1, 2));
    check_only_this_row_is_nan(&m, nextafter(-1, -2));
    check_point(&m, (double[]){-1, 1});
    free_model(&m);
}

static void a_clamped_network_is_flat_along_the_clipped_axis(void) {
    model m = small_model(CGRN_CLAMP);
    double x[] = {0.5, -3};
    const results outside = evaluate(&m, x);
    cgrn_clamp(m.network, x, x);
    CHECK(x[0] == 0.5 && x[1] == -1, "clamped to %g, %g", x[0], x[1]);
    const results edge = evaluate(&m, x);
    CHECK(same_bits(outside.y, edge.y, 2), "value");
    for (size_t i = 0; i < 4; i++)
        CHECK(outside.jacobian[i] == (i % 2 ? 0 : edge.jacobian[i]), "Jacobian entry %zu", i);
    for (size_t i = 0; i < 8; i++)
        CHECK(outside.hessian[i] == (i % 4 ? 0 : edge.hessian[i]), "Hessian entry %zu", i);
    free_results(outside), free_results(edge), free_model(&m);
}

static void the_most_inputs_fit_the_scratch_space(void) {
    const recipe widest = {
        .inputs = CGRN_MAX_INPUTS, .outputs = 1, .terms = 1, .centers = 2, .outside = CGRN_CLAMP};
    /* The reference is cubic in the rank. */
    const recipe flat = {
        .inputs = CGRN_MAX_INPUTS, .outputs = 1, .terms = 1, .centers = 2, .rank = 2};
    for (size_t kind = 0; kind < CGRN_N_BASES; kind++) {
        check_recipe(check_entry_points, widest, one_of_each_kind[kind]);
        check_recipe(check_against_reference, flat, one_of_each_kind[kind]);
    }
}

MAIN(networks_match_the_reference_at_and_between_centres,
     a_tensor_product_is_accurate_beside_a_centre,
     a_spline_finds_each_piece_among_any_number_of_knots, distant_queries_match_the_reference,
     every_entry_point_gives_the_same_bits, ordinary_queries_raise_no_floating_point_flag,
     a_query_that_is_not_finite_gives_nan, a_query_outside_can_give_nan,
     a_clamped_network_is_flat_along_the_clipped_axis, the_most_inputs_fit_the_scratch_space)
