/* Placing and refitting the units of a perceptron. */
#include "../fitting/perceptron.h"
#include "support/harness.h"
#include "support/reference.h"

enum { N = 45, D = 2, Q = 2, UNITS = 2 };

typedef struct {
    double rows[N][D + 2], targets[Q][N];
    cgrn_perceptron perceptron;
} problem;

static exact response(const problem *p, const double *unit, size_t i) {
    const exact s = (exact)unit[0] * p->rows[i][0] + (exact)unit[1] * p->rows[i][1] - unit[2];
    return exact_activation(p->perceptron.kernel.family, s).value;
}

/* Takes off the weighted mean, if there is a constant, and multiplies by the roots. */
static void weigh(const cgrn_perceptron *perceptron, exact *values) {
    exact sum = 0, total = 0;
    for (size_t i = 0; i < N; i++) {
        const exact weight = (exact)perceptron->roots[i] * perceptron->roots[i];
        sum += weight * values[i], total += weight;
    }
    for (size_t i = 0; i < N; i++)
        values[i] =
            perceptron->roots[i] * (values[i] - (perceptron->has_constant ? sum / total : 0));
}

/* Each output is a multiple of one unit. */
static void set_targets(problem *p) {
    exact values[N];
    for (size_t i = 0; i < N; i++)
        values[i] = response(p, (double[]){1.5, -1, 0.25}, i);
    weigh(&p->perceptron, values);
    for (size_t k = 0; k < Q; k++)
        for (size_t i = 0; i < N; i++)
            p->perceptron.residuals[k * N + i] = p->targets[k][i] =
                (double)values[i] * (k ? -2 : 1);
}

/* Checks the residuals against the units and coefficients, and returns their sum of squares. */
static exact checked_error(const problem *p, size_t n_units) {
    const cgrn_perceptron *perceptron = &p->perceptron;
    exact error = 0;
    for (size_t k = 0; k < Q; k++) {
        exact fitted[N] = {0};
        for (size_t unit = 0; unit < n_units; unit++)
            for (size_t i = 0; i < N; i++)
                fitted[i] += perceptron->coefficients[unit * Q + k] *
                             response(p, perceptron->units + unit * (D + 1), i);
        weigh(perceptron, fitted);
        for (size_t i = 0; i < N; i++) {
            const exact residual = p->targets[k][i] - fitted[i];
            CHECK(is_within(1e-12L, perceptron->residuals[k * N + i], residual),
                  "activation %zu: residual %zu", perceptron->kernel.family, i);
            error += residual * residual;
        }
    }
    return error;
}

static void check_fit(problem *p) {
    const size_t family = p->perceptron.kernel.family;
    const exact total = checked_error(p, 0);
    exact error = total;
    for (size_t n_units = 1; n_units <= UNITS; n_units++) {
        cgrn_add_unit(&p->perceptron, n_units - 1);
        const exact added = checked_error(p, n_units);
        CHECK(added < error, "activation %zu: unit %zu gained nothing", family, n_units);
        error = added;
        for (int sweep = 0; sweep < 3; sweep++) {
            const int has_gained = cgrn_backfit_units(&p->perceptron, n_units);
            const exact refitted = checked_error(p, n_units);
            CHECK(refitted <= error + 1e-14L * total, "activation %zu: the error rose", family);
            CHECK(has_gained == (refitted < (1 - 1e-4L) * error), "activation %zu: the gain",
                  family);
            error = refitted;
        }
    }
    CHECK(error < 0.01L * total, "activation %zu leaves %Lg", family, error / total);
}

static void check_activation(size_t family, int has_constant) {
    problem p;
    for (size_t i = 0; i < N; i++) {
        const double first = uniform(-1, 1), second = uniform(-1, 1);
        memcpy(p.rows[i], (double[]){first, second, -1, 0}, sizeof p.rows[i]);
    }
    double *panels = nan_array(cgrn_packed_size(N, D + 2)), *roots = random_array(N, 0.5, 1.5);
    cgrn_pack(N, D + 2, (const double *)p.rows, panels);
    p.perceptron = (cgrn_perceptron){.kernel = {family, 0, CGRN_UNITS},
                                     .samples = {N, D + 2, panels},
                                     .n_outputs = Q,
                                     .roots = roots,
                                     .has_constant = has_constant,
                                     .residuals = nan_array(Q * N),
                                     .units = nan_array(UNITS * (D + 1)),
                                     .coefficients = random_array(UNITS * Q, 0, 0),
                                     .scratch = nan_array(N + 2 * (D + 1))};
    set_targets(&p);
    check_fit(&p);
    free(panels), free(roots), free(p.perceptron.residuals), free(p.perceptron.units);
    free(p.perceptron.coefficients), free(p.perceptron.scratch);
}

static void the_error_falls_and_the_residuals_stay_true(void) {
    for (size_t family = 0; family < CGRN_N_ACTIVATIONS; family++) {
        check_activation(family, 0);
        check_activation(family, 1);
    }
}

MAIN(the_error_falls_and_the_residuals_stay_true)
