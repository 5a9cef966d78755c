/* Reads points from standard input, and writes everything that a network says about each, all as
 * raw doubles. Built with -DPREFIX=name it asks an exported model; otherwise, the file argv[1]. */
#include <stdio.h>
#include <string.h>

#include <cgrn.h>

#ifdef PREFIX
#define PASTE(prefix, name) prefix##_##name
#define JOIN(prefix, name) PASTE(prefix, name)
#define NAMED(name) JOIN(PREFIX, name)
#define CALL(name, ...) NAMED(name)(__VA_ARGS__)
#else
#define NAMED(name) cgrn_##name
#define CALL(name, ...) NAMED(name)(network, __VA_ARGS__)
#endif

enum { ROOM = 512 };

static void put(const double *values, size_t count) {
    fwrite(values, sizeof *values, count, stdout);
}

int main(int argc, char **argv) {
    cgrn_network *network;
    if (argc != 3 || cgrn_load(argv[1], &network) != CGRN_OK) return 10;
    if (strcmp(NAMED(instruction_set)(), argv[2]) != 0) return 11;
#ifdef PREFIX
    if (NAMED(self_test)() != 0) return NAMED(self_test)();
#endif
    const size_t d = cgrn_n_inputs(network), q = cgrn_n_outputs(network);
    double x[ROOM], y[ROOM], jacobian[ROOM], hessian[ROOM];
    while (fread(x, sizeof *x, d, stdin) == d) {
        CALL(eval, x, y), put(y, q);
        CALL(eval_batch, 1, x, y), put(y, q);
        CALL(eval_jacobian, x, y, jacobian), put(y, q), put(jacobian, q * d);
        CALL(eval_hessian, x, y, jacobian, hessian), put(hessian, q * d * d);
        y[0] = CALL(contains, x), put(y, 1);
        CALL(clamp, x, y), put(y, d);
    }
    cgrn_free(network);
    return 0;
}
