/* The radial kernels and their derivatives, on tiles. Included once per instruction set.
 *
 * With d = z - t and r = |d|, the gradient of G(r) is slope d and its Hessian is
 * slope I + curvature d d'. Where one of these has no limit at r = 0, its singular part is 0. */

#define jet ISA(jet)

typedef struct {
    tile value, slope, curvature;
} jet;

/* What a number that names no kernel gives. */
CGRN_INLINE jet ISA(no_jet)(void) {
    const tile nan = v_set(cgrn_real_from_bits(CGRN_NAN_BITS));
    return (jet){nan, nan, nan};
}

CGRN_INLINE tile ISA(magnitude)(tile s) {
    return v_bits_and(s, v_set(cgrn_real_from_bits(CGRN_EXPONENT_MASK | CGRN_FRACTION_MASK)));
}

CGRN_INLINE tile ISA(sign)(tile s) {
    const tile zero = v_set(0), one = v_set(1);
    return v_sub(v_zero_below(s, zero, one), v_zero_below(v_sub(zero, s), zero, one));
}

/* A query this close is at the centre. The bound keeps 1 / r^4 finite. */
#define CGRN_AT_CENTER CGRN_BY_PRECISION(1e-150, 1e-15)

/* Positive, and exactly r2 away from a centre. Not a maximum: clang sees that the result is unused
 * at a centre, drops the maximum, and raises the flag for division by zero. */
CGRN_INLINE tile ISA(divisor)(tile r2) { return v_add(r2, v_set(CGRN_AT_CENTER * 1e-20)); }

CGRN_INLINE tile ISA(divide_by_square)(tile a, tile r2) {
    return v_mul(a, v_zero_below(r2, v_set(CGRN_AT_CENTER), v_div(v_set(1), ISA(divisor)(r2))));
}

CGRN_INLINE tile ISA(divide_by_radius)(tile a, tile r2) {
    return v_mul(a, v_zero_below(r2, v_set(CGRN_AT_CENTER), v_rsqrt(ISA(divisor)(r2))));
}

/* For kernels that are little more than a root. If it `shares`, the last bit depends on the lane,
 * and infinity may give NaN, as its sum would anyway. */
CGRN_INLINE tile ISA(negative_root)(tile a, int shares) {
    if (!shares) return v_sub(v_set(0), v_sqrt(a));
    return v_sub(v_set(0), (tile){ISA(sqrt)(a.p0), ISA(other_sqrt)(a.p1),
                                  CGRN_UPPER_HALF(ISA(sqrt)(a.p2), ISA(other_sqrt)(a.p3))});
}

/* a (-r^2)^n */
CGRN_INLINE tile ISA(times_signed_power)(tile a, tile r2, size_t n) {
    for (size_t i = 0; i < n; i++)
        a = v_mul(a, v_sub(v_set(0), r2));
    return a;
}

/* Each formula is a function of r^2, of the order n, and of `shares` as for negative_root. */
#define CGRN_FORMULA(name)                                                                         \
    CGRN_INLINE jet ISA(name)(tile r2, CGRN_UNUSED size_t n, CGRN_UNUSED int shares)

/* (-1)^(n+1) r^(2n+1) */
CGRN_FORMULA(odd_power) {
    const real power = 2 * (real)n + 1;
    tile value = ISA(times_signed_power)(ISA(negative_root)(r2, shares), r2, n);
    tile slope = ISA(divide_by_square)(v_times(power, value), r2);
    return (jet){value, slope, ISA(divide_by_square)(v_times(power - 2, slope), r2)};
}

/* (-1)^(n+1) r^(2n) ln r, for n >= 1 */
CGRN_FORMULA(log_power) {
    const real power = 2 * (real)n;
    tile monomial = ISA(times_signed_power)(r2, r2, n - 1);
    tile value = v_mul(monomial, v_half_log(r2));
    tile slope = ISA(divide_by_square)(v_fma(v_set(power), value, monomial), r2);
    tile bend = v_fma(v_set(power - 2), slope, ISA(divide_by_square)(v_times(power, monomial), r2));
    return (jet){value, slope, ISA(divide_by_square)(bend, r2)};
}

