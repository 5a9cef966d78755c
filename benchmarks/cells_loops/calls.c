/* Loops over the points of x[n][inputs], through the linked runtime and the exported model. */
#include <cgrn.h>

#include "model.h"

enum { D = MODEL_N_INPUTS, Q = MODEL_N_OUTPUTS };

/* Naming it here has the linker keep the loader. */
cgrn_status load(const char *path, cgrn_network **network) { return cgrn_load(path, network); }

void linked(const cgrn_network *network, int n, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        cgrn_eval(network, x + i * D, y + i * Q);
}

void exported(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        model_eval(x + i * D, y + i * Q);
}

/* Each call waits for the one before. */
void waiting(int n, const double *x, double *y) {
    double point[D], last = 0;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < D; j++)
            point[j] = x[i * D + j] + 0 * last;
        model_eval(point, y + i * Q);
        last = y[i * Q];
    }
}

void linked_jacobian(const cgrn_network *network, int n, const double *x, double *y) {
    double slopes[Q * D];
    for (int i = 0; i < n; i++)
        cgrn_eval_jacobian(network, x + i * D, y + i * Q, slopes);
}

void jacobian(int n, const double *x, double *y) {
    double slopes[Q * D];
    for (int i = 0; i < n; i++)
        model_eval_jacobian(x + i * D, y + i * Q, slopes);
}
