#include <stdlib.h>

#include "backfit.h"
#include "matrices.h"

/* A step starts again once it has shrunk by this factor. */
#define CGRN_STEP_RANGE 1e-4
/* The first step on M, whose entries are of order 1. */
#define CGRN_METRIC_STEP 0.25
/* A unit that reaches the samples only with its tail would need enormous coefficients. Its squares
 * must add up to this much, in samples of mean weight. Splines have no tail, and no scale. */
#define CGRN_LEAST_REACH 1e-6

typedef struct {
    void (*add_unit)(cgrn_sweep *, double, const double *, const double *);
    cgrn_objective fit_unit;
    void (*map_samples)(cgrn_sweep *);
    double (*trial_loss)(const cgrn_sweep *);
} cgrn_unit_routines;

/* Arrays along the samples are padded to whole panels, with weight 0. Targets, residuals and
 * values are multiplied by the roots of the weights. */
struct cgrn_sweep {
    cgrn_backfit problem;
    const cgrn_unit_routines *routines;
    size_t padded, n_parameters, units_left, metric_steps_left;
    double least_energy, center_step;
    cgrn_search search; /* on M; its value is the loss, and its generator serves the units too */

    double *u, *z;                                 /* the packed samples, before and after M */
    double *root_weights, *values;                 /* [padded] */
    double *targets, *residuals, *trial_residuals; /* [n_outputs][padded] */
    double *map, *parameters, *scratch;            /* [rank][width] */
    double *lower, *upper, *trial_center;          /* [rank] */
    double *trial_coefficients;                    /* [n_outputs] */
    double *pool;                                  /* holds all of them */
};

#define CGRN_TEMPLATE "../fitting/backfit_loops.h"
#include "../vector/each_isa.h"

static void cgrn_copy(double *to, const double *from, size_t count) {
    memcpy(to, from, count * sizeof *to);
}

/* Factors are searched by their logarithms, which keeps them positive. */
static void cgrn_set_map(cgrn_sweep *sweep, const double *parameters) {
    const cgrn_backfit *problem = &sweep->problem;
    if (problem->metric == CGRN_FULL) {
        cgrn_copy(sweep->map, parameters, sweep->n_parameters);
        return;
    }
    for (size_t axis = 0; axis < problem->rank; axis++)
        sweep->map[axis * problem->width + axis] = exp(parameters[axis % sweep->n_parameters]);
}

/* A cgrn_objective: the loss with these parameters of M. It leaves the trial_residuals. */
static double cgrn_metric_loss(size_t n_parameters, const double *parameters, void *data) {
    (void)n_parameters;
    cgrn_sweep *sweep = data;
    const cgrn_backfit *problem = &sweep->problem;
    const size_t rank = problem->rank, q = problem->n_outputs;
    cgrn_set_map(sweep, parameters);
    sweep->routines->map_samples(sweep);
    cgrn_copy(sweep->trial_residuals, sweep->targets, q * sweep->padded);
    for (size_t unit = 0; unit < problem->n_units; unit++) {
        for (size_t axis = 0; axis < rank; axis++) {
            double sum = 0;
            for (size_t j = 0; j < rank; j++)
                sum += sweep->map[axis * problem->width + j] * problem->centers[unit * rank + j];
            sweep->trial_center[axis] = sum;
        }
        sweep->routines->add_unit(sweep, -1, sweep->trial_center, problem->coefficients + unit * q);
    }
    return sweep->routines->trial_loss(sweep);
}

static void cgrn_keep_trial_residuals(cgrn_sweep *sweep) {
    cgrn_copy(sweep->residuals, sweep->trial_residuals, sweep->problem.n_outputs * sweep->padded);
}

static void cgrn_refit_unit(cgrn_sweep *sweep, size_t unit) {
    const cgrn_backfit *problem = &sweep->problem;
    const cgrn_unit_routines *routines = sweep->routines;
    const size_t rank = problem->rank, q = problem->n_outputs;
    double *center = problem->centers + unit * rank, *moved = sweep->trial_center;
    double *coefficients = problem->coefficients + unit * q;

    cgrn_copy(sweep->trial_residuals, sweep->residuals, q * sweep->padded);
    routines->add_unit(sweep, 1, center, coefficients);
    cgrn_copy(moved, center, rank);
    cgrn_search search =
        cgrn_start_search(routines->fit_unit(rank, moved, sweep), sweep->center_step,
                          sweep->center_step * CGRN_STEP_RANGE, sweep->search.random);
    cgrn_random_step(&search, problem->n_steps, routines->fit_unit, sweep, rank, sweep->lower,
                     sweep->upper, moved, sweep->scratch);
    sweep->search.random = search.random;
    if (isnan(routines->fit_unit(rank, moved, sweep))) return;

    /* The search saw only a difference of losses, which can round the wrong way. */
    routines->add_unit(sweep, -1, moved, sweep->trial_coefficients);
    const double loss = routines->trial_loss(sweep);
    if (!(loss < sweep->search.value)) return;
    sweep->search.value = loss;
    cgrn_keep_trial_residuals(sweep);
    cgrn_copy(center, moved, rank);
    cgrn_copy(coefficients, sweep->trial_coefficients, q);
}

