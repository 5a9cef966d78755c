/* exp and log on tiles, without branches or tables. Included once per instruction set.
 * src_c/tests/test_elementary.c holds each to the bound stated here. */

#define v_exp_negative ISA(tile_exp_negative)
#define v_half_log ISA(tile_half_log)

/* exp(-s) is exactly 0 from here on. */
#define CGRN_EXP_CUTOFF 709.0

/* Written out because compilers leave a loop of this size rolled at -O2. */
#define CGRN_HORNER(sum, x, table, i) sum = v_fma(sum, x, v_set(table[i]))
#define CGRN_HORNER2(sum, x, table, i)                                                             \
    CGRN_HORNER(sum, x, table, i), CGRN_HORNER(sum, x, table, i + 1)
#define CGRN_HORNER6(sum, x, table, i)                                                             \
    CGRN_HORNER2(sum, x, table, i), CGRN_HORNER2(sum, x, table, i + 2),                            \
        CGRN_HORNER2(sum, x, table, i + 4)

/* exp(-s) for s >= 0, within 1.5 ulp; exp(-0) is 1, and NaN stays NaN. Results below 2^-1022 may
 * be 0: subnormal arithmetic would stall the loop for every distant centre. */
CGRN_INLINE tile v_exp_negative(tile s) {
    /* Adding this rounds to an integer k and leaves the biased exponent of 2^k in the low bits. */
    const tile rounder = v_set(0x1.8p52 + 1023);
    s = v_min(v_set(CGRN_EXP_CUTOFF), s);
    tile biased = v_fma(s, v_set(-0x1.71547652b82fep0), rounder);
    tile k = v_sub(biased, rounder);
    /* t = s + k ln 2. The first part of ln 2 has 32 bits, so its product with k is exact. */
    tile t = v_fma(k, v_set(0x1.62e42feep-1), s);
    t = v_fma(k, v_set(0x1.a39ef35793c76p-33), t);

    tile sum = v_set(cgrn_exp_polynomial[0]);
    CGRN_HORNER6(sum, t, cgrn_exp_polynomial, 1);
    CGRN_HORNER2(sum, t, cgrn_exp_polynomial, 7);
    CGRN_HORNER2(sum, t, cgrn_exp_polynomial, 9);
    return v_mul(v_fma(sum, t, v_set(1)), v_bits_up(biased));
}

/* ln(x) / 2, which is ln r for x = r^2, within 3 ulp for normal x; exactly 0 at 1. Outside that
 * range it saturates near -354.5 and 354.9, so that x ln x is 0 at 0 with no special case. */
CGRN_INLINE tile v_half_log(tile x) {
    /* x = 2^k m with m in [sqrt(1/2), sqrt(2)), read off the bits. */
    const uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd;
    tile shifted = v_bits_add(x, v_set(cgrn_from_bits(one - root_half)));
    tile k = v_sub(v_bits_add(v_bits_down(shifted), v_set(0x1p52)), v_set(0x1p52 + 1023));
    tile fraction = v_bits_and(shifted, v_set(cgrn_from_bits(0x000fffffffffffff)));
    tile m = v_bits_add(fraction, v_set(cgrn_from_bits(root_half)));

    /* ln(m) / 2 = atanh(s) */
    tile s = v_div(v_sub(m, v_set(1)), v_add(m, v_set(1)));
    tile square = v_mul(s, s);
    tile sum = v_set(cgrn_log_polynomial[0]);
    CGRN_HORNER6(sum, square, cgrn_log_polynomial, 1);
    return v_fma(k, v_set(0x1.62e42fefa39efp-2), v_fma(v_mul(s, square), sum, s));
}
