/* The inlined tile functions, made callable on arrays with the instruction set in use. */
#ifndef TESTS_PROBE_H
#define TESTS_PROBE_H

#include "../../runtime/network.h"

typedef enum {
    EXP_NEGATIVE,
    HALF_LOG,
    ROOT,
    INVERSE_ROOT,
    OVER_ROOT,
    EXP,
    VALUE,
    SLOPE,
    CURVATURE
} probed;

/* y = the function at x, both CGRN_PANEL long. The kernel's functions take x = r^2. */
void probe_panel(probed function, cgrn_kernel kernel, const double *x, double *y);

double probe(probed function, cgrn_kernel kernel, double x);

#endif
