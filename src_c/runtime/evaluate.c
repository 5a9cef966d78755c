/* Evaluation: each call goes to the evaluator of the chosen instruction set. */
#include "network.h"
#include "domain.h"
#include "polynomial.h"

typedef struct {
    void (*values)(const cgrn_network *, size_t, const double *, double *);
    void (*derivatives)(const cgrn_network *, const double *, double *, double *, double *);
} cgrn_evaluator;

#define CGRN_TEMPLATE "../runtime/evaluator.h"
#include "../vector/each_isa.h"

static const cgrn_evaluator *const cgrn_evaluators[] = CGRN_FOR_EACH_ISA(evaluator);

size_t cgrn_n_inputs(const cgrn_network *network) { return network->layout.n_inputs; }

size_t cgrn_n_outputs(const cgrn_network *network) { return network->layout.n_outputs; }

const char *cgrn_input_name(const cgrn_network *network, size_t index) {
    return network->input_names && index < cgrn_n_inputs(network) ? network->input_names[index]
                                                                  : NULL;
}

const char *cgrn_output_name(const cgrn_network *network, size_t index) {
    return network->output_names && index < cgrn_n_outputs(network) ? network->output_names[index]
                                                                    : NULL;
}

void cgrn_eval(const cgrn_network *network, const double *x, double *y) {
    cgrn_eval_batch(network, 1, x, y);
}

void cgrn_eval_batch(const cgrn_network *network, size_t n, const double *x, double *y) {
    cgrn_evaluators[cgrn_isa()]->values(network, n, x, y);
}

void cgrn_eval_jacobian(const cgrn_network *network, const double *x, double *y, double *jacobian) {
    cgrn_eval_hessian(network, x, y, jacobian, NULL);
}

void cgrn_eval_hessian(const cgrn_network *network, const double *x, double *y, double *jacobian,
                       double *hessian) {
    cgrn_evaluators[cgrn_isa()]->derivatives(network, x, y, jacobian, hessian);
}
