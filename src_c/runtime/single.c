#define CGRN_FLOAT32
#include "single.h"

#include "../vector/coefficients.h"
#include "../vector/scalar.h"
#define CGRN_TEMPLATE "../runtime/evaluator.h"
#include "../vector/instantiate.h"

void cgrn_eval_single(const cgrn_layout *layout, const cgrn_term *terms, const float *numbers,
                      const uint32_t *indices, size_t n, const float *x, float *y) {
    const cgrn_network network = {
        .layout = *layout, .terms = terms, .numbers = numbers, .indices = indices};
    float z[CGRN_MAX_SCRATCH], *room = z + layout->n_features;
    for (size_t i = 0; i < n; i++)
        cgrn_scalar_evaluate_point(&network, x + i * layout->n_inputs, room, z,
                                   y + i * layout->n_outputs);
}
