/* exp and log on tiles, without branches or tables. Included once per instruction set.
 * src_c/tests/test_elementary.c holds each to the bound stated here. */

#define v_exp_negative(s) ISA(exp_negative)(s, 0)
#define v_half_log(x) ISA(half_log)(x, 0)

/* exp(-s) is exactly 0 from here on. */
#define CGRN_EXP_CUTOFF CGRN_BY_PRECISION(709, 88)

/* The least number whose neighbours are whole numbers. */
#define CGRN_WHOLE ((real)(CGRN_FRACTION_MASK + 1))

/* The polynomial of n <= 16 coefficients, the highest power first. Horner's rule does the least
 * work, and suits a tile. A lone register waits less by Estrin's scheme, which sums pairs of terms.
 */
CGRN_INLINE tile ISA(polynomial)(const real *table, size_t n, tile x, int is_alone) {
    if (is_alone && CGRN_LANES > 1) {
        reg terms[16], power = x.p0;
        CGRN_UNROLL
        for (size_t i = 0; i < n; i++)
            terms[i] = ISA(set)(table[n - 1 - i]);
        CGRN_UNROLL
        for (size_t level = 0; level < 4; level++, power = ISA(mul)(power, power)) {
            const size_t gap = (size_t)1 << level;
            CGRN_UNROLL
            for (size_t i = 0; i < 16; i += 2)
                if (i % (2 * gap) == 0 && i + gap < n)
                    terms[i] = ISA(fma)(terms[i + gap], power, terms[i]);
        }
        return ISA(tile_of)(terms[0]);
    }
    tile sum = v_set(table[0]);
    CGRN_UNROLL
    for (size_t i = 1; i < n; i++)
        sum = v_fma(sum, x, v_set(table[i]));
    return sum;
}

#define v_polynomial(table, ...) ISA(polynomial)(table, sizeof table / sizeof *table, __VA_ARGS__)

/* exp(-s) for s >= 0, within 1.5 ulp; exp(-0) is 1, and NaN stays NaN. Subnormal results may
 * be 0: subnormal arithmetic would stall the loop for every distant centre. */
CGRN_INLINE tile ISA(exp_negative)(tile s, int is_alone) {
    /* Adding this rounds to an integer k and leaves the biased exponent of 2^k in the low bits. */
    const tile rounder = v_set(CGRN_WHOLE * 3 / 2 + CGRN_BIAS);
    s = v_min(v_set(CGRN_EXP_CUTOFF), s);
    tile biased = v_fma(s, v_set(-0x1.71547652b82fep0), rounder);
    tile k = v_sub(biased, rounder);
    /* t = s + k ln 2. The first part of ln 2 is short, so its product with k is exact. */
    tile t = v_fma(k, v_set(CGRN_BY_PRECISION(0x1.62e42feep-1, 0x1.62e4p-1)), s);
    t = v_fma(k, v_set(CGRN_BY_PRECISION(0x1.a39ef35793c76p-33, 0x1.7f7d1cp-20)), t);

    tile sum = v_polynomial(cgrn_exp_polynomial, t, is_alone);
    return v_mul(v_fma(sum, t, v_set(1)), v_bits_up(biased));
}

/* ln(x) / 2, which is ln r for x = r^2, within 3 ulp for normal x; exactly 0 at 1. Outside that
 * range it saturates, so that x ln x is 0 at 0 with no special case. */
CGRN_INLINE tile ISA(half_log)(tile x, int is_alone) {
    /* x = 2^k m with m in [sqrt(1/2), sqrt(2)), read off the bits. */
    const real_bits one = cgrn_real_to_bits(1),
                    root_half = cgrn_real_to_bits((real)0x1.6a09e667f3bcdp-1);
    tile shifted = v_bits_add(x, v_set(cgrn_real_from_bits(one - root_half)));
    tile k =
        v_sub(v_bits_add(v_bits_down(shifted), v_set(CGRN_WHOLE)), v_set(CGRN_WHOLE + CGRN_BIAS));
    tile fraction = v_bits_and(shifted, v_set(cgrn_real_from_bits(CGRN_FRACTION_MASK)));
    tile m = v_bits_add(fraction, v_set(cgrn_real_from_bits(root_half)));

    /* ln(m) / 2 = atanh(s) */
    tile s = v_div(v_sub(m, v_set(1)), v_add(m, v_set(1)));
    tile square = v_mul(s, s);
    tile sum = v_polynomial(cgrn_log_polynomial, square, is_alone);
    return v_fma(k, v_set(0x1.62e42fefa39efp-2), v_fma(v_mul(s, square), sum, s));
}

/* On one register, within the same bounds. exp is infinite from 0.7 of the largest number on. */

CGRN_INLINE reg ISA(exp)(reg a) {
    a = ISA(min)(ISA(set)(CGRN_EXP_CUTOFF + 1), a);
    return ISA(exp_negative)(ISA(tile_of)(ISA(sub)(ISA(set)(0), a)), 1).p0;
}

CGRN_INLINE reg ISA(log)(reg a) {
    const reg half = ISA(half_log)(ISA(tile_of)(a), 1).p0;
    return ISA(add)(half, half);
}
