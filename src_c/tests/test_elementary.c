/* The vector exp, log and roots, held to the bounds in vector/elementary.h and platform.h. */
#include <stdio.h>

#include "support/harness.h"
#include "support/probe.h"

#define EXP_ULPS 1.5
#define LOG_ULPS 3.0
#define ROOT_ULPS 2.0

/* For each range. Define it larger to search for the worst case. */
#ifndef N_PANELS
#define N_PANELS 1000
#endif

static const cgrn_kernel no_kernel;

static double exp_negative(double s) { return probe(EXP_NEGATIVE, no_kernel, s); }
static double half_log(double x) { return probe(HALF_LOG, no_kernel, x); }

static long double true_value(probed function, double x) {
    switch (function) {
    case EXP_NEGATIVE: return expl(-x);
    case HALF_LOG: return logl(x) / 2;
    case EXP: return expl(x);
    case OVER_ROOT:
    case ROOT: return sqrtl(x);
    default: return 1 / sqrtl(x);
    }
}

static double error_in_ulps(probed function, double x, double y) {
    const long double truth = true_value(function, x);
    if (truth == 0) return y == 0 ? 0 : INFINITY;
    const long double ulp = ldexpl(DBL_EPSILON, ilogbl(truth));
    /* Where long double is only double, the reference may itself be an ulp out. */
    return (double)(fabsl(y - truth) / ulp) - (LDBL_MANT_DIG == DBL_MANT_DIG);
}

/* The worst error over arguments whose logarithms are uniform between those of low and high. */
static double sweep(probed function, double low, double high, double bound) {
    double worst = 0, x[CGRN_PANEL], y[CGRN_PANEL];
    for (size_t panel = 0; panel < N_PANELS; panel++) {
        for (size_t i = 0; i < CGRN_PANEL; i++)
            x[i] = exp(uniform(log(low), log(high)));
        probe_panel(function, no_kernel, x, y);
        for (size_t i = 0; i < CGRN_PANEL; i++) {
            const double error = error_in_ulps(function, x[i], y[i]);
            CHECK(error <= bound, "%g ulp at %a", error, x[i]);
            worst = fmax(worst, error);
        }
    }
    return worst;
}

static void exp_is_within_its_bound(void) {
    const double ranges[][2] = {{1e-320, 1e-3}, {1e-3, 1}, {0.3, 0.4}, {1, 50}, {50, 708.39}};
    double worst = 0;
    for (size_t i = 0; i < COUNT(ranges); i++)
        worst = fmax(worst, sweep(EXP_NEGATIVE, ranges[i][0], ranges[i][1], EXP_ULPS));
    worst = fmax(worst, sweep(EXP, 1e-3, 709.4, EXP_ULPS));
    printf("  exp: at most %.2f ulp\n", worst);
}

static void exp_is_one_at_zero(void) {
    const double zeros[] = {0.0, -0.0, DBL_TRUE_MIN, DBL_MIN};
    for (size_t i = 0; i < COUNT(zeros); i++)
        CHECK(exp_negative(zeros[i]) == 1, "at %a", zeros[i]);
}

static void exp_underflows_to_the_right_subnormal_or_zero(void) {
    for (double s = 708.4; s < 750; s += 0.01) {
        const double y = exp_negative(s);
        CHECK(y == 0 || fabs(y - exp(-s)) <= 2 * DBL_TRUE_MIN, "%a at %g", y, s);
    }
    const double huge[] = {709, 745.2, 1e3, 0x1p31, 0x1p52, 0x1p63, 1e300, DBL_MAX, INFINITY};
    for (size_t i = 0; i < COUNT(huge); i++)
        CHECK(exp_negative(huge[i]) == 0, "at %g", huge[i]);
}

static void exp_keeps_nan_in_its_own_lane(void) {
    for (size_t lane = 0; lane < CGRN_PANEL; lane++) {
        double x[CGRN_PANEL] = {0}, y[CGRN_PANEL];
        x[lane] = lane % 2 ? NAN : -NAN;
        probe_panel(EXP_NEGATIVE, no_kernel, x, y);
        for (size_t i = 0; i < CGRN_PANEL; i++)
            CHECK(i == lane ? isnan(y[i]) : y[i] == 1, "lane %zu, with NaN in %zu", i, lane);
    }
}

static void log_is_within_its_bound(void) {
    const double ranges[][2] = {
        {2.3e-308, 1.7e308}, {0.25, 4}, {0.7, 0.8}, {1.1, 1.5}, {1 - 1e-9, 1 + 1e-9}};
    double worst = 0;
    for (size_t i = 0; i < COUNT(ranges); i++)
        worst = fmax(worst, sweep(HALF_LOG, ranges[i][0], ranges[i][1], LOG_ULPS));
    printf("  log: at most %.2f ulp\n", worst);
}

static void log_is_within_its_bound_where_its_reduction_changes(void) {
    const double edges[] = {1, 2, 0.5, sqrt(2), sqrt(0.5), 2 * DBL_MIN, DBL_MAX};
    for (size_t i = 0; i < COUNT(edges); i++) {
        const double around[] = {nextafter(edges[i], 0), edges[i], nextafter(edges[i], DBL_MAX)};
        for (size_t j = 0; j < COUNT(around); j++)
            CHECK(error_in_ulps(HALF_LOG, around[j], half_log(around[j])) <= LOG_ULPS, "at %a",
                  around[j]);
    }
}

static void log_saturates_outside_the_normal_numbers(void) {
    const double tiny[] = {0, DBL_TRUE_MIN, 1e-315, DBL_MIN / 2, DBL_MIN};
    for (size_t i = 0; i < COUNT(tiny); i++)
        CHECK(-354.6 < half_log(tiny[i]) && half_log(tiny[i]) < -354.1, "at %a", tiny[i]);
    CHECK(fabs(half_log(INFINITY) - 354.9) < 0.01, "%g at infinity", half_log(INFINITY));
}

static void roots_are_within_their_bound(void) {
    for (probed root = ROOT; root <= INVERSE_ROOT; root++) {
        const double worst = sweep(root, 2.3e-308, 1.7e308, ROOT_ULPS);
        printf("  %s: at most %.2f ulp\n", root == ROOT ? "sqrt" : "rsqrt",
               fmax(worst, sweep(root, 1, 4, ROOT_ULPS)));
    }
    const double worst =
        fmax(sweep(OVER_ROOT, 1, 4, ROOT_ULPS), sweep(OVER_ROOT, 1, 1e300, ROOT_ULPS));
    printf("  over_root: at most %.2f ulp\n", worst);
}

static void roots_vanish_where_they_should(void) {
    double zeros[CGRN_PANEL] = {0}, y[CGRN_PANEL];
    probe_panel(ROOT, no_kernel, zeros, y);
    for (size_t i = 0; i < CGRN_PANEL; i++)
        CHECK(y[i] == 0, "%a in lane %zu", y[i], i);
    CHECK(probe(INVERSE_ROOT, no_kernel, INFINITY) == 0, "at infinity");
}

MAIN(exp_is_within_its_bound, exp_is_one_at_zero, exp_underflows_to_the_right_subnormal_or_zero,
     exp_keeps_nan_in_its_own_lane, log_is_within_its_bound,
     log_is_within_its_bound_where_its_reduction_changes, log_saturates_outside_the_normal_numbers,
     roots_are_within_their_bound, roots_vanish_where_they_should)
