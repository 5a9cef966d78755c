/* Loops over the points of x[n][8], through the linked runtime and the exported model. */
#include <cgrn.h>

#include "model.h"

/* Naming it here has the linker keep the loader. */
cgrn_status load(const char *path, cgrn_network **network) { return cgrn_load(path, network); }

void linked(const cgrn_network *network, int n, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        cgrn_eval(network, x + i * MODEL_N_INPUTS, y + i);
}

void linked_jacobian(const cgrn_network *network, int n, const double *x, double *y) {
    double jacobian[MODEL_N_INPUTS];
    for (int i = 0; i < n; i++)
        cgrn_eval_jacobian(network, x + i * MODEL_N_INPUTS, y + i, jacobian);
}

void exported(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        model_eval(x + i * MODEL_N_INPUTS, y + i);
}

void exported_jacobian(int n, const double *x, double *y) {
    double jacobian[MODEL_N_INPUTS];
    for (int i = 0; i < n; i++)
        model_eval_jacobian(x + i * MODEL_N_INPUTS, y + i, jacobian);
}
