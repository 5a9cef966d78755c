/* Swings two pendulums: one by the network that fit.py saved, and one by the true force.
 *
 *     cc pendulum.c $(python -m cgrn config --cflags --libs) -o pendulum && ./pendulum
 */
#include <math.h>
#include <stdio.h>

#include <cgrn.h>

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
    cgrn_network *network;
    cgrn_status status = cgrn_load("force.cgrn", &network);
    if (status != CGRN_OK) {
        fprintf(stderr, "force.cgrn: %s\n", cgrn_status_message(status));
        return 1;
    }
    double fitted[2] = {2, 0}, exact[2] = {2, 0}, force;
    for (int step = 0; step < 10000; step++) {
        cgrn_eval(network, fitted, &force);
        advance(fitted, force);
        advance(exact, true_force(exact));
    }
    printf("angle after 10 s: fitted %.9f true %.9f\n", fitted[0], exact[0]);
    cgrn_free(network);
    return 0;
}
