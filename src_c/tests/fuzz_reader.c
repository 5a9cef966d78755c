/* A libFuzzer target: no bytes may crash the reader, or the evaluation of what it accepts. */
#include "../fitting/matrices.h"
#include "../runtime/reader.h"
#include "support/harness.h"
#include "support/model.h"

static void evaluate(const cgrn_network *network) {
    const size_t n = 5, d = cgrn_n_inputs(network), q = cgrn_n_outputs(network);
    double *x = nan_array(n * d), *y = nan_array(n * q), *jacobian = nan_array(q * d);
    double *basis = nan_array(n * cgrn_basis_size(network));
    /* The anchor is most often inside the domain; then a point on each side of it, for a spline's
     * first and last pieces, and two of NaN, which make more than one group of layers' points. */
    for (size_t j = 0; j < d; j++) {
        x[j] = network->numbers[network->layout.domain.anchor + j];
        x[d + j] = 1e9;
        x[2 * d + j] = -1e9;
    }
    cgrn_eval_batch(network, n, x, y);
    cgrn_eval(network, x, y);
    if (cgrn_basis_size(network)) cgrn_basis_rows(network, n, x, basis);
    cgrn_clamp(network, x + d, x + 3 * d);
    (void)cgrn_contains(network, x + 2 * d);
    if (!(cgrn_cost(network) > 0)) abort();
    cgrn_eval_jacobian(network, x + d, y, jacobian);
    /* A small file can have a large Hessian, and the allocation limit is meant for the reader. */
    if (q * d * d <= 10000) {
        double *hessian = nan_array(q * d * d);
        cgrn_eval_hessian(network, x, y, jacobian, hessian);
        free(hessian);
    }
    free(x), free(y), free(jacobian), free(basis);
}

static void read_name(const char *name) {
    volatile size_t length = name ? strlen(name) : 0;
    (void)length;
}

static void try_file(const unsigned char *file, size_t size) {
    cgrn_network *network;
    const cgrn_status status = cgrn_load_memory(file, size, &network);
    if ((status == CGRN_OK) != (network != NULL) || status == CGRN_ERROR_MEMORY) abort();
    if (!network) return;
    read_name(cgrn_input_name(network, cgrn_n_inputs(network) - 1));
    read_name(cgrn_output_name(network, cgrn_n_outputs(network) - 1));
    evaluate(network);
    cgrn_free(network);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_file(data, size);
    /* Again with a true length and checksum, which would otherwise stop nearly every mutation. */
    size -= size % 8;
    if (size < 32) return 0;
    unsigned char *sealed = memcpy(malloc(size), data, size);
    seal(sealed, size);
    try_file(sealed, size);
    free(sealed);
    return 0;
}
