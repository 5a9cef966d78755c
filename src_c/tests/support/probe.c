#include "probe.h"

#define CGRN_TEMPLATE "../tests/support/probe_tiles.h"
#include "../../vector/each_isa.h"

void probe_panel(probed function, cgrn_kernel kernel, const double *x, double *y) {
    static void (*const probes[])(probed, cgrn_kernel, const double *, double *) =
        CGRN_FOR_EACH_ISA(probe);
    probes[cgrn_isa()](function, kernel, x, y);
}

double probe(probed function, cgrn_kernel kernel, double x) {
    double in[CGRN_PANEL], out[CGRN_PANEL];
    for (size_t i = 0; i < CGRN_PANEL; i++)
        in[i] = x;
    probe_panel(function, kernel, in, out);
    return out[0];
}
