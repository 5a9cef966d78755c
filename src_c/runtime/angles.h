/* Angles in any period: reduction, the sine and the cosine, and the arc tangent.
 * src_c/tests/test_angles.c holds each to the bound stated here. */
#ifndef CGRN_ANGLES_H
#define CGRN_ANGLES_H

#include "../vector/real.h"
#include "../vector/coefficients.h"

#define CGRN_TWO_PI ((real)0x1.921fb54442d18p2)
#define CGRN_DEGREES ((real)360)

typedef struct {
    real cos, sin;
} cgrn_direction;

static CGRN_FORCE_INLINE real cgrn_size(real x) { return CGRN_BY_PRECISION(fabs, fabsf)(x); }

static CGRN_FORCE_INLINE real cgrn_with_sign(real size, real sign) {
    return CGRN_BY_PRECISION(copysign, copysignf)(size, sign);
}

/* The highest power comes first. Odd and even powers are summed apart, which halves the wait. */
static CGRN_FORCE_INLINE real cgrn_horner(const real *table, size_t n, real x) {
    real sums[2] = {table[0], table[1]};
    CGRN_UNROLL
    for (size_t i = 2; i < n; i++)
        sums[i % 2] = sums[i % 2] * (x * x) + table[i];
    return sums[n % 2] * x + sums[(n + 1) % 2];
}

#define CGRN_HORNER(table, x) cgrn_horner(table, sizeof table / sizeof *table, x)

/* The nearest whole number, for |x| < 2^51; in float32, 2^22. */
static CGRN_FORCE_INLINE real cgrn_rounded(real x) {
    const real rounder = (real)(CGRN_FRACTION_MASK + 1) * 3 / 2, sum = x + rounder;
    return sum - rounder;
}

/* As fmod, by long division, in which each subtraction is exact. A small processor has no libm. */
static CGRN_NO_INLINE real cgrn_remainder(real x, real period) {
    real rest = cgrn_size(x), step = period;
    while (cgrn_is_finite(x) && step <= rest / 2)
        step *= 2;
    for (; step >= period; step /= 2)
        if (rest >= step) rest -= step;
    return cgrn_with_sign(rest, x);
}

/* x less the nearest multiple of the period. It is exact if that multiple is a number, as it is
 * for 360 or 86400, and otherwise within the rounding of x. */
static CGRN_FORCE_INLINE real cgrn_nearest(real x, real period) {
    if (CGRN_RARELY(cgrn_size(x) > CGRN_BY_PRECISION(0x1p32, 0x1p12f) * period))
        x = cgrn_remainder(x, period);
    return x - cgrn_rounded(x * (1 / period)) * period;
}

/* x brought into [start, start + period). */
static CGRN_FORCE_INLINE real cgrn_wrapped(real x, real period, real start) {
    const real end = start + period;
    if (start <= x && x < end) return x;
    const real rest = cgrn_nearest(x - start, period);
    const real turned = start + (rest < 0 ? rest + period : rest);
    return turned >= end ? start : turned;
}

/* Of the angle 2 pi x / period, within 4 epsilon once it is reduced. Each is the sine of at most a
 * quarter turn, and so exactly 0 where it should be: a pole has one value. */
static CGRN_FORCE_INLINE cgrn_direction cgrn_cos_sin(real x, real period) {
    const real turns = cgrn_nearest(x, period) / period, size = cgrn_size(turns);
    const real a = (real)0.25 - size, back = (real)0.5 - size;
    const real b = cgrn_with_sign(CGRN_MIN(size, back), turns);
    return (cgrn_direction){a * CGRN_HORNER(cgrn_sine_polynomial, a * a),
                            b * CGRN_HORNER(cgrn_sine_polynomial, b * b)};
}

/* The angle of a direction in turns, from -1/2 to 1/2, within epsilon; 0 if it has no length. */
static CGRN_FORCE_INLINE real cgrn_turns(cgrn_direction direction) {
    const real c = cgrn_size(direction.cos), s = cgrn_size(direction.sin);
    /* Turned back by 0, 1/8 or 1/4, it has a tangent of at most tan(pi / 8). */
    const real tangent = (real)0x1.a827999fcef32p-2;
    const int is_flat = s <= tangent * c, is_steep = c < tangent * s;
    const real rise = is_flat ? s : is_steep ? -c : s / 2 - c / 2;
    const real run = is_flat ? c : is_steep ? s : s / 2 + c / 2;
    const real t = run == 0 ? 0 : rise / run;
    const real turns =
        (real)(is_steep + !is_flat) / 8 + t * CGRN_HORNER(cgrn_atan_polynomial, t * t);
    return cgrn_with_sign(direction.cos < 0 ? (real)0.5 - turns : turns, direction.sin);
}

#endif
