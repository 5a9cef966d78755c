/* What the source tells compilers, in each one's dialect. None of it changes a result. */
#ifndef CGRN_HINTS_H
#define CGRN_HINTS_H

#if defined(__GNUC__) || defined(__clang__)
#define CGRN_UNUSED __attribute__((unused))
#define CGRN_NO_INLINE __attribute__((noinline, unused))
#define CGRN_RARELY(condition) __builtin_expect(condition, 0)
#define CGRN_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
/* What was stored in the array is read back from it, and not kept in registers. */
#define CGRN_IN_MEMORY(array) __asm__("" : "+m"(array))
#else
#define CGRN_UNUSED
#define CGRN_NO_INLINE __declspec(noinline)
#define CGRN_RARELY(condition) (condition)
#define CGRN_ASSUME(condition) __assume(condition)
#define CGRN_IN_MEMORY(array) (void)0
#endif

/* An export of few terms sets this to 1: their sizes are then constants wherever code is inlined.
 */
#ifndef CGRN_KNOWN_SIZES
#define CGRN_KNOWN_SIZES 0
#endif

/* Before a loop whose count is a small constant once its function is inlined. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed" /* where it was not inlined */
#define CGRN_UNROLL _Pragma("unroll")
#elif defined(__GNUC__)
#define CGRN_UNROLL _Pragma("GCC unroll 16")
#else
#define CGRN_UNROLL
#endif

/* Before a loop whose count is a size of the model, which only an export knows. */
#if CGRN_KNOWN_SIZES && !defined(__OPTIMIZE_SIZE__)
#define CGRN_UNROLL_KNOWN CGRN_UNROLL
#else
#define CGRN_UNROLL_KNOWN
#endif

#endif
