/* The units of a perceptron, G(w . z - t), across a run of them. Included once per instruction set.
 *
 * A unit is packed as a centre is: its direction w, and then t as one more axis. At a kink the
 * slope is the mean of the two sides, and the curvature is 0. */

CGRN_INLINE tile ISA(magnitude)(tile s) {
    return v_bits_and(s, v_set(cgrn_from_bits(0x7fffffffffffffff)));
}

CGRN_INLINE tile ISA(sign)(tile s) {
    const tile zero = v_set(0), one = v_set(1);
    return v_sub(v_zero_below(s, zero, one), v_zero_below(v_sub(zero, s), zero, one));
}

/* The value, and the first and second derivatives by s. */
CGRN_INLINE jet ISA(activation)(cgrn_activation activation, tile s) {
    const tile zero = v_set(0), one = v_set(1), size = ISA(magnitude)(s);
    switch (activation) {
    case CGRN_GAUSSIAN_UNIT: {
        tile square = v_min(v_set(CGRN_EXP_CUTOFF), v_mul(s, s)), value = v_exp_negative(square);
        return (jet){value, v_mul(v_times(-2, s), value),
                     v_mul(v_fma(v_set(4), square, v_set(-2)), value)};
    }
    case CGRN_SIGMOID: { /* 1 / (1 + exp(-s)), from exp(-|s|), which cannot overflow */
        tile decay = v_exp_negative(size), upper = v_div(one, v_add(one, decay));
        tile lower = v_mul(decay, upper), slope = v_mul(lower, upper);
        tile value = v_add(lower, v_zero_below(s, zero, v_sub(upper, lower)));
        return (jet){value, slope, v_mul(slope, v_fma(v_set(-2), value, one))};
    }
    case CGRN_ABSOLUTE: return (jet){size, ISA(sign)(s), zero};
    case CGRN_RAMP:
        return (jet){v_zero_below(s, zero, s), v_times(0.5, v_add(one, ISA(sign)(s))), zero};
    case CGRN_LINEAR_SIGMOID: { /* (|s + 1| - |s - 1|) / 2 */
        tile inside = v_times(0.5, v_add(one, ISA(sign)(v_sub(one, size))));
        return (jet){v_mul(ISA(sign)(s), v_min(one, size)), inside, zero};
    }
    default: { /* the bump, (|s + 1| - 2 |s| + |s - 1|) / 2 */
        tile inside = v_times(-0.5, v_add(one, ISA(sign)(v_sub(one, size))));
        return (jet){v_sub(one, v_min(one, size)), v_mul(inside, ISA(sign)(s)), zero};
    }
    }
}

CGRN_INLINE jet ISA(unit)(cgrn_kernel kernel, size_t width, const double *z, const double *units) {
    tile s = v_sub(v_set(0), v_load(units + (width - 1) * CGRN_PANEL));
    for (size_t axis = 0; axis + 1 < width; axis++)
        s = v_fma(v_set(z[axis]), v_load(units + axis * CGRN_PANEL), s);
    return ISA(activation)((cgrn_activation)kernel.family, s);
}

/* The sum of c G over the units, without storing any G. */
CGRN_ROUTINE double ISA(units_sum)(cgrn_kernel kernel, size_t width, const double *z,
                                   const double *panels, size_t count, const double *coefficients) {
    tile sum = v_set(0);
    for (size_t i = 0; i < count; i += CGRN_TILE) {
        tile values = ISA(unit)(kernel, width, z, CGRN_CENTER(panels, width, i)).value;
        sum = v_fma(v_load(coefficients + i), values, sum);
    }
    return v_total(sum);
}

CGRN_INLINE void ISA(store_units)(int derivatives, cgrn_kernel kernel, size_t width,
                                  const double *z, const double *panels, size_t count,
                                  double *values, double *slopes, double *curvatures) {
    for (size_t i = 0; i < count; i += CGRN_TILE) {
        jet g = ISA(unit)(kernel, width, z, CGRN_CENTER(panels, width, i));
        v_store(values + i, g.value);
        if (!derivatives) continue;
        v_store(slopes + i, g.slope);
        v_store(curvatures + i, g.curvature);
    }
}
