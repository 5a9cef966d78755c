/* AVX2 and FMA primitives. platform.h lists their meanings. */
#define CGRN_ISA avx2
#define CGRN_ISA_TARGET CGRN_TARGET("avx2,fma")
#define CGRN_LANES 4

typedef __m256d reg;

CGRN_INLINE reg ISA(set)(double a) { return _mm256_set1_pd(a); }
CGRN_INLINE reg ISA(load)(const double *from) { return _mm256_loadu_pd(from); }
CGRN_INLINE void ISA(store)(double *to, reg a) { _mm256_storeu_pd(to, a); }
CGRN_INLINE reg ISA(add)(reg a, reg b) { return _mm256_add_pd(a, b); }
CGRN_INLINE reg ISA(sub)(reg a, reg b) { return _mm256_sub_pd(a, b); }
CGRN_INLINE reg ISA(mul)(reg a, reg b) { return _mm256_mul_pd(a, b); }
CGRN_INLINE reg ISA(div)(reg a, reg b) { return _mm256_div_pd(a, b); }
CGRN_INLINE reg ISA(fma)(reg a, reg b, reg c) { return _mm256_fmadd_pd(a, b, c); }
CGRN_INLINE reg ISA(min)(reg a, reg b) { return _mm256_min_pd(a, b); }
CGRN_INLINE reg ISA(sqrt)(reg a) { return _mm256_sqrt_pd(a); }
CGRN_INLINE reg ISA(other_sqrt)(reg a) { return ISA(sqrt)(a); }
CGRN_INLINE reg ISA(rsqrt)(reg a) { return ISA(div)(ISA(set)(1), ISA(sqrt)(a)); }

CGRN_INLINE reg ISA(zero_below)(reg x, reg limit, reg a) {
    return _mm256_andnot_pd(_mm256_cmp_pd(x, limit, _CMP_LT_OQ), a);
}

CGRN_INLINE double ISA(total)(reg a) {
    __m128d pair = _mm_add_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_cvtsd_f64(_mm_add_sd(pair, _mm_unpackhi_pd(pair, pair)));
}

CGRN_INLINE reg ISA(bits_add)(reg a, reg b) {
    return _mm256_castsi256_pd(_mm256_add_epi64(_mm256_castpd_si256(a), _mm256_castpd_si256(b)));
}
CGRN_INLINE reg ISA(bits_and)(reg a, reg b) { return _mm256_and_pd(a, b); }
CGRN_INLINE reg ISA(bits_up)(reg a) {
    return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(a), 52));
}
CGRN_INLINE reg ISA(bits_down)(reg a) {
    return _mm256_castsi256_pd(_mm256_srli_epi64(_mm256_castpd_si256(a), 52));
}
