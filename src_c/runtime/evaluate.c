/* Evaluation: each call takes the route that was chosen when the network was loaded. */
#include "network.h"

/* A constant plus one term, with a diagonal W and a sum for each output. */
static int cgrn_is_lone(const cgrn_network *network) {
    return network->layout.n_terms == 1 && !network->layout.polynomial.degree &&
           !network->terms->map.dense && network->layout.n_sums == network->layout.n_outputs;
}

/* One output, no transforms, and no test of the domain. */
static int cgrn_is_plain(const cgrn_network *network) {
    const cgrn_layout *layout = &network->layout;
    return layout->n_outputs == 1 && !layout->inputs.n_logs && !layout->outputs.n_logs &&
           !layout->inputs.n_columns && !layout->outputs.n_columns &&
           layout->outside == CGRN_EXTRAPOLATE;
}

#define CGRN_TEMPLATE "../runtime/routes.h"
#include "../vector/each_isa.h"

cgrn_routes cgrn_choose_routes(const cgrn_network *network) {
    static cgrn_routes (*const choose[])(const cgrn_network *) = CGRN_FOR_EACH_ISA(choose_routes);
    return choose[cgrn_isa()](network);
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
    network->routes.point(network, x, y);
}

void cgrn_eval_batch(const cgrn_network *network, size_t n, const double *x, double *y) {
    if (n > 1 && cgrn_gains_by_blocks(network)) {
        network->routes.batch(network, n, x, y);
        return;
    }
    for (; n--; x += network->layout.n_inputs, y += network->layout.n_outputs)
        network->routes.point(network, x, y);
}

void cgrn_eval_jacobian(const cgrn_network *network, const double *x, double *y, double *jacobian) {
    network->routes.jacobian(network, x, y, jacobian);
}

void cgrn_eval_hessian(const cgrn_network *network, const double *x, double *y, double *jacobian,
                       double *hessian) {
    network->routes.hessian(network, x, y, jacobian, hessian);
}
