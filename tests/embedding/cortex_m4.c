/* A whole program for a bare Cortex-M4F. It runs an exported model's self-test, and reports the
 * bytes of stack that each call takes. It talks to the emulator by semihosting. */
#include <stdint.h>

#include "model.h"

enum { D = MODEL_N_INPUTS, Q = MODEL_N_OUTPUTS, PAINTED = 4096 };
enum { WRITE_TEXT = 4, EXIT = 0x18, SUCCESS = 0x20026, FAILURE = 0x20023 };

#define STACK_TOP 0x20008000
#define PATTERN 0xa5a5a5a5u

static void tell_host(int request, uintptr_t argument) {
    register int r0 __asm__("r0") = request;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(unsigned number) {
    char text[6];
    text[4] = ' ', text[5] = 0;
    for (int place = 4; place--; number /= 10)
        text[place] = (char)('0' + number % 10);
    tell_host(WRITE_TEXT, (uintptr_t)text);
}

static float x[D], y[Q], jacobian[Q * D], hessian[Q * D * D];

__attribute__((noinline)) static void run(void) {
    volatile uint32_t *top, *deepest;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    int failure = 0;
    for (int j = 0; j < D; j++)
        x[j] = 0.5f;
    for (int call = 0; call < 5; call++) {
        for (deepest = top; deepest > top - PAINTED;)
            *--deepest = PATTERN;
        if (call == 0) model_eval(x, y);
        if (call == 1) model_eval_batch(1, x, y);
        if (call == 2) model_eval_jacobian(x, y, jacobian);
        if (call == 3) failure = model_self_test();
        if (call == 4) model_eval_hessian(x, y, jacobian, hessian);
        while (*deepest == PATTERN)
            deepest++;
        print((unsigned)(top - deepest) * sizeof *top);
    }
    tell_host(EXIT, failure ? FAILURE : SUCCESS);
}

void reset(void) {
    *(volatile uint32_t *)0xe000ed88 |= 0xf << 20; /* turns the floating-point unit on */
    __asm__ volatile("dsb; isb" ::: "memory");
    run();
}

__attribute__((section(".vectors"))) void (*const vectors[])(void) = {(void (*)(void))STACK_TOP,
                                                                      reset};
