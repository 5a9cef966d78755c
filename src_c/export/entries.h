/* The evaluator, compiled for the one network cgrn_model. Included once per instruction set. */
#include "../runtime/evaluator.h"

CGRN_APART void ISA(model_point)(const real *x, real *y) {
    real room[CGRN_VALUE_ROOM], z[CGRN_INPUTS_ROOM];
    ISA(evaluate_point)(&cgrn_model, x, room, z, y);
}

CGRN_ROUTINE void ISA(model_batch)(size_t n, const real *x, real *y) {
    /* On a processor with no vectors, blocks would only cost code and stack. */
    if (CGRN_HAS_VECTORS && cgrn_gains_by_blocks(&cgrn_model)) {
        ISA(evaluate_batch)(&cgrn_model, n, x, y);
        return;
    }
    for (size_t i = 0; i < n; i++)
        ISA(model_point)(x + i * cgrn_model.layout.n_inputs, y + i * cgrn_model.layout.n_outputs);
}

CGRN_ROUTINE void ISA(model_jacobian)(const real *x, real *y, real *jacobian) {
    real room[CGRN_DERIVATIVES_ROOM], z[CGRN_INPUTS_ROOM];
    ISA(evaluate_derivatives)(&cgrn_model, x, room, z, y, jacobian, NULL);
}

CGRN_ROUTINE void ISA(model_hessian)(const real *x, real *y, real *jacobian, real *hessian) {
    real room[CGRN_DERIVATIVES_ROOM], z[CGRN_INPUTS_ROOM];
    ISA(evaluate_derivatives)(&cgrn_model, x, room, z, y, jacobian, hessian);
}
