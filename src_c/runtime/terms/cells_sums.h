/* The sum over one cell's coefficients of a product of weights, one for each axis. Included once
 * per instruction set.
 *
 * Whole registers are loaded, so up to 15 numbers past the last coefficient are read. They are
 * finite, and are given no weight. */

/* One axis's weights. Past the order they are 0, up to CGRN_CELLS_MAX_ORDER. */
typedef real ISA(weights)[CGRN_LANES > CGRN_CELLS_MAX_ORDER ? CGRN_LANES : CGRN_CELLS_MAX_ORDER];

/* A register half as wide, where there is one, crosses fewer cache lines when half is enough. */
#undef CGRN_HALF
#if CGRN_LANES == CGRN_BY_PRECISION(8, 16)
#define CGRN_HALF(name) cgrn_avx2_##name
#else
#define CGRN_HALF(name) ISA(name)
#endif

/* All of a cell's B-splines at once, by Estrin's scheme, whose chain is half as long as Horner's.
 * `basis` has a row for each power of u. */
CGRN_INLINE void ISA(weigh)(const real *basis, size_t order, real u, real *weights) {
    const reg first = ISA(set)(u), second = ISA(mul)(first, first);
    for (size_t j = 0; j < order; j += CGRN_LANES) {
#define CGRN_PAIR(power)                                                                           \
    ISA(fma)(first, ISA(load)(basis + CGRN_CELLS_MAX_ORDER * (power + 1) + j),                     \
             ISA(load)(basis + CGRN_CELLS_MAX_ORDER * power + j))
        reg sum = ISA(fma)(second, CGRN_PAIR(2), CGRN_PAIR(0));
        if (order > 4) {
            const reg high =
                order > 6 ? ISA(fma)(second, CGRN_PAIR(6), CGRN_PAIR(4)) : CGRN_PAIR(4);
            sum = ISA(fma)(ISA(mul)(second, second), high, sum);
        }
#undef CGRN_PAIR
        ISA(store)(weights + j, sum);
    }
}

/* A register of neighbouring numbers in each line, summed over the axis before the last. Given
 * weights for the last axis, each line's registers are first summed along it. */
CGRN_INLINE reg ISA(sum_plane)(cgrn_cell_coefficients c, const real *weights, const real *last,
                               size_t n_lines, size_t order) {
    if (!last) {
        if (n_lines == 1) return ISA(load)(c.first + c.starts[0]);
        reg even = ISA(mul)(ISA(set)(weights[0]), ISA(load)(c.first + c.starts[0]));
        reg odd = ISA(mul)(ISA(set)(weights[1]), ISA(load)(c.first + c.starts[1]));
        CGRN_UNROLL
        for (size_t i = 2; i < n_lines; i += 2) {
            even = ISA(fma)(ISA(set)(weights[i]), ISA(load)(c.first + c.starts[i]), even);
            odd = ISA(fma)(ISA(set)(weights[i + 1]), ISA(load)(c.first + c.starts[i + 1]), odd);
        }
        return ISA(add)(even, odd);
    }
    reg sum = ISA(set)(0);
    for (size_t i = 0; i < n_lines; i++) {
        const real *line = c.first + c.starts[i];
        reg along = ISA(mul)(ISA(set)(last[0]), ISA(load)(line));
        CGRN_UNROLL
        for (size_t j = 1; j < order; j++)
            along = ISA(fma)(ISA(set)(last[j]), ISA(load)(line + j * c.n_outputs), along);
        sum = ISA(fma)(ISA(set)(weights[i]), along, sum);
    }
    return sum;
}

/* The same, from `shift` numbers further on, summed over every axis before the last. */
CGRN_INLINE reg ISA(sum_lines)(cgrn_cell_coefficients c, size_t shift, const real *const *weights,
                               const real *last, size_t d, size_t order) {
    c.first += shift;
    if (d == 1) return ISA(sum_plane)(c, (const real[]){1}, last, 1, order);
    if (d == 2) return ISA(sum_plane)(c, weights[0], last, order, order);
    const uint32_t *starts = c.starts;
    reg sum = ISA(set)(0);
    for (size_t i = 0; i < order; i++, starts += c.strides[0]) {
        c.starts = starts;
        for (size_t j = 0; j < (d == 4 ? order : 1); j++, c.starts += c.strides[1]) {
            const real weight = d == 4 ? weights[0][i] * weights[1][j] : weights[0][i];
            sum = ISA(fma)(ISA(set)(weight), ISA(sum_plane)(c, weights[d - 2], last, order, order),
                           sum);
        }
    }
    return sum;
}

CGRN_INLINE real ISA(sum_along_lanes)(cgrn_cell_coefficients c, const real *const *weights,
                                      size_t d, size_t order) {
    reg sum = ISA(set)(0);
    for (size_t j = 0; j < order; j += CGRN_LANES) {
        const reg last = ISA(load)(weights[d - 1] + j);
        const reg lines = ISA(sum_lines)(c, j, weights, NULL, d, order);
        sum = order <= CGRN_LANES ? ISA(mul)(last, lines) : ISA(fma)(last, lines, sum);
    }
    return ISA(total)(sum);
}

/* Each of these adds the sum for output k to y[k step], with d and the order constant. */

CGRN_INLINE void ISA(sum_few_outputs)(cgrn_cell_coefficients c, const real *const *weights,
                                      size_t d, size_t order, real *y, size_t step) {
    CGRN_UNROLL_WIDE
    for (size_t k = 0; k < c.n_outputs; k++, c.first += c.n_rows)
        y[k * step] += 2 * order <= CGRN_LANES ? CGRN_HALF(sum_along_lanes)(c, weights, d, order)
                                               : ISA(sum_along_lanes)(c, weights, d, order);
}

CGRN_INLINE void ISA(sum_many_outputs)(cgrn_cell_coefficients c, const real *const *weights,
                                       size_t d, size_t order, real *y, size_t step) {
    for (size_t k = 0; k < c.n_outputs; k += CGRN_LANES) {
        const reg sum = ISA(sum_lines)(c, k, weights, weights[d - 1], d, order);
        if (step == 1 && k + CGRN_LANES <= c.n_outputs) {
            ISA(store)(y + k, ISA(add)(ISA(load)(y + k), sum));
            continue;
        }
        real sums[CGRN_LANES];
        ISA(store)(sums, sum);
        for (size_t j = 0; j < CGRN_MIN(CGRN_LANES, c.n_outputs - k); j++)
            y[(k + j) * step] += sums[j];
    }
}

/* Either, for any d and order. The library has one copy of it. */
CGRN_INLINE_KNOWN void ISA(add_cell_sum)(const cgrn_cell_coefficients *c,
                                         const real *const *weights, size_t d, size_t order,
                                         real *y, size_t step) {
#define CGRN_CALL(d, order)                                                                        \
    (c->n_outputs <= CGRN_CELLS_FEW_OUTPUTS                                                        \
         ? ISA(sum_few_outputs)(*c, weights, d, order, y, step)                                    \
         : ISA(sum_many_outputs)(*c, weights, d, order, y, step))
    switch (d) {
    case 1: CGRN_WITH_CELL_ORDER(1, order, CGRN_CALL); break;
    case 2: CGRN_WITH_CELL_ORDER(2, order, CGRN_CALL); break;
    case 3: CGRN_WITH_CELL_ORDER(3, order, CGRN_CALL); break;
    default: CGRN_WITH_CELL_ORDER(4, order, CGRN_CALL);
    }
#undef CGRN_CALL
}
