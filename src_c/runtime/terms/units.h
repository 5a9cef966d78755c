/* A perceptron's layer: the sum over units of c G(w . z - t).
 *
 * A unit is packed as a centre is: its direction w, and then t as one more axis. At a kink the
 * slope is the mean of the two sides, and the curvature is 0. */

#ifdef CGRN_LOADING
static inline void cgrn_read_units(cgrn_cursor *cursor, const cgrn_layout *layout,
                                   cgrn_term *term) {
    term->kernel.family = cgrn_read_choice(cursor, CGRN_N_ACTIVATIONS - 1);
    term->kernel.order = cgrn_read_count(cursor, 0, 0);
    cgrn_read_sum(cursor, layout, term, 1);
}

static inline void cgrn_lay_out_units(cgrn_pool *pool, const cgrn_layout *layout, cgrn_term *term) {
    cgrn_lay_out_sum(pool, layout, term, term->map.rank + 1);
}

static inline double cgrn_units_cost(const cgrn_layout *layout, const cgrn_term *term) {
    return cgrn_sum_cost(layout, term);
}
#endif /* CGRN_LOADING */

#ifdef CGRN_ISA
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
    case CGRN_BUMP: { /* (|s + 1| - 2 |s| + |s - 1|) / 2 */
        tile inside = v_times(-0.5, v_add(one, ISA(sign)(v_sub(one, size))));
        return (jet){v_sub(one, v_min(one, size)), v_mul(inside, ISA(sign)(s)), zero};
    }
    case CGRN_N_ACTIVATIONS: break;
    }
    return ISA(no_jet)();
}

CGRN_INLINE jet ISA(unit)(cgrn_kernel kernel, size_t width, const real *z, const real *units) {
    tile s = v_sub(v_set(0), v_load(units + (width - 1) * CGRN_PANEL));
    for (size_t axis = 0; axis + 1 < width; axis++)
        s = v_fma(v_set(z[axis]), v_load(units + axis * CGRN_PANEL), s);
    return ISA(activation)((cgrn_activation)kernel.family, s);
}

/* The sum of c G over the units, without storing any G. */
CGRN_ROUTINE real ISA(units_sum)(cgrn_kernel kernel, size_t width, const real *z,
                                 const real *panels, size_t count, const real *coefficients) {
    tile sum = v_set(0);
    for (size_t i = 0; i < count; i += CGRN_TILE) {
        tile values = ISA(unit)(kernel, width, z, CGRN_CENTER(panels, width, i)).value;
        sum = v_fma(v_load(coefficients + i), values, sum);
    }
    return v_total(sum);
}

CGRN_INLINE void ISA(store_units)(int derivatives, cgrn_kernel kernel, size_t width, const real *z,
                                  const real *panels, size_t count, real *values, real *slopes,
                                  real *curvatures) {
    for (size_t i = 0; i < count; i += CGRN_TILE) {
        jet g = ISA(unit)(kernel, width, z, CGRN_CENTER(panels, width, i));
        v_store(values + i, g.value);
        if (!derivatives) continue;
        v_store(slopes + i, g.slope);
        v_store(curvatures + i, g.curvature);
    }
}

CGRN_ROUTINE void ISA(units_values)(CGRN_UNUSED cgrn_purpose purpose, cgrn_kernel kernel,
                                    size_t width, const real *z, const real *panels, size_t count,
                                    real *values) {
    ISA(store_units)(0, kernel, width, z, panels, count, values, NULL, NULL);
}

CGRN_INLINE void ISA(add_units)(const cgrn_network *network, const cgrn_term *term, size_t n,
                                const real *z, real *y) {
    ISA(add_sum)(network, term, term->map.rank + 1, ISA(units_values), ISA(units_sum), n, z, y);
}

CGRN_INLINE void ISA(units_basis)(const cgrn_network *network, const cgrn_term *term, const real *z,
                                  real *row) {
    ISA(store_row)(ISA(units_values), term->kernel, term->map.rank + 1, z,
                   network->numbers + term->centers, term->n_centers, row);
}

CGRN_INLINE void ISA(add_units_derivatives)(const cgrn_network *network, const cgrn_term *term,
                                            const real *z, const real *chain, real *y,
                                            real *jacobian, real *hessian) {
    const cgrn_affine map = cgrn_locate_with_chain(network, &term->map, chain);
    const size_t d = map.n_slopes, width = map.rank + 1;
    _Alignas(CGRN_ALIGNMENT) real values[CGRN_RUN_ROOM], slopes[CGRN_RUN_ROOM],
        curvatures[CGRN_RUN_ROOM];
    real moments[CGRN_INPUTS_ROOM + 1];
    /* A unit's gradient is slope w, and -w is a radial kernel's z - t as seen from z = 0. */
    static const real nowhere[CGRN_INPUTS_ROOM + 1] = {0};
    centers_run run = ISA(first_run)(network, term, width);
    do {
        ISA(store_units)(2, term->kernel, width, z, run.panels, run.count, values, slopes,
                         curvatures);
        for (size_t k = 0; k < network->layout.n_sums; k++) {
            const real *c = run.coefficients + k * run.stride;
            y[k] += ISA(dot)(run.count, c, values);
            ISA(first_moments)(width, nowhere, run.panels, run.count, c, slopes, moments);
            for (size_t axis = 0; axis < map.rank; axis++)
                cgrn_add_gradient(&map, axis, -moments[axis], jacobian + k * d);
            if (!hessian) continue;
            ISA(add_sum_hessian)(&map, width, nowhere, run.panels, run.count, c, 0, curvatures,
                                 moments, hessian + k * d * d);
        }
    } while (ISA(next_run)(&run));
}
#endif /* CGRN_ISA */
