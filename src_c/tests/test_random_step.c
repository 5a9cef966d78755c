/* The rules of the random step, through the public header. */
#include "../runtime/cgrn.h"
#include "support/harness.h"

static double bowl(size_t n, const double *x, void *data) {
    (void)data;
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (x[i] - (double)i) * (x[i] - (double)i);
    return sum;
}

/* Returns whatever the test has put in `data`. */
static double dictated(size_t n, const double *x, void *data) {
    for (size_t i = 0; i < n; i++)
        CHECK(isfinite(x[i]), "trial %g", x[i]);
    return *(double *)data;
}

static void the_changes_are_those_of_splitmix64(void) {
    const uint64_t words[] = {0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f};
    double x[3] = {0}, scratch[3], value = 0;
    cgrn_search search = cgrn_start_search(1, 1, 1e-4, 0);
    cgrn_random_step(&search, 1, dictated, &value, 3, NULL, NULL, x, scratch);
    for (size_t i = 0; i < 3; i++)
        CHECK(x[i] == (double)(words[i] >> 11) * 0x1p-52 - 1 + 0x1p-53, "change %a", x[i]);
}

static void the_step_doubles_halves_and_resets(void) {
    struct {
        double value, step;
    } script[] = {{NAN, 0.5}, {INFINITY, 1}, {5, 2},    {4, 4}, {4, 2},
                  {NAN, 1},   {6, 0.5},      {6, 0.25}, {6, 1}, {3, 2}};
    double x = 0, scratch;
    cgrn_search search = cgrn_start_search(NAN, 1, 0.25, 1);
    for (size_t i = 0; i < COUNT(script); i++) {
        const double before = x, step = search.step;
        cgrn_random_step(&search, 1, dictated, &script[i].value, 1, NULL, NULL, &x, &scratch);
        CHECK(search.step == script[i].step, "step %zu is %g", i, search.step);
        CHECK(fabs(scratch - before) <= step, "trial %zu is too far", i);
        CHECK(x == (script[i].step == 2 * step ? scratch : before), "point %zu", i);
    }
}

static void endless_success_overflows_nothing(void) {
    double x = 0, scratch, value = 0;
    cgrn_search search = cgrn_start_search(value, 1, 1e-4, 2);
    while (--value > -2000)
        cgrn_random_step(&search, 1, dictated, &value, 1, NULL, NULL, &x, &scratch);
    CHECK(search.step == DBL_MAX, "step %g", search.step);
}

static void it_finds_the_minimum_within_either_bound(void) {
    const double lower[] = {0.5, -INFINITY, -9}, upper[] = {9, INFINITY, 1.5};
    for (int sides = 0; sides < 4; sides++) {
        const double best[] = {sides & 1 ? 0.5 : 0, 1, sides & 2 ? 1.5 : 2};
        double x[] = {4, 4, -4}, scratch[3];
        cgrn_search search = cgrn_start_search(bowl(3, x, NULL), 1, 1e-6, 3);
        cgrn_random_step(&search, 20000, bowl, NULL, 3, sides & 1 ? lower : NULL,
                         sides & 2 ? upper : NULL, x, scratch);
        CHECK(search.value == bowl(3, x, NULL), "the value is not that of the point");
        for (size_t i = 0; i < 3; i++)
            CHECK(fabs(x[i] - best[i]) < 1e-4, "sides %d: x[%zu] = %g", sides, i, x[i]);
    }
}

static void resuming_changes_no_bit(void) {
    double whole[] = {5, 5, 5}, pieces[] = {5, 5, 5}, scratch[3];
    cgrn_search once = cgrn_start_search(bowl(3, whole, NULL), 1, 1e-2, 4), resumed = once;
    cgrn_random_step(&once, 190, bowl, NULL, 3, NULL, NULL, whole, scratch);
    for (size_t n_steps = 0; n_steps < 20; n_steps++) {
        double fresh[] = {NAN, NAN, NAN};
        cgrn_random_step(&resumed, n_steps, bowl, NULL, 3, NULL, NULL, pieces, fresh);
    }
    CHECK(same_bits(whole, pieces, 3), "the points differ");
    CHECK(once.step == resumed.step && once.random == resumed.random, "the states differ");
}

MAIN(the_changes_are_those_of_splitmix64, the_step_doubles_halves_and_resets,
     endless_success_overflows_nothing, it_finds_the_minimum_within_either_bound,
     resuming_changes_no_bit)
