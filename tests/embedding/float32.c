/* Reads points from standard input, and writes what a float32 export says, all as raw floats. */
#include <stdio.h>

#include "model.h"

enum { D = MODEL_N_INPUTS, Q = MODEL_N_OUTPUTS, MOST = 100 };

int main(void) {
    static float x[MOST][D], batch[MOST][Q], y[Q], jacobian[Q * D], hessian[Q * D * D];
    const size_t n = fread(x, sizeof *x, MOST, stdin);
    model_eval_batch(n, (const float *)x, (float *)batch);
    for (size_t i = 0; i < n; i++) {
        fwrite(batch[i], sizeof y, 1, stdout);
        model_eval(x[i], y), fwrite(y, sizeof y, 1, stdout);
        model_eval_jacobian(x[i], y, jacobian), fwrite(jacobian, sizeof jacobian, 1, stdout);
        model_eval_hessian(x[i], y, jacobian, hessian), fwrite(hessian, sizeof hessian, 1, stdout);
    }
    return model_self_test();
}
