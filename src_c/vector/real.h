/* The type in which networks are evaluated: double, or float where CGRN_FLOAT32 is defined. */
#ifndef CGRN_REAL_H
#define CGRN_REAL_H

#include <float.h>

#include "platform.h"

#ifdef CGRN_FLOAT32
#define CGRN_BY_PRECISION(for_double, for_float) for_float
#else
#define CGRN_BY_PRECISION(for_double, for_float) for_double
#endif

typedef CGRN_BY_PRECISION(double, float) real;
typedef CGRN_BY_PRECISION(uint64_t, uint32_t) real_bits;

/* The fields of IEEE 754: a sign, a biased exponent, and a fraction of this many bits. */
#define CGRN_FRACTION_BITS CGRN_BY_PRECISION(52, 23)
#define CGRN_BIAS CGRN_BY_PRECISION(1023, 127)
#define CGRN_FRACTION_MASK (((real_bits)1 << CGRN_FRACTION_BITS) - 1)
#define CGRN_EXPONENT_MASK ((real_bits)(2 * CGRN_BIAS + 1) << CGRN_FRACTION_BITS)
#define CGRN_NAN_BITS (CGRN_EXPONENT_MASK | (real_bits)1 << (CGRN_FRACTION_BITS - 1))
#define CGRN_LEAST_NORMAL CGRN_BY_PRECISION(DBL_MIN, FLT_MIN)

static CGRN_FORCE_INLINE real cgrn_real_from_bits(real_bits bits) {
    real value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static CGRN_FORCE_INLINE real_bits cgrn_real_to_bits(real value) {
    real_bits bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* These go by the bits: a host that builds an exported model with -ffast-math has no NaN. */

static CGRN_FORCE_INLINE int cgrn_is_finite(real value) {
    return (real_bits)(cgrn_real_to_bits(value) << 1) < CGRN_EXPONENT_MASK << 1;
}

static CGRN_FORCE_INLINE int cgrn_is_nan(real value) {
    return (real_bits)(cgrn_real_to_bits(value) << 1) > CGRN_EXPONENT_MASK << 1;
}

static inline void cgrn_fill_nan(real *values, size_t count) {
    const real_bits nan = CGRN_NAN_BITS;
    for (size_t i = 0; i < count; i++)
        memcpy(values + i, &nan, sizeof nan);
}

static CGRN_FORCE_INLINE void cgrn_fill(real *values, size_t count, real value) {
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

static CGRN_FORCE_INLINE void cgrn_copy_reals(real *to, const real *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

#endif