/* -sqrt(1 + r^2) */
CGRN_FORMULA(multiquadric) {
    tile value = ISA(negative_root)(v_add(v_set(1), r2), shares);
    tile slope = v_div(v_set(1), value);
    return (jet){value, slope, v_mul(v_times(-1, slope), v_mul(slope, slope))};
}

/* 1 / sqrt(1 + r^2) */
CGRN_FORMULA(inverse_multiquadric) {
    tile value = v_rsqrt(v_add(v_set(1), r2));
    tile square = v_mul(value, value);
    tile slope = v_mul(v_times(-1, value), square);
    return (jet){value, slope, v_mul(v_times(-3, slope), square)};
}

/* 1 / (1 + r^2) */
CGRN_FORMULA(inverse_quadratic) {
    tile value = v_div(v_set(1), v_add(v_set(1), r2));
    tile slope = v_mul(v_times(-2, value), value);
    return (jet){value, slope, v_mul(v_times(-4, slope), value)};
}

/* exp(-r^2) */
CGRN_FORMULA(gaussian) {
    tile value = v_exp_negative(r2);
    return (jet){value, v_times(-2, value), v_times(4, value)};
}

/* exp(-r) */
CGRN_FORMULA(exponential) {
    tile value = v_exp_negative(v_sqrt(r2));
    tile steepness = ISA(divide_by_radius)(value, r2);
    tile curvature = ISA(divide_by_square)(v_add(value, steepness), r2);
    return (jet){value, v_times(-1, steepness), curvature};
}

/* sqrt(factor) r, capped where exp(-s) is 0 so that a distant query meets no 0 * infinity. */
CGRN_INLINE tile ISA(matern_argument)(tile r2, real factor) {
    return v_min(v_set(CGRN_EXP_CUTOFF), v_sqrt(v_times(factor, r2)));
}

/* (1 + s) exp(-s), s = sqrt(3) r */
CGRN_FORMULA(matern32) {
    tile s = ISA(matern_argument)(r2, 3), decay = v_exp_negative(s);
    tile curvature = ISA(divide_by_radius)(v_times(5.196152422706632 /* 3^1.5 */, decay), r2);
    return (jet){v_fma(s, decay, decay), v_times(-3, decay), curvature};
}

/* (1 + s + s^2 / 3) exp(-s), s = sqrt(5) r */
CGRN_FORMULA(matern52) {
    tile s = ISA(matern_argument)(r2, 5), decay = v_exp_negative(s);
    tile value = v_mul(v_fma(v_fma(s, v_set(1.0 / 3), v_set(1)), s, v_set(1)), decay);
    return (jet){value, v_times(-5.0 / 3, v_fma(s, decay, decay)), v_times(25.0 / 3, decay)};
}

/* Callers pass a constant family, so one formula is inlined, less the derivatives they ignore. */
CGRN_INLINE jet ISA(kernel)(cgrn_family family, size_t order, int shares, tile r2) {
#define CGRN_ROW(constant, number, name, ...)                                                      \
    case constant: return ISA(name)(r2, order, shares);
    switch (family) { CGRN_FAMILIES(CGRN_ROW, ) }
#undef CGRN_ROW
    return ISA(no_jet)();
}

/* Runs step(family) with the family as a constant. An exported model sets CGRN_USED_FAMILIES to the
 * bit mask of those it uses, and compiles no others. */
#ifndef CGRN_USED_FAMILIES
#define CGRN_USED_FAMILIES (~0u)
#endif
/* clang-format off */
#define CGRN_CASE(family, number, name, least, most, is_positive, step)                    \
    case family: if (CGRN_USED_FAMILIES >> family & 1) { step(family); } break;
#define CGRN_WITH_FAMILY(family, step) switch (family) { CGRN_FAMILIES(CGRN_CASE, step) }
/* clang-format on */
