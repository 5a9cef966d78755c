/* Holds the code that follows to IEEE 754 doubles, whatever the compiler's flags, or stops the
 * build. exp rounds by adding and subtracting a constant: fast math would cancel the two, and x87
 * registers would not round. Fast math also assumes that there is no NaN. */
#ifndef CGRN_ARITHMETIC_H
#define CGRN_ARITHMETIC_H

#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ == 2
#error "x87 arithmetic breaks this file: compile it with -msse2 -mfpmath=sse."
#elif !defined(CGRN_EVALUATION_ONLY) &&                                                            \
    (defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__))
/* No pragma brings back isfinite in GCC 12, Clang 22 or icx. Evaluation tests bits instead. */
#error "Fast math breaks this file: compile it with -fno-fast-math."
#elif defined(_MSC_VER) || (defined(__clang__) && defined(__x86_64__))
/* Unconditional, because icx's default fast math announces itself with no macro. */
#pragma float_control(precise, on)
#elif defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
#if defined(__GNUC__) && !defined(__clang__) && !defined(__INTEL_COMPILER) && !defined(__NVCOMPILER)
#pragma GCC optimize("no-fast-math")
#else
#error "Fast math breaks this file: compile it with -fno-fast-math."
#endif
#elif defined(__clang__)
/* Clang announces -fassociative-math with no macro. */
#pragma clang fp reassociate(off)
#endif

_Static_assert(sizeof 1.0 == 8, "Constants must be doubles: drop -fsingle-precision-constant.");

#endif