/* Gives each array zeros of its own, from the start of a cache line. Returns 0 on failure. */
static int cgrn_allocate_arrays(cgrn_sweep *sweep) {
    enum { line = 64 / sizeof(double) };
    const size_t n = sweep->padded, q = sweep->problem.n_outputs;
    const size_t rank = sweep->problem.rank, width = sweep->problem.width;
    const struct {
        double **address;
        size_t size;
    } arrays[] = {
        {&sweep->u, n * width},
        {&sweep->z, n * rank},
        {&sweep->root_weights, n},
        {&sweep->values, n},
        {&sweep->targets, q * n},
        {&sweep->residuals, q * n},
        {&sweep->trial_residuals, q * n},
        {&sweep->trial_coefficients, q},
        {&sweep->map, rank * width},
        {&sweep->parameters, rank * width},
        {&sweep->scratch, rank * width},
        {&sweep->trial_center, rank},
        {&sweep->lower, rank},
        {&sweep->upper, rank},
    };
    const size_t count = sizeof arrays / sizeof *arrays;
    size_t total = line;
    for (size_t i = 0; i < count; i++)
        total += arrays[i].size + line;
    double *next = sweep->pool = calloc(total, sizeof *next);
    for (size_t i = 0; next && i < count; i++) {
        *arrays[i].address = next + (line - (uintptr_t)next / sizeof *next % line) % line;
        next = *arrays[i].address + arrays[i].size;
    }
    return sweep->pool != NULL;
}

static void cgrn_weigh_targets(cgrn_sweep *sweep) {
    const cgrn_backfit *problem = &sweep->problem;
    const size_t n = problem->n_samples, q = problem->n_outputs;
    double total = 0;
    for (size_t i = 0; i < n; i++) {
        const double weight = problem->weights ? problem->weights[i] : 1;
        total += weight;
        sweep->root_weights[i] = sqrt(weight);
        for (size_t k = 0; k < q; k++)
            sweep->targets[k * sweep->padded + i] = sqrt(weight) * problem->targets[i * q + k];
    }
    const int is_spline = problem->kernel.family <= CGRN_LOG_POWER;
    sweep->least_energy = is_spline ? 0 : CGRN_LEAST_REACH * total / (double)n;
}

/* Centres stay in the box of the samples, doubled in width: those of a kernel that grows would
 * run off to imitate a polynomial. Their first step is a quarter of the samples' mean width. */
static void cgrn_confine_centers(cgrn_sweep *sweep) {
    const cgrn_backfit *problem = &sweep->problem;
    for (size_t axis = 0; axis < problem->rank; axis++) {
        double least = INFINITY, most = -INFINITY;
        for (size_t i = 0; i < problem->n_samples; i++) {
            const double u = problem->samples[i * problem->width + axis];
            if (u < least) least = u;
            if (u > most) most = u;
        }
        sweep->lower[axis] = least - (most - least) / 2;
        sweep->upper[axis] = most + (most - least) / 2;
        sweep->center_step += (most - least) / (4 * (double)problem->rank);
    }
}

cgrn_sweep *cgrn_start_sweep(const cgrn_backfit *problem) {
    static const cgrn_unit_routines *const routines[] = CGRN_FOR_EACH_ISA(units);
    const size_t rank = problem->rank, width = problem->width;
    const size_t n_parameters[] = {
        [CGRN_FIXED] = 1, [CGRN_SCALAR] = 1, [CGRN_DIAGONAL] = rank, [CGRN_FULL] = rank * width};
    cgrn_sweep *sweep = malloc(sizeof *sweep);
    if (!sweep) return NULL;
    *sweep = (cgrn_sweep){
        .problem = *problem,
        .routines = routines[cgrn_isa()],
        .padded = CGRN_ROUND_UP(problem->n_samples, CGRN_PANEL),
        .n_parameters = n_parameters[problem->metric],
        .units_left = problem->move_centers ? problem->n_units : 0,
        .metric_steps_left = problem->metric == CGRN_FIXED ? 0 : problem->n_steps,
    };
    if (!cgrn_allocate_arrays(sweep)) {
        free(sweep);
        return NULL;
    }
    cgrn_pack(problem->n_samples, width, problem->samples, sweep->u);
    cgrn_weigh_targets(sweep);
    cgrn_confine_centers(sweep);
    for (size_t axis = 0; problem->metric == CGRN_FULL && axis < rank; axis++)
        sweep->parameters[axis * width + axis] = 1;
    sweep->search =
        cgrn_start_search(cgrn_metric_loss(sweep->n_parameters, sweep->parameters, sweep),
                          CGRN_METRIC_STEP, CGRN_METRIC_STEP * CGRN_STEP_RANGE, problem->seed);
    cgrn_keep_trial_residuals(sweep);
    return sweep;
}

int cgrn_advance_sweep(cgrn_sweep *sweep) {
    if (sweep->units_left) {
        cgrn_refit_unit(sweep, sweep->problem.n_units - sweep->units_left--);
        return 1;
    }
    if (!sweep->metric_steps_left) return 0;
    sweep->metric_steps_left--;
    cgrn_random_step(&sweep->search, 1, cgrn_metric_loss, sweep, sweep->n_parameters, NULL, NULL,
                     sweep->parameters, sweep->scratch);
    return 1;
}

double cgrn_finish_sweep(cgrn_sweep *sweep, double *map) {
    const double loss = sweep->search.value;
    cgrn_set_map(sweep, sweep->parameters);
    cgrn_copy(map, sweep->map, sweep->problem.rank * sweep->problem.width);
    free(sweep->pool);
    free(sweep);
    return loss;
}
