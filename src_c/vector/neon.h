/* AArch64 NEON primitives. platform.h lists their meanings. */
#define CGRN_ISA neon
#define CGRN_ISA_TARGET
#define CGRN_LANES CGRN_BY_PRECISION(2, 4)
#define CGRN_REGISTERS 32

typedef CGRN_BY_PRECISION(float64x2_t, float32x4_t) reg;

#define NEON(name) CGRN_BY_PRECISION(name##_f64, name##_f32)

CGRN_INLINE reg ISA(set)(real a) { return NEON(vdupq_n)(a); }
CGRN_INLINE reg ISA(load)(const real *from) { return NEON(vld1q)(from); }
CGRN_INLINE void ISA(store)(real *to, reg a) { NEON(vst1q)(to, a); }
CGRN_INLINE reg ISA(add)(reg a, reg b) { return NEON(vaddq)(a, b); }
CGRN_INLINE reg ISA(sub)(reg a, reg b) { return NEON(vsubq)(a, b); }
CGRN_INLINE reg ISA(mul)(reg a, reg b) { return NEON(vmulq)(a, b); }
CGRN_INLINE reg ISA(div)(reg a, reg b) { return NEON(vdivq)(a, b); }
CGRN_INLINE reg ISA(fma)(reg a, reg b, reg c) { return NEON(vfmaq)(c, a, b); }
CGRN_INLINE reg ISA(min)(reg a, reg b) { return NEON(vminq)(a, b); }
CGRN_INLINE reg ISA(max)(reg a, reg b) { return NEON(vmaxq)(a, b); }
CGRN_INLINE reg ISA(sqrt)(reg a) { return NEON(vsqrtq)(a); }
CGRN_INLINE reg ISA(other_sqrt)(reg a) { return ISA(sqrt)(a); }
CGRN_INLINE reg ISA(over_root)(reg a, reg b) { return ISA(div)(a, ISA(sqrt)(b)); }
CGRN_INLINE reg ISA(rsqrt)(reg a) { return ISA(div)(ISA(set)(1), ISA(sqrt)(a)); }

CGRN_INLINE reg ISA(zero_below)(reg x, reg limit, reg a) {
    return NEON(vbslq)(NEON(vcltq)(x, limit), ISA(set)(0), a);
}

CGRN_INLINE reg ISA(blend)(reg x, reg a, reg b) { return NEON(vbslq)(NEON(vcgtzq)(x), a, b); }

CGRN_INLINE real ISA(total)(reg a) { return NEON(vaddvq)(a); }

#define NEON_BITS(a) CGRN_BY_PRECISION(vreinterpretq_u64_f64, vreinterpretq_u32_f32)(a)
#define NEON_INTEGER(name, a, b)                                                                   \
    CGRN_BY_PRECISION(vreinterpretq_f64_u64(name##_u64(a, b)),                                     \
                      vreinterpretq_f32_u32(name##_u32(a, b)))

CGRN_INLINE reg ISA(bits_add)(reg a, reg b) {
    return NEON_INTEGER(vaddq, NEON_BITS(a), NEON_BITS(b));
}
CGRN_INLINE reg ISA(bits_and)(reg a, reg b) {
    return NEON_INTEGER(vandq, NEON_BITS(a), NEON_BITS(b));
}
CGRN_INLINE reg ISA(bits_up)(reg a) {
    return NEON_INTEGER(vshlq_n, NEON_BITS(a), CGRN_FRACTION_BITS);
}
CGRN_INLINE reg ISA(bits_down)(reg a) {
    return NEON_INTEGER(vshrq_n, NEON_BITS(a), CGRN_FRACTION_BITS);
}
