/* Portable primitives: one double at a time. platform.h lists their meanings. */
#define CGRN_ISA scalar
#define CGRN_ISA_TARGET
#define CGRN_LANES 1

typedef double reg;

CGRN_INLINE reg ISA(set)(double a) { return a; }
CGRN_INLINE reg ISA(load)(const double *from) { return *from; }
CGRN_INLINE void ISA(store)(double *to, reg a) { *to = a; }
CGRN_INLINE reg ISA(add)(reg a, reg b) { return a + b; }
CGRN_INLINE reg ISA(sub)(reg a, reg b) { return a - b; }
CGRN_INLINE reg ISA(mul)(reg a, reg b) { return a * b; }
CGRN_INLINE reg ISA(div)(reg a, reg b) { return a / b; }
/* Not libm's fma: without the instruction it is emulated, and very slow. */
CGRN_INLINE reg ISA(fma)(reg a, reg b, reg c) { return a * b + c; }
CGRN_INLINE reg ISA(min)(reg a, reg b) { return a < b ? a : b; }
CGRN_INLINE reg ISA(sqrt)(reg a) { return sqrt(a); }
CGRN_INLINE reg ISA(other_sqrt)(reg a) { return ISA(sqrt)(a); }
CGRN_INLINE reg ISA(rsqrt)(reg a) { return 1 / sqrt(a); }
CGRN_INLINE reg ISA(zero_below)(reg x, reg limit, reg a) { return x < limit ? 0 : a; }
CGRN_INLINE double ISA(total)(reg a) { return a; }

CGRN_INLINE reg ISA(bits_add)(reg a, reg b) {
    return cgrn_from_bits(cgrn_to_bits(a) + cgrn_to_bits(b));
}
CGRN_INLINE reg ISA(bits_and)(reg a, reg b) {
    return cgrn_from_bits(cgrn_to_bits(a) & cgrn_to_bits(b));
}
CGRN_INLINE reg ISA(bits_up)(reg a) { return cgrn_from_bits(cgrn_to_bits(a) << 52); }
CGRN_INLINE reg ISA(bits_down)(reg a) { return cgrn_from_bits(cgrn_to_bits(a) >> 52); }
