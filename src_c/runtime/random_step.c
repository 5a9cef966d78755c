/* The random step algorithm of Caprile and Girosi (1990). */
#include <float.h>

#include "cgrn.h"
#include "../vector/platform.h"

/* SplitMix64, of Steele, Lea and Flood (2014). */
static uint64_t cgrn_random_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Uniform on (-1, 1), and exactly symmetric: nothing here rounds. */
static double cgrn_random_change(uint64_t *state) {
    const int64_t odd = (int64_t)(cgrn_random_bits(state) >> 10 | 1);
    return (double)(odd - (INT64_C(1) << 53)) * 0x1p-53;
}

static double cgrn_clip(double value, double lower, double upper) {
    value = value < lower ? lower : value;
    return CGRN_MIN(value, upper);
}

cgrn_search cgrn_start_search(double value, double step, double min_step, uint64_t seed) {
    return (cgrn_search){value, step, step, min_step, seed, NULL};
}

void cgrn_random_step(cgrn_search *search, size_t n_steps, cgrn_objective objective, void *data,
                      size_t n, const double *lower, const double *upper, double *x,
                      double *scratch) {
    cgrn_search state = *search;
    for (size_t taken = 0; taken < n_steps; taken++) {
        for (size_t i = 0; i < n; i++) {
            const double step = state.scales ? state.step * state.scales[i] : state.step;
            /* A statement of its own, or some compilers would fuse it with the sum. */
            const double change = step * cgrn_random_change(&state.random);
            const double moved = cgrn_clip(x[i] + change, -DBL_MAX, DBL_MAX);
            scratch[i] = cgrn_clip(moved, lower ? lower[i] : -DBL_MAX, upper ? upper[i] : DBL_MAX);
        }
        const double value = objective(n, scratch, data);
        if (value < state.value || (isnan(state.value) && !isnan(value))) {
            memcpy(x, scratch, n * sizeof *x);
            state.value = value;
            state.step = CGRN_MIN(2 * state.step, DBL_MAX);
        } else {
            state.step /= 2;
            if (state.step < state.min_step) state.step = state.first_step;
        }
    }
    *search = state;
}
