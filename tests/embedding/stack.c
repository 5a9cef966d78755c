/* Prints the most bytes of stack that any call of an exported model takes. The calls run on a
 * thread whose stack was filled with a pattern; the depth is how much of that they overwrite. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "model.h"

enum { D = MODEL_N_INPUTS, Q = MODEL_N_OUTPUTS, SIZE = 16 << 20, PATTERN = 0xa5 };

/* Returns the address at which the calls start. */
static void *call_everything(void *failure) {
    static double x[D], y[Q], jacobian[Q * D], hessian[Q * D * D];
    model_eval(x, y);
    model_eval_batch(1, x, y);
    model_eval_jacobian(x, y, jacobian);
    model_eval_hessian(x, y, jacobian, hessian);
    model_contains(x);
    model_clamp(x, x);
    *(int *)failure = model_self_test();
    return __builtin_frame_address(0);
}

int main(void) {
    static unsigned char room[2 * SIZE];
    unsigned char *stack = room + -(uintptr_t)room % SIZE; /* aligned to any size of page */
    memset(stack, PATTERN, SIZE);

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
