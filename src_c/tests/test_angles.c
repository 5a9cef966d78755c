/* Angles, held to the bounds in runtime/angles.h. */
#include "../runtime/angles.h"
#include "support/harness.h"

#define N_ANGLES 100000
#define TWO_PI 6.283185307179586476925286766559L
/* Where long double is only double, the reference may itself be this far out. */
#define SLACK (LDBL_MANT_DIG == DBL_MANT_DIG ? 3 : 0)

static void sine_and_cosine_are_within_their_bound(void) {
    for (int i = 0; i < N_ANGLES; i++) {
        const double x = uniform(-1e4, 1e4);
        const long double angle = TWO_PI * remainder(x, 360) / 360;
        const cgrn_direction found = cgrn_cos_sin(x, 360);
        const long double error =
            fmaxl(fabsl(found.cos - cosl(angle)), fabsl(found.sin - sinl(angle)));
        CHECK(error <= (4 + SLACK) * DBL_EPSILON, "%g at %a", (double)error, x);
    }
}

static void quarter_turns_give_exact_zeros(void) {
    for (int k = -9; k <= 9; k++) {
        const cgrn_direction found = cgrn_cos_sin(90.0 * k, 360);
        CHECK((k % 2 ? found.cos : found.sin) == 0, "%d quarters", k);
    }
}

static void arc_tangent_is_within_its_bound(void) {
    for (int i = 0; i < N_ANGLES; i++) {
        const double scale = exp(uniform(-700, 700));
        const cgrn_direction direction = {scale * uniform(-1, 1), scale * uniform(-1, 1)};
        const long double truth = atan2l(direction.sin, direction.cos) / TWO_PI;
        const long double error = fabsl(cgrn_turns(direction) - truth);
        CHECK(error <= (1 + SLACK) * DBL_EPSILON, "%g at %a, %a", (double)error, direction.cos,
              direction.sin);
    }
}

static void huge_angles_are_reduced_exactly(void) {
    for (int i = 0; i < 1000; i++) {
        const double x = (i % 2 ? 1 : -1) * exp(uniform(30, 709)), period = uniform(1e-3, 400);
        CHECK(cgrn_remainder(x, period) == fmod(x, period), "%a by %a", x, period);
        const double wrapped = cgrn_wrapped(x, period, -1);
        CHECK(-1 <= wrapped && wrapped < -1 + period, "%a by %a", x, period);
    }
    CHECK(!cgrn_is_finite(cgrn_nearest(INFINITY, 1)), "at infinity");
}

MAIN(sine_and_cosine_are_within_their_bound, quarter_turns_give_exact_zeros,
     arc_tangent_is_within_its_bound, huge_angles_are_reduced_exactly)
