/* An exported model is compiled with its host's flags, which must not change its results. */
#if defined(__cplusplus)
#error "Compile this file as C. Its header can be included from C++."
#endif

/* exp rounds by adding and subtracting a constant: fast math would cancel the two, and x87
 * registers would not round. Fast math also assumes that there is no NaN. */
#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ == 2
#error "x87 arithmetic breaks this file: compile it with -msse2 -mfpmath=sse."
#elif defined(_MSC_VER) || (defined(__clang__) && defined(__x86_64__))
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

/* A model calls only part of the runtime. */
#if defined(__GNUC__) || defined(__clang__)
#pragma GCC diagnostic ignored "-Wunused-function"
#endif
