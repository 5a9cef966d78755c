/* The vector loops of backfitting. Included once per instruction set.
 *
 * The samples are packed where evaluation packs centres, so one unit is one query. */
#include "../runtime/panels.h"

/* Stores the weighted values of a unit at the samples, and returns the sum of their squares. */
CGRN_INLINE double ISA(unit_values)(const cgrn_sweep *sweep, const double *center) {
    const size_t n = sweep->padded, rank = sweep->problem.rank;
    const cgrn_kernel kernel = sweep->problem.kernel;
    const double *z = sweep->z, *root_weights = sweep->root_weights;
    double *values = sweep->values;
    tile energy = v_set(0);
#define CGRN_STEP(family)                                                                          \
    for (size_t i = 0; i < n; i += CGRN_TILE) {                                                    \
        jet unit = ISA(radial)(CGRN_FOR_SUM, family, kernel.order, rank, center,                   \
                               CGRN_CENTER(z, rank, i));                                           \
        tile g = v_mul(v_load(root_weights + i), unit.value);                                      \
        v_store(values + i, g);                                                                    \
        energy = v_fma(g, g, energy);                                                              \
    }
    CGRN_WITH_FAMILY(kernel.family, CGRN_STEP)
#undef CGRN_STEP
    return v_total(energy);
}

/* trial_residuals += sign times the unit */
CGRN_ROUTINE void ISA(add_unit)(cgrn_sweep *sweep, double sign, const double *center,
                                const double *coefficients) {
    const size_t n = sweep->padded;
    const double *values = sweep->values;
    ISA(unit_values)(sweep, center);
    for (size_t k = 0; k < sweep->problem.n_outputs; k++) {
        const tile factor = v_set(sign * coefficients[k]);
        double *residuals = sweep->trial_residuals + k * n;
        for (size_t i = 0; i < n; i += CGRN_TILE)
            v_store(residuals + i, v_fma(factor, v_load(values + i), v_load(residuals + i)));
    }
}

/* A cgrn_objective: the change in the loss when a unit here is fitted to trial_residuals. Its
 * least-squares coefficients are left in trial_coefficients. */
CGRN_ROUTINE double ISA(fit_unit)(size_t rank, const double *center, void *data) {
    (void)rank;
    cgrn_sweep *sweep = data;
    const size_t n = sweep->padded;
    const double energy = ISA(unit_values)(sweep, center);
    if (!(energy > sweep->least_energy)) return NAN;
    double change = 0;
    for (size_t k = 0; k < sweep->problem.n_outputs; k++) {
        const double overlap = ISA(dot)(n, sweep->values, sweep->trial_residuals + k * n);
        sweep->trial_coefficients[k] = overlap / energy;
        change -= overlap * sweep->trial_coefficients[k];
    }
    return change;
}

/* z = M u */
CGRN_ROUTINE void ISA(map_samples)(cgrn_sweep *sweep) {
    const size_t width = sweep->problem.width, rank = sweep->problem.rank;
    for (size_t i = 0; i < sweep->padded; i += CGRN_TILE)
        for (size_t axis = 0; axis < rank; axis++) {
            const double *row = sweep->map + axis * width, *u = CGRN_CENTER(sweep->u, width, i);
            tile sum = v_set(0);
            for (size_t j = 0; j < width; j++)
                if (row[j] != 0) sum = v_fma(v_set(row[j]), v_load(u + j * CGRN_PANEL), sum);
            v_store(CGRN_CENTER(sweep->z, rank, i) + axis * CGRN_PANEL, sum);
        }
}

CGRN_ROUTINE double ISA(trial_loss)(const cgrn_sweep *sweep) {
    const size_t size = sweep->problem.n_outputs * sweep->padded;
    return ISA(dot)(size, sweep->trial_residuals, sweep->trial_residuals);
}

static const cgrn_unit_routines ISA(units) = {ISA(add_unit), ISA(fit_unit), ISA(map_samples),
                                              ISA(trial_loss)};
