/* The nominal cost of a call. Its constants are nanoseconds on one core with AVX-512, and
 * `python -m benchmarks embedding_cost` compares them with measured times. */
#include "reader.h"
#include "transforms_loading.h"

#define CGRN_LOADING
#include "terms/all.h"

#define CGRN_CALL_COST 2.0
#define CGRN_PRODUCT_COST 0.25 /* one scalar multiplication and addition */

static double cgrn_map_cost(const cgrn_map *map, size_t n_inputs) {
    const size_t columns = map->dense ? n_inputs - map->n_leading - map->n_trailing : 1;
    return CGRN_PRODUCT_COST * (double)(map->rank * columns);
}

static double cgrn_polynomial_cost(const cgrn_layout *layout) {
    const cgrn_polynomial *polynomial = &layout->polynomial;
    const size_t each = layout->n_sums + (polynomial->degree > 1 ? 4 * polynomial->degree : 0);
    return CGRN_PRODUCT_COST * (double)polynomial->n_monomials * (double)each +
           (polynomial->degree ? cgrn_map_cost(&polynomial->map, layout->n_features) : 0);
}

double cgrn_cost(const cgrn_network *network) {
    const cgrn_layout *layout = &network->layout;
    double cost = CGRN_CALL_COST + cgrn_polynomial_cost(layout) +
                  cgrn_side_cost(network, &layout->inputs) +
                  cgrn_side_cost(network, &layout->outputs);
    for (const cgrn_term *term = network->terms; term < network->terms + layout->n_terms; term++) {
        cost += cgrn_map_cost(&term->map, layout->n_features);
#define CGRN_ROW(constant, number, name, ...)                                                      \
    case constant: cost += cgrn_##name##_cost(layout, term); break;
        switch (term->kernel.kind) { CGRN_TERMS(CGRN_ROW) }
#undef CGRN_ROW
    }
    return cost;
}
