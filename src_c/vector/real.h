/* The type in which networks are evaluated. */
#ifndef CGRN_REAL_H
#define CGRN_REAL_H

#include "platform.h"

typedef double real;

#if defined(__GNUC__) || defined(__clang__)
#define CGRN_UNUSED __attribute__((unused))
#else
#define CGRN_UNUSED
#endif

/* Before a loop whose count is a small constant once its function is inlined. */
#if defined(__clang__)
#define CGRN_UNROLL _Pragma("unroll")
#elif defined(__GNUC__)
#define CGRN_UNROLL _Pragma("GCC unroll 16")
#else
#define CGRN_UNROLL
#endif

#endif
