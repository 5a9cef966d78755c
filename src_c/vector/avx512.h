/* AVX-512F primitives. platform.h lists their meanings. */
#define CGRN_ISA avx512
#define CGRN_ISA_TARGET CGRN_TARGET("avx512f,avx2,fma")
#define CGRN_LANES CGRN_BY_PRECISION(8, 16)
#define CGRN_REGISTERS 32

typedef CGRN_BY_PRECISION(__m512d, __m512) reg;

#define OP512(name) CGRN_BY_PRECISION(_mm512_##name##_pd, _mm512_##name##_ps)
#define COMPARE512 CGRN_BY_PRECISION(_mm512_cmp_pd_mask, _mm512_cmp_ps_mask)

CGRN_INLINE reg ISA(set)(real a) { return OP512(set1)(a); }
CGRN_INLINE reg ISA(load)(const real *from) { return OP512(loadu)(from); }
CGRN_INLINE void ISA(store)(real *to, reg a) { OP512(storeu)(to, a); }
CGRN_INLINE reg ISA(add)(reg a, reg b) { return OP512(add)(a, b); }
CGRN_INLINE reg ISA(sub)(reg a, reg b) { return OP512(sub)(a, b); }
CGRN_INLINE reg ISA(mul)(reg a, reg b) { return OP512(mul)(a, b); }
CGRN_INLINE reg ISA(div)(reg a, reg b) { return OP512(div)(a, b); }
CGRN_INLINE reg ISA(fma)(reg a, reg b, reg c) { return OP512(fmadd)(a, b, c); }
CGRN_INLINE reg ISA(min)(reg a, reg b) { return OP512(min)(a, b); }
CGRN_INLINE reg ISA(max)(reg a, reg b) { return OP512(max)(a, b); }
CGRN_INLINE reg ISA(sqrt)(reg a) { return OP512(sqrt)(a); }

/* Each takes two steps of Newton's method from a 14-bit estimate, which leaves under 2^-54; one
 * step is enough for float. Masks keep 0 from meeting infinity, which would raise a flag. */
CGRN_INLINE reg ISA(other_sqrt)(reg a) {
    const reg half = ISA(set)(0.5);
    const reg y = OP512(maskz_rsqrt14)(COMPARE512(a, ISA(set)(0), _CMP_NEQ_UQ), a);
    reg root = ISA(mul)(a, y), slope = ISA(mul)(half, y);
#ifndef CGRN_FLOAT32
    const reg miss = OP512(fnmadd)(root, slope, half);
    root = ISA(fma)(root, miss, root), slope = ISA(fma)(slope, miss, slope);
#endif
    return ISA(fma)(OP512(fnmadd)(root, root, a), slope, root);
}

CGRN_INLINE reg ISA(rsqrt)(reg a) {
    const reg half = ISA(set)(0.5);
    reg y = OP512(maskz_rsqrt14)(CGRN_BY_PRECISION(0xff, 0xffff), a);
    a = OP512(maskz_mul)(COMPARE512(y, ISA(set)(0), _CMP_NEQ_UQ), half, a);
#ifndef CGRN_FLOAT32
    y = ISA(fma)(y, OP512(fnmadd)(ISA(mul)(a, y), y, half), y);
#endif
    return ISA(fma)(y, OP512(fnmadd)(ISA(mul)(a, y), y, half), y);
}

/* With y the estimate and e = 1 - b y^2, which is under 2^-13, the result is a y / sqrt(1 - e).
 * That series is shorter to wait for than two of Newton's steps. It is cut after e^3, or for float
 * e. */
CGRN_INLINE reg ISA(over_root)(reg a, reg b) {
    const reg y = OP512(maskz_rsqrt14)(CGRN_BY_PRECISION(0xff, 0xffff), b), rough = ISA(mul)(a, y);
    const reg e = OP512(fnmadd)(b, ISA(mul)(y, y), ISA(set)(1));
#ifdef CGRN_FLOAT32
    return ISA(fma)(ISA(mul)(rough, ISA(set)(0.5f)), e, rough);
#else
    /* The term in e^2 is raised to stand in for most of that in e^4. */
    const reg second = ISA(set)(3.0 / 8 + 0.83 * 35 / 128 * 0x1p-26);
    const reg series = ISA(fma)(ISA(fma)(ISA(set)(5.0 / 16), e, second), e, ISA(set)(0.5));
    return ISA(fma)(ISA(mul)(rough, e), series, rough);
#endif
}

CGRN_INLINE reg ISA(zero_below)(reg x, reg limit, reg a) {
    return OP512(mask_mov)(a, COMPARE512(x, limit, _CMP_LT_OQ), ISA(set)(0));
}

CGRN_INLINE reg ISA(blend)(reg x, reg a, reg b) {
    return OP512(mask_mov)(b, COMPARE512(x, ISA(set)(0), _CMP_GT_OQ), a);
}

CGRN_INLINE real ISA(total)(reg a) {
#ifdef CGRN_FLOAT32
    const __m256 upper = _mm256_castpd_ps(_mm512_extractf64x4_pd(_mm512_castps_pd(a), 1));
    return cgrn_avx2_total(_mm256_add_ps(_mm512_castps512_ps256(a), upper));
#else
    return cgrn_avx2_total(_mm256_add_pd(_mm512_castpd512_pd256(a), _mm512_extractf64x4_pd(a, 1)));
#endif
}

#define BITS512(a) CGRN_BY_PRECISION(_mm512_castpd_si512, _mm512_castps_si512)(a)
#define INTEGER512(name, ...)                                                                      \
    OP512(castsi512)(CGRN_BY_PRECISION(_mm512_##name##_epi64, _mm512_##name##_epi32)(__VA_ARGS__))

CGRN_INLINE reg ISA(bits_add)(reg a, reg b) { return INTEGER512(add, BITS512(a), BITS512(b)); }
CGRN_INLINE reg ISA(bits_and)(reg a, reg b) {
    return OP512(castsi512)(_mm512_and_si512(BITS512(a), BITS512(b)));
}
CGRN_INLINE reg ISA(bits_up)(reg a) { return INTEGER512(slli, BITS512(a), CGRN_FRACTION_BITS); }
CGRN_INLINE reg ISA(bits_down)(reg a) { return INTEGER512(srli, BITS512(a), CGRN_FRACTION_BITS); }
