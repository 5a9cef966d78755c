/* Evaluation: each call goes to the evaluator of the chosen instruction set. */
#include "network.h"

typedef struct {
    cgrn_route *(*choose_route)(const cgrn_network *);
    void (*batch)(const cgrn_network *, size_t, const double *, double *);
    void (*derivatives)(const cgrn_network *, const double *, double *, double *, double *);
} cgrn_evaluator;

/* A constant plus one term, with a diagonal W. */
static int cgrn_is_lone(const cgrn_network *network) {
    return network->layout.n_terms == 1 && !network->layout.polynomial.degree &&
           !network->terms->map.dense;
}

/* One output, no transforms, and no test of the domain. */
static int cgrn_is_plain(const cgrn_network *network) {
    const cgrn_layout *layout = &network->layout;
    return layout->n_outputs == 1 && !layout->inputs.n_logs && !layout->outputs.n_logs &&
           layout->outside == CGRN_EXTRAPOLATE;
}

#define CGRN_TEMPLATE "../runtime/routes.h"
#include "../vector/each_isa.h"

static const cgrn_evaluator *const cgrn_evaluators[] = CGRN_FOR_EACH_ISA(evaluator);

cgrn_route *cgrn_choose_route(const cgrn_network *network) {
    return cgrn_evaluators[cgrn_isa()]->choose_route(network);
}

size_t cgrn_n_inputs(const cgrn_network *network) { return network->layout.n_inputs; }

size_t cgrn_n_outputs(const cgrn_network *network) { return network->layout.n_outputs; }

const char *cgrn_input_name(const cgrn_network *network, size_t index) {
    return cgrn_name_at(network->input_names, network->layout.n_inputs, index);
}

const char *cgrn_output_name(const cgrn_network *network, size_t index) {
    return cgrn_name_at(network->output_names, network->layout.n_outputs, index);
}

void cgrn_eval(const cgrn_network *network, const double *x, double *y) {
    network->route(network, x, y);
}

void cgrn_eval_batch(const cgrn_network *network, size_t n, const double *x, double *y) {
    if (n == 1)
        network->route(network, x, y);
    else
        cgrn_evaluators[cgrn_isa()]->batch(network, n, x, y);
}

void cgrn_eval_jacobian(const cgrn_network *network, const double *x, double *y, double *jacobian) {
    cgrn_eval_hessian(network, x, y, jacobian, NULL);
}

void cgrn_eval_hessian(const cgrn_network *network, const double *x, double *y, double *jacobian,
                       double *hessian) {
    cgrn_evaluators[cgrn_isa()]->derivatives(network, x, y, jacobian, hessian);
}
