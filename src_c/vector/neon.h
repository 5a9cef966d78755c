/* AArch64 NEON primitives. platform.h lists their meanings. */
#define CGRN_ISA neon
#define CGRN_ISA_TARGET
#define CGRN_LANES 2

typedef float64x2_t reg;

CGRN_INLINE reg ISA(set)(double a) { return vdupq_n_f64(a); }
CGRN_INLINE reg ISA(load)(const double *from) { return vld1q_f64(from); }
CGRN_INLINE void ISA(store)(double *to, reg a) { vst1q_f64(to, a); }
CGRN_INLINE reg ISA(add)(reg a, reg b) { return vaddq_f64(a, b); }
CGRN_INLINE reg ISA(sub)(reg a, reg b) { return vsubq_f64(a, b); }
CGRN_INLINE reg ISA(mul)(reg a, reg b) { return vmulq_f64(a, b); }
CGRN_INLINE reg ISA(div)(reg a, reg b) { return vdivq_f64(a, b); }
CGRN_INLINE reg ISA(fma)(reg a, reg b, reg c) { return vfmaq_f64(c, a, b); }
CGRN_INLINE reg ISA(min)(reg a, reg b) { return vminq_f64(a, b); }
CGRN_INLINE reg ISA(sqrt)(reg a) { return vsqrtq_f64(a); }
CGRN_INLINE reg ISA(other_sqrt)(reg a) { return ISA(sqrt)(a); }
CGRN_INLINE reg ISA(rsqrt)(reg a) { return ISA(div)(ISA(set)(1), ISA(sqrt)(a)); }

CGRN_INLINE reg ISA(zero_below)(reg x, reg limit, reg a) {
    return vbslq_f64(vcltq_f64(x, limit), ISA(set)(0), a);
}

CGRN_INLINE double ISA(total)(reg a) { return vaddvq_f64(a); }

CGRN_INLINE reg ISA(bits_add)(reg a, reg b) {
    return vreinterpretq_f64_u64(vaddq_u64(vreinterpretq_u64_f64(a), vreinterpretq_u64_f64(b)));
}
CGRN_INLINE reg ISA(bits_and)(reg a, reg b) {
    return vreinterpretq_f64_u64(vandq_u64(vreinterpretq_u64_f64(a), vreinterpretq_u64_f64(b)));
}
CGRN_INLINE reg ISA(bits_up)(reg a) {
    return vreinterpretq_f64_u64(vshlq_n_u64(vreinterpretq_u64_f64(a), 52));
}
CGRN_INLINE reg ISA(bits_down)(reg a) {
    return vreinterpretq_f64_u64(vshrq_n_u64(vreinterpretq_u64_f64(a), 52));
}
