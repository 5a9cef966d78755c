/* The inner loops: one query against a run of packed centres. Included once per instruction set.
 *
 * `panels` points at a panel, and `count` centres from there on are visited in whole tiles, so
 * every array that runs alongside them must be padded to a whole panel. */
#include "kernels.h"

CGRN_INLINE tile ISA(difference)(const real *z, const real *centers, size_t axis) {
    return v_sub(v_set(z[axis]), v_load(centers + axis * CGRN_PANEL));
}

/* From differences: the expanded square cancels near a centre. */
CGRN_INLINE tile ISA(squared_distance)(size_t rank, const real *z, const real *centers) {
    tile difference = ISA(difference)(z, centers, 0);
    tile sum = v_mul(difference, difference);
    for (size_t axis = 1; axis < rank; axis++) {
        difference = ISA(difference)(z, centers, axis);
        sum = v_fma(difference, difference, sum);
    }
    return sum;
}

CGRN_INLINE jet ISA(radial)(cgrn_purpose purpose, cgrn_family family, size_t order, size_t rank,
                            const real *z, const real *centers) {
    /* Distances on a few axes leave the multipliers time to take half the roots off the divider. */
    const int shares = purpose == CGRN_FOR_SUM && rank <= 5;
    return ISA(kernel)(family, order, shares, ISA(squared_distance)(rank, z, centers));
}

/* The sum of c G over the centres, without storing any G. */
CGRN_ROUTINE real ISA(kernel_sum)(cgrn_kernel kernel, size_t rank, const real *z,
                                  const real *panels, size_t count, const real *coefficients) {
    tile sum = v_set(0);
#define CGRN_STEP(family)                                                                          \
    for (size_t i = 0; i < count; i += CGRN_TILE) {                                                \
        jet g = ISA(radial)(CGRN_FOR_SUM, family, kernel.order, rank, z,                           \
                            CGRN_CENTER(panels, rank, i));                                         \
        sum = v_fma(v_load(coefficients + i), g.value, sum);                                       \
    }
    CGRN_WITH_FAMILY(kernel.family, CGRN_STEP)
#undef CGRN_STEP
    return v_total(sum);
}

/* Stores G and, up to the given number of derivatives, its slope and curvature. */
CGRN_INLINE void ISA(store_jets)(cgrn_purpose purpose, int derivatives, cgrn_kernel kernel,
                                 size_t rank, const real *z, const real *panels, size_t count,
                                 real *values, real *slopes, real *curvatures) {
#define CGRN_STEP(family)                                                                          \
    for (size_t i = 0; i < count; i += CGRN_TILE) {                                                \
        jet g = ISA(radial)(purpose, family, kernel.order, rank, z, CGRN_CENTER(panels, rank, i)); \
        v_store(values + i, g.value);                                                              \
        if (derivatives > 0) v_store(slopes + i, g.slope);                                         \
        if (derivatives > 1) v_store(curvatures + i, g.curvature);                                 \
    }
    CGRN_WITH_FAMILY(kernel.family, CGRN_STEP)
#undef CGRN_STEP
}

CGRN_INLINE real ISA(dot)(size_t count, const real *a, const real *b) {
    tile sum = v_set(0);
    for (size_t i = 0; i < count; i += CGRN_TILE)
        sum = v_fma(v_load(a + i), v_load(b + i), sum);
    return v_total(sum);
}

/* moments[axis] = the sum of a b (z - t)[axis] over the centres */
CGRN_ROUTINE void ISA(first_moments)(size_t rank, const real *z, const real *panels, size_t count,
                                     const real *a, const real *b, real *moments) {
    enum { group = CGRN_MIN(32, CGRN_INPUTS_ROOM + 1) };
    reg sums[group];
    for (size_t first = 0; first < rank; first += group) {
        const size_t width = CGRN_MIN((size_t)group, rank - first);
        for (size_t i = 0; i < count; i += CGRN_TILE) {
            const real *centers = CGRN_CENTER(panels, rank, i);
            tile weights = v_mul(v_load(a + i), v_load(b + i));
            for (size_t j = 0; j < width; j++) {
                reg part = v_dot(weights, ISA(difference)(z, centers, first + j));
                sums[j] = i ? ISA(add)(sums[j], part) : part;
            }
        }
        for (size_t j = 0; j < width; j++)
            moments[first + j] = ISA(total)(sums[j]);
    }
}
