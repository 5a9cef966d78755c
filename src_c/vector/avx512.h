/* AVX-512F primitives. platform.h lists their meanings. */
#define CGRN_ISA avx512
#define CGRN_ISA_TARGET CGRN_TARGET("avx512f,avx2,fma")
#define CGRN_LANES 8

typedef __m512d reg;

CGRN_INLINE reg ISA(set)(double a) { return _mm512_set1_pd(a); }
CGRN_INLINE reg ISA(load)(const double *from) { return _mm512_loadu_pd(from); }
CGRN_INLINE void ISA(store)(double *to, reg a) { _mm512_storeu_pd(to, a); }
CGRN_INLINE reg ISA(add)(reg a, reg b) { return _mm512_add_pd(a, b); }
CGRN_INLINE reg ISA(sub)(reg a, reg b) { return _mm512_sub_pd(a, b); }
CGRN_INLINE reg ISA(mul)(reg a, reg b) { return _mm512_mul_pd(a, b); }
CGRN_INLINE reg ISA(div)(reg a, reg b) { return _mm512_div_pd(a, b); }
CGRN_INLINE reg ISA(fma)(reg a, reg b, reg c) { return _mm512_fmadd_pd(a, b, c); }
CGRN_INLINE reg ISA(min)(reg a, reg b) { return _mm512_min_pd(a, b); }
CGRN_INLINE reg ISA(sqrt)(reg a) { return _mm512_sqrt_pd(a); }

/* Each takes two steps of Newton's method from a 14-bit estimate, which leaves under 2^-54. Masks
 * keep 0 from meeting infinity, which would raise a flag. */
CGRN_INLINE reg ISA(other_sqrt)(reg a) {
    const reg half = ISA(set)(0.5);
    const reg y = _mm512_maskz_rsqrt14_pd(_mm512_cmp_pd_mask(a, ISA(set)(0), _CMP_NEQ_UQ), a);
    reg root = ISA(mul)(a, y), slope = ISA(mul)(half, y);
    const reg miss = _mm512_fnmadd_pd(root, slope, half);
    root = ISA(fma)(root, miss, root), slope = ISA(fma)(slope, miss, slope);
    return ISA(fma)(_mm512_fnmadd_pd(root, root, a), slope, root);
}

CGRN_INLINE reg ISA(rsqrt)(reg a) {
    const reg half = ISA(set)(0.5);
    reg y = _mm512_maskz_rsqrt14_pd(0xff, a);
    a = _mm512_maskz_mul_pd(_mm512_cmp_pd_mask(y, ISA(set)(0), _CMP_NEQ_UQ), half, a);
    y = ISA(fma)(y, _mm512_fnmadd_pd(ISA(mul)(a, y), y, half), y);
    return ISA(fma)(y, _mm512_fnmadd_pd(ISA(mul)(a, y), y, half), y);
}

CGRN_INLINE reg ISA(zero_below)(reg x, reg limit, reg a) {
    return _mm512_mask_mov_pd(a, _mm512_cmp_pd_mask(x, limit, _CMP_LT_OQ), ISA(set)(0));
}

CGRN_INLINE double ISA(total)(reg a) {
    return cgrn_avx2_total(_mm256_add_pd(_mm512_castpd512_pd256(a), _mm512_extractf64x4_pd(a, 1)));
}

CGRN_INLINE reg ISA(bits_add)(reg a, reg b) {
    return _mm512_castsi512_pd(_mm512_add_epi64(_mm512_castpd_si512(a), _mm512_castpd_si512(b)));
}
CGRN_INLINE reg ISA(bits_and)(reg a, reg b) {
    return _mm512_castsi512_pd(_mm512_and_si512(_mm512_castpd_si512(a), _mm512_castpd_si512(b)));
}
CGRN_INLINE reg ISA(bits_up)(reg a) {
    return _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(a), 52));
}
CGRN_INLINE reg ISA(bits_down)(reg a) {
    return _mm512_castsi512_pd(_mm512_srli_epi64(_mm512_castpd_si512(a), 52));
}
