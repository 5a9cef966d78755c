/* Prints the most bytes of stack that any call of a model takes. The calls run on a
 * thread whose stack was filled with a pattern; the depth is how much of that they overwrite. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "model.h"

/* With LINKED, the same calls go to the linked runtime and the file model.cgrn. */
#ifdef LINKED
#include <cgrn.h>
static cgrn_network *network;
#define CALL(name, ...) cgrn_##name(network, __VA_ARGS__)
#define model_self_test() 0
#else
#define CALL(name, ...) model_##name(__VA_ARGS__)
#endif

enum { N = 5, D = MODEL_N_INPUTS, Q = MODEL_N_OUTPUTS, SIZE = 16 << 20, PATTERN = 0xa5 };

/* Returns the address at which the calls start. */
static void *call_everything(void *failure) {
    static double x[N * D], y[N * Q], jacobian[Q * D], hessian[Q * D * D];
    for (int i = 0; i < N * D; i++)
        x[i] = 1.005;
    CALL(eval, x, y);
    CALL(eval_batch, N, x, y);
    CALL(eval_jacobian, x, y, jacobian);
    CALL(eval_hessian, x, y, jacobian, hessian);
    CALL(contains, x);
    CALL(clamp, x, x);
    *(int *)failure = model_self_test();
    return __builtin_frame_address(0);
}

int main(void) {
    static unsigned char room[2 * SIZE];
    unsigned char *stack = room + -(uintptr_t)room % SIZE; /* aligned to any size of page */
    memset(stack, PATTERN, SIZE);

#ifdef LINKED
    if (cgrn_load("model.cgrn", &network) != CGRN_OK) return 11;
#endif
    pthread_attr_t attributes;
    pthread_t thread;
    void *start;
    int failure;
    if (pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, SIZE) ||
        pthread_create(&thread, &attributes, call_everything, &failure) ||
        pthread_join(thread, &start))
        return 10;

    const unsigned char *deepest = stack;
    while (*deepest == PATTERN)
        deepest++;
    printf("%td\n", (unsigned char *)start - deepest);
    return failure;
}
