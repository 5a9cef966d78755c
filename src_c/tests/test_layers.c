/* Layers and the transforms around them, against long double arithmetic along a line. */
#include <fenv.h>

#include "support/harness.h"
#include "support/reference.h"

/* Widths, ranks and outputs on either side of a register, a block and a group; then the limits. */
static const recipe shapes[] = {
    {.inputs = 1, .outputs = 1, .widths = {1}},
    {.inputs = 6, .outputs = 1, .widths = {16, 16}},
    {.inputs = 3, .outputs = 3, .widths = {7, 9, 12}, .outside = CGRN_CLAMP},
    {.inputs = 2, .outputs = 35, .widths = {17, 25}},
    {.inputs = 5, .outputs = 4, .widths = {33, 5}, .rank = 2},
    {.inputs = 35, .outputs = 2, .widths = {49, 24}},
    {.inputs = 2, .outputs = 1, .widths = {1, 17, 1, 1, 1, 1, 1, 1}},
    {.inputs = 2, .outputs = 1, .widths = {512}},
    {.inputs = CGRN_MAX_INPUTS, .outputs = 1, .widths = {3, 2}, .rank = 2},
};

static void for_each_model(void (*check)(const model *)) {
    for (size_t i = 0; i < 4 * COUNT(shapes); i++) {
        recipe r = shapes[i / 4];
        r.terms = 1, r.kernel = (cgrn_kernel){i % 2, 0, CGRN_LAYERS}, r.has_logs = i / 2 % 2;
        model m = make_model(r);
        check(&m);
        free_model(&m);
    }
}

#define CHECK_MODEL(condition, m, what)                                                            \
    CHECK(condition, "%s: family %zu, %zu inputs, first layer %zu, logs %d", what,                 \
          (m)->recipe.kernel.family, (m)->recipe.inputs, (m)->recipe.widths[0],                    \
          (m)->recipe.has_logs)

/* Here an exact_jet is a value with its first and second derivatives along the line. */
static exact_jet compose(exact f, exact slope, exact curvature, exact_jet a) {
    return (exact_jet){f, slope * a.slope, slope * a.curvature + curvature * a.slope * a.slope};
}

static exact_jet combine(exact constant, size_t count, const double *weights, size_t step,
                         const exact_jet *a) {
    exact_jet sum = {constant, 0, 0};
    for (size_t i = 0; i < count; i++, weights += step) {
        sum.value += *weights * a[i].value, sum.slope += *weights * a[i].slope;
        sum.curvature += *weights * a[i].curvature;
    }
    return sum;
}

static exact_jet unit(size_t family, exact_jet s) {
    const exact root = sqrtl(1 + s.value * s.value), sigmoid = s.value / root;
    if (family) return compose(root, sigmoid, 1 / powl(root, 3), s);
    return compose(sigmoid, 1 / powl(root, 3), -3 * s.value / powl(root, 5), s);
}

static exact_jet along_line(const model *m, size_t k, const double *x, const double *direction) {
    static exact_jet h[CGRN_MAX_INPUTS], next[CGRN_MAX_INPUTS];
    const recipe *r = &m->recipe;
    const model_part *term = m->terms;
    for (size_t j = 0; j < r->inputs; j++) {
        next[j] = (exact_jet){x[j], direction[j], 0};
        if (is_logged(r, j))
            next[j] = compose(logl(x[j]), 1.0L / x[j], -1.0L / x[j] / x[j], next[j]);
        next[j].value -= term->origin[j];
    }
    size_t n = r->rank ? r->rank : r->inputs;
    for (size_t a = 0; a < n; a++)
        h[a] = r->rank ? combine(0, r->inputs, term->matrix + a * r->inputs, 1, next)
                       : combine(0, 1, term->matrix + a, 1, next + a);
    const double *row = term->centers;
    for (size_t l = 0; l < MAX_DEPTH && r->widths[l]; n = r->widths[l++]) {
        for (size_t i = 0; i < r->widths[l]; i++, row += n + 1)
            next[i] = unit(r->kernel.family, combine(-row[n], n, row, 1, h));
        memcpy(h, next, r->widths[l] * sizeof *h);
    }
    const exact_jet sum =
        combine(m->polynomial.coefficients[k], n, term->coefficients + k, r->outputs, h);
    return is_logged(r, k) ? compose(expl(sum.value), expl(sum.value), expl(sum.value), sum) : sum;
}

static void check_against_reference(const model *m) {
    const size_t d = m->recipe.inputs, q = m->recipe.outputs;
    double *x = random_array(d, 0.25, 1), *v = random_array(d, -1, 1);
    double *y = nan_array(q), *jacobian = nan_array(q * d), *hessian = nan_array(q * d * d);
    cgrn_eval_hessian(m->network, x, y, jacobian, hessian);
    for (size_t k = 0; k < q; k++) {
        double slope = 0, curvature = 0;
        for (size_t i = 0; i < d; i++) {
            slope += jacobian[k * d + i] * v[i];
            for (size_t j = 0; j < d; j++)
                curvature += v[i] * hessian[(k * d + i) * d + j] * v[j];
        }
        const exact_jet truth = along_line(m, k, x, v);
        CHECK_MODEL(is_within(1e-14L, y[k], truth.value), m, "value");
        CHECK_MODEL(is_within(1e-13L, slope, truth.slope), m, "Jacobian");
        CHECK_MODEL(is_within(1e-12L, curvature, truth.curvature), m, "Hessian");
    }
    free(x), free(v), free(y), free(jacobian), free(hessian);
}

static void layers_match_the_reference(void) { for_each_model(check_against_reference); }

static void check_entry_points(const model *m) {
    const size_t n = 39, d = m->recipe.inputs, q = m->recipe.outputs, bad = 33;
    double *x = random_array(n * d, 0.25, 1), *batch = nan_array(n * q);
    double *y = nan_array(q), *jacobian = nan_array(q * d);
    x[bad * d] = m->recipe.has_logs && m->recipe.outside != CGRN_CLAMP ? 0 : INFINITY;
    feclearexcept(FE_ALL_EXCEPT);
    cgrn_eval_batch(m->network, n, x, batch);
    for (size_t i = 0; i < n; i++) {
        cgrn_eval(m->network, x + i * d, y);
        CHECK_MODEL(same_bits(y, batch + i * q, q), m, "one point against a batch");
        cgrn_eval_jacobian(m->network, x + i * d, y, jacobian);
        CHECK_MODEL(same_bits(y, batch + i * q, q), m, "the value beside a Jacobian");
        CHECK_MODEL(!isnan(y[q - 1]) == (i != bad) && !isnan(jacobian[q * d - 1]) == (i != bad), m,
                    "NaN");
    }
    CHECK_MODEL(!fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW), m, "a flag");
    free(x), free(batch), free(y), free(jacobian);
}

static void every_entry_point_gives_the_same_bits_and_raises_no_flag(void) {
    for_each_model(check_entry_points);
}

MAIN(layers_match_the_reference, every_entry_point_gives_the_same_bits_and_raises_no_flag)
