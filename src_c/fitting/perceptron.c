#include "perceptron.h"

/* For inputs of about unit scale. */
#define CGRN_FIRST_STEP 1.0
#define CGRN_LEAST_STEP 1e-4
#define CGRN_STEPS_A_VISIT 50
#define CGRN_STARTS 10

static double cgrn_dot(size_t n, const double *a, const double *b) {
    double sums[4] = {0, 0, 0, 0};
    size_t i = 0;
    for (; i + 4 <= n; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < n; i++)
        sums[0] += a[i] * b[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* Leaves the unit's weighted values in the scratch, and returns their sum of squares; or 0 if they
 * are so slight that only a huge coefficient could use them. */
static double cgrn_respond(const cgrn_perceptron *model, const double *unit) {
    const size_t n = model->samples.count;
    double *values = model->scratch;
    cgrn_kernel_rows(model->kernel, &model->samples, 1, unit, values);
    for (size_t i = 0; i < n; i++)
        values[i] *= model->roots[i];
    if (model->has_constant) {
        const double mean =
            cgrn_dot(n, values, model->roots) / cgrn_dot(n, model->roots, model->roots);
        for (size_t i = 0; i < n; i++)
            values[i] -= mean * model->roots[i];
    }
    const double squares = cgrn_dot(n, values, values);
    return squares > 1e-6 * (double)n ? squares : 0;
}

/* Minus what the unit takes off the sum of squares, with its best coefficients. */
static double cgrn_unit_loss(size_t n_parameters, const double *unit, void *data) {
    (void)n_parameters;
    const cgrn_perceptron *model = data;
    const size_t n = model->samples.count;
    const double squares = cgrn_respond(model, unit);
    double gain = 0;
    for (size_t k = 0; squares > 0 && k < model->n_outputs; k++) {
        const double moment = cgrn_dot(n, model->scratch, model->residuals + k * n);
        gain += moment * moment / squares;
    }
    return -gain;
}

static double cgrn_move_unit(cgrn_perceptron *model, double *unit) {
    const size_t size = model->samples.rank - 1;
    cgrn_search search = cgrn_start_search(cgrn_unit_loss(size, unit, model), CGRN_FIRST_STEP,
                                           CGRN_LEAST_STEP, model->random);
    cgrn_random_step(&search, CGRN_STEPS_A_VISIT, cgrn_unit_loss, model, size, NULL, NULL, unit,
                     model->scratch + model->samples.count);
    model->random = search.random;
    return search.value;
}

/* Gives the unit its best coefficients, or with `remove` none, and updates the residuals. */
static void cgrn_set_coefficients(cgrn_perceptron *model, size_t unit, int remove) {
    const size_t n = model->samples.count;
    const double squares = cgrn_respond(model, model->units + unit * (model->samples.rank - 1));
    for (size_t k = 0; squares > 0 && k < model->n_outputs; k++) {
        double *c = model->coefficients + unit * model->n_outputs + k,
               *residuals = model->residuals + k * n;
        const double change = remove ? -*c : cgrn_dot(n, model->scratch, residuals) / squares;
        for (size_t i = 0; i < n; i++)
            residuals[i] -= change * model->scratch[i];
        *c += change;
    }
}

static double cgrn_accept_anything(size_t n, const double *x, void *data) {
    (void)n, (void)x, (void)data;
    return 0;
}

void cgrn_add_unit(cgrn_perceptron *model, size_t unit) {
    const size_t size = model->samples.rank - 1;
    double *trial = model->scratch + model->samples.count + size, best = INFINITY;
    for (int start = 0; start < CGRN_STARTS; start++) {
        /* One accepted step from 0 draws each parameter uniformly from (-1, 1). */
        cgrn_search draw = cgrn_start_search(1, 1, 1, model->random);
        memset(trial, 0, size * sizeof *trial);
        cgrn_random_step(&draw, 1, cgrn_accept_anything, NULL, size, NULL, NULL, trial,
                         trial - size);
        model->random = draw.random;
        const double loss = cgrn_move_unit(model, trial);
        if (loss < best) memcpy(model->units + unit * size, trial, size * sizeof *trial);
        best = CGRN_MIN(loss, best);
    }
    cgrn_set_coefficients(model, unit, 0);
}

int cgrn_backfit_units(cgrn_perceptron *model, size_t n_units) {
    const size_t size = model->samples.count * model->n_outputs;
    const double before = cgrn_dot(size, model->residuals, model->residuals);
    for (size_t unit = 0; unit < n_units; unit++) {
        cgrn_set_coefficients(model, unit, 1);
        cgrn_move_unit(model, model->units + unit * (model->samples.rank - 1));
        cgrn_set_coefficients(model, unit, 0);
    }
    return cgrn_dot(size, model->residuals, model->residuals) < (1 - 1e-4) * before;
}
