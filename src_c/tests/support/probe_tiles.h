/* The body of probe_panel. Included once per instruction set. */
#include "../../runtime/kernels.h"

CGRN_INLINE tile ISA(probe_tile)(probed function, cgrn_kernel kernel, tile x) {
    if (function == EXP_NEGATIVE) return v_exp_negative(x);
    if (function == HALF_LOG) return v_half_log(x);
    if (function == ROOT) return v_times(-1, ISA(negative_root)(x, 1));
    if (function == INVERSE_ROOT) return v_rsqrt(x);
    const jet g = ISA(kernel)((cgrn_family)kernel.family, kernel.order, 1, x);
    return function == VALUE ? g.value : function == SLOPE ? g.slope : g.curvature;
}

CGRN_ROUTINE void ISA(probe)(probed function, cgrn_kernel kernel, const double *x, double *y) {
    if (function == OVER_ROOT || function == EXP) {
        for (size_t i = 0; i < CGRN_PANEL; i += CGRN_LANES) {
            const reg a = ISA(load)(x + i);
            ISA(store)(y + i, function == EXP ? ISA(exp)(a) : ISA(over_root)(a, a));
        }
        return;
    }
    for (size_t i = 0; i < CGRN_PANEL; i += CGRN_TILE)
        v_store(y + i, ISA(probe_tile)(function, kernel, v_load(x + i)));
}
