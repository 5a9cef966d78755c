/* Swings two pendulums: one by the network that fit.py exported, and one by the true force.
 *
 *     cc -O2 pendulum_exported.c force.c -lm -o pendulum && ./pendulum
 */
#include <math.h>
#include <stdio.h>

#include "force.h"

static double true_force(const double state[2]) {
    return -sin(state[0]) - 0.1 * state[1] * sqrt(1 + state[1] * state[1]);
}

/* One semi-implicit Euler step of (angle, speed). */
static void advance(double state[2], double force) {
    const double dt = 1e-3;
    state[1] += dt * force;
    state[0] += dt * state[1];
}

int main(void) {
    if (force_self_test() != 0) {
        fprintf(stderr, "force.c fails its self-test\n");
        return 1;
    }
    double fitted[FORCE_N_INPUTS] = {2, 0}, exact[2] = {2, 0}, force;
    for (int step = 0; step < 10000; step++) {
        force_eval(fitted, &force);
        advance(fitted, force);
        advance(exact, true_force(exact));
    }
    printf("angle after 10 s: fitted %.9f true %.9f\n", fitted[0], exact[0]);
    return 0;
}
