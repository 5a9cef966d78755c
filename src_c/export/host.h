/* An exported model is compiled with its host's flags, which must not change its results. */
#if defined(__cplusplus)
#error "Compile this file as C. Its header can be included from C++."
#endif

/* -Og inlines without sharing stack, which then exceeds 64 KiB, and no macro tells it from -O1. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__INTEL_COMPILER) &&                      \
    !defined(__NVCOMPILER) && !defined(__OPTIMIZE_SIZE__)
#pragma GCC optimize("O2")
#endif

#include "../vector/arithmetic.h"

/* A model calls only part of the runtime. */
#if defined(__GNUC__) || defined(__clang__)
#pragma GCC diagnostic ignored "-Wunused-function"
#endif

/* GCC warns of branches for other sizes before it finds that they are never taken. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Waggressive-loop-optimizations"
#endif
