/* Each kernel's value, slope and curvature against the textbook formula. */
#include "support/harness.h"
#include "support/probe.h"
#include "support/reference.h"

static exact exact_part(probed part, cgrn_kernel kernel, exact r2) {
    const exact_jet g = exact_kernel(kernel, r2);
    return part == VALUE ? g.value : part == SLOPE ? g.slope : g.curvature;
}

/* Right to a few roundings of the result and of r^2: the most that can be asked near a root, or
 * far down an exponential. */
static void check_panel(cgrn_kernel kernel, double low, double high) {
    const exact nudge = 0x1p-24L, flushed = 1e-300L;
    double r2[CGRN_PANEL], y[CGRN_PANEL];
    for (size_t i = 0; i < CGRN_PANEL; i++)
        r2[i] = exp(uniform(log(low), log(high)));
    for (probed part = VALUE; part <= CURVATURE; part++) {
        probe_panel(part, kernel, r2, y);
        for (size_t i = 0; i < CGRN_PANEL; i++) {
            const exact truth = exact_part(part, kernel, r2[i]);
            const exact change = (exact_part(part, kernel, r2[i] * (1 + nudge)) - truth) / nudge;
            CHECK(fabsl(y[i] - truth) <= 6 * DBL_EPSILON * (fabsl(truth) + fabsl(change)) + flushed,
                  "family %zu, order %zu, derivative %d at %a: %.17g, not %.17Lg", kernel.family,
                  kernel.order, (int)(part - VALUE), r2[i], y[i], truth);
        }
    }
}

static void every_family_is_listed(void) {
    unsigned listed = 0;
    for (size_t k = 0; k < N_KERNELS; k++)
        listed |= 1u << kernels[k].family;
    CHECK(listed == (1u << CGRN_N_FAMILIES) - 1, "add the new family to support/reference.c");
}

static void kernels_match_their_formulas(void) {
    for (size_t k = 0; k < N_KERNELS; k++)
        for (int repeat = 0; repeat < 5; repeat++) {
            check_panel(kernels[k], 1e-60, 1e60);
            check_panel(kernels[k], 1e-6, 1e6);
            check_panel(kernels[k], 0.1, 10);
        }
}

static void splines_of_the_highest_order_match_their_formulas(void) {
    check_panel((cgrn_kernel){CGRN_ODD_POWER, CGRN_MAX_DEGREE, CGRN_RADIAL}, 1e-3, 1e3);
    check_panel((cgrn_kernel){CGRN_LOG_POWER, CGRN_MAX_DEGREE, CGRN_RADIAL}, 1e-3, 1e3);
}

static void a_centre_gives_the_limit_or_zero(void) {
    for (size_t k = 0; k < N_KERNELS; k++)
        for (probed part = VALUE; part <= CURVATURE; part++) {
            const exact truth = exact_part(part, kernels[k], 0);
            const double y = probe(part, kernels[k], 0);
            CHECK(fabsl(y - truth) <= DBL_EPSILON * fabsl(truth), "kernel %zu: %g", k, y);
        }
}

static void nothing_overflows_beside_a_centre(void) {
    for (size_t k = 0; k < N_KERNELS; k++)
        for (probed part = VALUE; part <= CURVATURE; part++)
            for (double r2 = 1; r2 > 0; r2 /= 1000)
                CHECK(isfinite(probe(part, kernels[k], r2)), "kernel %zu at %g", k, r2);
}

static void decaying_kernels_vanish_at_any_distance(void) {
    for (size_t k = 0; k < N_KERNELS; k++) {
        if (fabsl(exact_kernel(kernels[k], 1e6).value) > 1) continue;
        for (probed part = VALUE; part <= CURVATURE; part++) {
            CHECK(fabs(probe(part, kernels[k], DBL_MAX)) < 1e-150, "kernel %zu", k);
            CHECK(probe(part, kernels[k], INFINITY) == 0, "kernel %zu", k);
        }
    }
}

static void nan_stays_nan(void) {
    for (size_t k = 0; k < N_KERNELS; k++)
        for (probed part = VALUE; part <= CURVATURE; part++)
            CHECK(isnan(probe(part, kernels[k], NAN)), "kernel %zu", k);
}

MAIN(every_family_is_listed, kernels_match_their_formulas,
     splines_of_the_highest_order_match_their_formulas, a_centre_gives_the_limit_or_zero,
     nothing_overflows_beside_a_centre, decaying_kernels_vanish_at_any_distance, nan_stays_nan)
