/* What differs between compilers and processors, and how per-instruction-set code is named. */
#ifndef CGRN_PLATFORM_H
#define CGRN_PLATFORM_H

#include "arithmetic.h"
#include "hints.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* CGRN_SIMDE runs the x86 code on any processor, through portable intrinsics; it is for tests. */
#if defined(CGRN_SIMDE)
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
/* SIMDe 0.7 lacks this estimate. Here it is as far off as the hardware's may be. */
#undef _mm512_maskz_rsqrt14_pd
#define _mm512_maskz_rsqrt14_pd(mask, a)                                                           \
    _mm512_maskz_div_pd(mask, _mm512_set1_pd(1 + 0x1p-14),                                         \
                        _mm512_sqrt_pd(_mm512_mask_mov_pd(_mm512_set1_pd(1), mask, a)))
#define CGRN_X86
#elif defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>
#define CGRN_X86
#elif defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
#define CGRN_ARM
#endif

/* Each function names its own instruction set, so one file holds them all and needs no flags. */
#if defined(CGRN_SIMDE)
#define CGRN_TARGET(features)
#define CGRN_FORCE_INLINE inline
#elif defined(__GNUC__) || defined(__clang__)
#define CGRN_TARGET(features) __attribute__((target(features)))
/* Without optimisation, each inlined call would keep stack of its own: megabytes in all. Under
 * a sanitizer, each would take long to compile. */
#if defined(__OPTIMIZE__) && !defined(CGRN_SANITIZED)
#define CGRN_FORCE_INLINE inline __attribute__((always_inline, unused))
#else
#define CGRN_FORCE_INLINE inline __attribute__((unused))
#endif
#else
#define CGRN_TARGET(features)
#define CGRN_FORCE_INLINE __forceinline
#endif

/* An instruction set's header defines CGRN_ISA and CGRN_ISA_TARGET; these follow from them. */
#define CGRN_INLINE static CGRN_FORCE_INLINE CGRN_ISA_TARGET
#define CGRN_ROUTINE static inline CGRN_ISA_TARGET
#define CGRN_APART static CGRN_NO_INLINE CGRN_ISA_TARGET
#define CGRN_PASTE(isa, name) cgrn_##isa##_##name
#define CGRN_JOIN(isa, name) CGRN_PASTE(isa, name)
#define ISA(name) CGRN_JOIN(CGRN_ISA, name)

/* One register of CGRN_LANES reals. Each instruction set defines it, and on it:
 *
 *   set, load, store        broadcast; unaligned memory access
 *   add, sub, mul, div, fma fma(a, b, c) = a b + c, fused wherever the hardware can
 *   min, max                NaN if the second argument is NaN
 *   sqrt, rsqrt             within 2 ulp; rsqrt, 1 / sqrt, needs a positive argument
 *   over_root(a, b)         a / sqrt(b) within 2 ulp, for finite b >= 1
 *   other_sqrt              sqrt of a finite argument, by the multipliers where they can do it
 *   zero_below(x, limit, a) 0 where x < limit, else a
 *   blend(x, a, b)          a where x > 0, else b
 *   total                   the sum of the lanes, in a fixed order
 *   bits_add, bits_and, bits_up, bits_down
 *                           integer operations on the bit patterns; the shifts are by the
 *                           width of the fraction */
#define reg ISA(reg)

#if defined(CGRN_X86) || defined(CGRN_ARM)
#define CGRN_HAS_VECTORS 1
#define CGRN_ALIGNMENT 64
#else
#define CGRN_HAS_VECTORS 0
#define CGRN_ALIGNMENT 8 /* of scratch arrays: such a processor has little stack to spend */
#endif

#define CGRN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CGRN_ROUND_UP(n, step) (((n) + (step) - 1) / (step) * (step))

static inline double cgrn_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t cgrn_to_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

#endif
