/* Which instruction sets this processor and its operating system can run. */
#ifndef CGRN_PROCESSOR_H
#define CGRN_PROCESSOR_H

#include "platform.h"

/* Slowest first. A processor that runs one runs all before it. */
#if defined(CGRN_X86)
static const char *const cgrn_isa_names[] = {"scalar", "avx2", "avx512"};
#elif defined(CGRN_ARM)
static const char *const cgrn_isa_names[] = {"scalar", "neon"};
#else
static const char *const cgrn_isa_names[] = {"scalar"};
#endif

#if defined(CGRN_X86) && !defined(CGRN_SIMDE)

#if defined(_MSC_VER)
#include <intrin.h>
#define cgrn_cpuid(leaf, words) __cpuidex((int *)(words), leaf, 0)
#else
#include <cpuid.h>
#define cgrn_cpuid(leaf, words) __cpuid_count(leaf, 0, words[0], words[1], words[2], words[3])
#endif

/* Intel's Software Developer's Manual, volume 1, sections 14.3 and 15.2. */
static inline CGRN_TARGET("xsave") int cgrn_count_isas(void) {
    const unsigned fma_xsave_avx = 1u << 12 | 1u << 27 | 1u << 28, avx2 = 1u << 5,
                   avx512 = 1u << 16;
    const unsigned ymm_state = 0x06, zmm_state = 0xe6;
    unsigned highest[4], basic[4], extended[4];
    cgrn_cpuid(0, highest);
    cgrn_cpuid(1, basic);
    if (highest[0] < 7 || (basic[2] & fma_xsave_avx) != fma_xsave_avx) return 1;
    cgrn_cpuid(7, extended);
    unsigned saved = (unsigned)_xgetbv(0);
    if (!(extended[1] & avx2) || (saved & ymm_state) != ymm_state) return 1;
#if defined(__clang__) && !defined(__OPTIMIZE__)
    /* Every temporary is then on the stack, and tiles of AVX-512 would take it past 64 KiB. */
    return 2;
#endif
    return (extended[1] & avx512) && (saved & zmm_state) == zmm_state ? 3 : 2;
}

#else

static inline int cgrn_count_isas(void) { return sizeof cgrn_isa_names / sizeof *cgrn_isa_names; }

#endif
#endif
