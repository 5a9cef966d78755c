/* Portable primitives: one real at a time. platform.h lists their meanings. */
#define CGRN_ISA scalar
#define CGRN_ISA_TARGET
#define CGRN_LANES 1
#define CGRN_REGISTERS 8

typedef real reg;

CGRN_INLINE reg ISA(set)(real a) { return a; }
CGRN_INLINE reg ISA(load)(const real *from) { return *from; }
CGRN_INLINE void ISA(store)(real *to, reg a) { *to = a; }
CGRN_INLINE reg ISA(add)(reg a, reg b) { return a + b; }
CGRN_INLINE reg ISA(sub)(reg a, reg b) { return a - b; }
CGRN_INLINE reg ISA(mul)(reg a, reg b) { return a * b; }
CGRN_INLINE reg ISA(div)(reg a, reg b) { return a / b; }
/* Not libm's fma: without the instruction it is emulated, and very slow. */
CGRN_INLINE reg ISA(fma)(reg a, reg b, reg c) { return a * b + c; }
CGRN_INLINE reg ISA(min)(reg a, reg b) { return a < b ? a : b; }
CGRN_INLINE reg ISA(max)(reg a, reg b) { return a > b ? a : b; }

CGRN_INLINE reg ISA(sqrt)(reg a) {
#if defined(CGRN_FLOAT32) && defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP)
    /* The compiler would add a call to libm for the sake of errno, and with it a kilobyte. */
    __asm__("vsqrt.f32 %0, %0" : "+t"(a));
    return a;
#else
    return CGRN_BY_PRECISION(sqrt, sqrtf)(a);
#endif
}

CGRN_INLINE reg ISA(other_sqrt)(reg a) { return ISA(sqrt)(a); }
CGRN_INLINE reg ISA(over_root)(reg a, reg b) { return ISA(div)(a, ISA(sqrt)(b)); }
CGRN_INLINE reg ISA(rsqrt)(reg a) { return 1 / ISA(sqrt)(a); }
CGRN_INLINE reg ISA(zero_below)(reg x, reg limit, reg a) { return x < limit ? 0 : a; }
CGRN_INLINE reg ISA(blend)(reg x, reg a, reg b) { return x > 0 ? a : b; }
CGRN_INLINE real ISA(total)(reg a) { return a; }

CGRN_INLINE reg ISA(bits_add)(reg a, reg b) {
    return cgrn_real_from_bits(cgrn_real_to_bits(a) + cgrn_real_to_bits(b));
}
CGRN_INLINE reg ISA(bits_and)(reg a, reg b) {
    return cgrn_real_from_bits(cgrn_real_to_bits(a) & cgrn_real_to_bits(b));
}
CGRN_INLINE reg ISA(bits_up)(reg a) {
    return cgrn_real_from_bits(cgrn_real_to_bits(a) << CGRN_FRACTION_BITS);
}
CGRN_INLINE reg ISA(bits_down)(reg a) {
    return cgrn_real_from_bits(cgrn_real_to_bits(a) >> CGRN_FRACTION_BITS);
}
