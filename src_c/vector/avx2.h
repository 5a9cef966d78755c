/* AVX2 and FMA primitives. platform.h lists their meanings. */
#define CGRN_ISA avx2
#define CGRN_ISA_TARGET CGRN_TARGET("avx2,fma")
#define CGRN_LANES CGRN_BY_PRECISION(4, 8)
#define CGRN_REGISTERS 16

typedef CGRN_BY_PRECISION(__m256d, __m256) reg;

#define OP256(name) CGRN_BY_PRECISION(_mm256_##name##_pd, _mm256_##name##_ps)

CGRN_INLINE reg ISA(set)(real a) { return OP256(set1)(a); }
CGRN_INLINE reg ISA(load)(const real *from) { return OP256(loadu)(from); }
CGRN_INLINE void ISA(store)(real *to, reg a) { OP256(storeu)(to, a); }
CGRN_INLINE reg ISA(add)(reg a, reg b) { return OP256(add)(a, b); }
CGRN_INLINE reg ISA(sub)(reg a, reg b) { return OP256(sub)(a, b); }
CGRN_INLINE reg ISA(mul)(reg a, reg b) { return OP256(mul)(a, b); }
CGRN_INLINE reg ISA(div)(reg a, reg b) { return OP256(div)(a, b); }
CGRN_INLINE reg ISA(fma)(reg a, reg b, reg c) { return OP256(fmadd)(a, b, c); }
CGRN_INLINE reg ISA(min)(reg a, reg b) { return OP256(min)(a, b); }
CGRN_INLINE reg ISA(max)(reg a, reg b) { return OP256(max)(a, b); }
CGRN_INLINE reg ISA(sqrt)(reg a) { return OP256(sqrt)(a); }
CGRN_INLINE reg ISA(other_sqrt)(reg a) { return ISA(sqrt)(a); }
CGRN_INLINE reg ISA(over_root)(reg a, reg b) { return ISA(div)(a, ISA(sqrt)(b)); }
CGRN_INLINE reg ISA(rsqrt)(reg a) { return ISA(div)(ISA(set)(1), ISA(sqrt)(a)); }

CGRN_INLINE reg ISA(zero_below)(reg x, reg limit, reg a) {
    return OP256(andnot)(OP256(cmp)(x, limit, _CMP_LT_OQ), a);
}

CGRN_INLINE reg ISA(blend)(reg x, reg a, reg b) {
    return OP256(blendv)(b, a, OP256(cmp)(x, ISA(set)(0), _CMP_GT_OQ));
}

CGRN_INLINE real ISA(total)(reg a) {
#ifdef CGRN_FLOAT32
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    __m128 pair = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(pair, _mm_movehdup_ps(pair)));
#else
    __m128d pair = _mm_add_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_cvtsd_f64(_mm_add_sd(pair, _mm_unpackhi_pd(pair, pair)));
#endif
}

#define BITS256(a) CGRN_BY_PRECISION(_mm256_castpd_si256, _mm256_castps_si256)(a)
#define INTEGER256(name, ...)                                                                      \
    OP256(castsi256)(CGRN_BY_PRECISION(_mm256_##name##_epi64, _mm256_##name##_epi32)(__VA_ARGS__))

CGRN_INLINE reg ISA(bits_add)(reg a, reg b) { return INTEGER256(add, BITS256(a), BITS256(b)); }
CGRN_INLINE reg ISA(bits_and)(reg a, reg b) { return OP256 (and)(a, b); }
CGRN_INLINE reg ISA(bits_up)(reg a) { return INTEGER256(slli, BITS256(a), CGRN_FRACTION_BITS); }
CGRN_INLINE reg ISA(bits_down)(reg a) { return INTEGER256(srli, BITS256(a), CGRN_FRACTION_BITS); }
