/* The sum over one cell's coefficients of a product of weights, one for each axis. The rank d and
 * the order are constants wherever these are inlined. Included once per instruction set.
 *
 * Whole registers are loaded, so up to 15 numbers past the last coefficient are read. They are
 * finite, and are given no weight. */

/* One axis's weights. Past the order they are 0, up to CGRN_CELLS_MAX_ORDER. */
typedef real ISA(weights)[CGRN_LANES > CGRN_CELLS_MAX_ORDER ? CGRN_LANES : CGRN_CELLS_MAX_ORDER];

/* Horner's rule for all of a cell's B-splines at once: `basis` has a row for each power of u. */
CGRN_INLINE void ISA(weigh)(const real *basis, size_t order, real u, real *weights) {
    CGRN_UNROLL
    for (size_t j = 0; j < order; j += CGRN_LANES) {
        reg sum = ISA(load)(basis + CGRN_CELLS_MAX_ORDER * (order - 1) + j);
        CGRN_UNROLL
        for (size_t k = 2; k <= order; k++)
            sum = ISA(fma)(sum, ISA(set)(u),
                           ISA(load)(basis + CGRN_CELLS_MAX_ORDER * (order - k) + j));
        ISA(store)(weights + j, sum);
    }
}

CGRN_INLINE reg ISA(sum_line)(const real *c, size_t stride, const real *weights, size_t order) {
    reg sum = ISA(mul)(ISA(set)(weights[0]), ISA(load)(c));
    CGRN_UNROLL
    for (size_t i = 1; i < order; i++)
        sum = ISA(fma)(ISA(set)(weights[i]), ISA(load)(c + i * stride), sum);
    return sum;
}

CGRN_INLINE reg ISA(sum_plane)(const real *c, const uint32_t *strides, const real *const *weights,
                               size_t order) {
    reg sum = ISA(set)(0);
    for (size_t i = 0; i < order; i++, c += strides[0])
        sum =
            ISA(fma)(ISA(set)(weights[0][i]), ISA(sum_line)(c, strides[1], weights[1], order), sum);
    return sum;
}

/* Sums a register of neighbouring numbers over the first n axes. */
CGRN_INLINE reg ISA(sum_axes)(const real *c, const uint32_t *strides, const real *const *weights,
                              size_t n, size_t order) {
    if (n == 0) return ISA(load)(c);
    if (n == 1) return ISA(sum_line)(c, strides[0], weights[0], order);
    if (n == 2) return ISA(sum_plane)(c, strides, weights, order);
    reg sum = ISA(set)(0);
    for (size_t i = 0; i < order; i++)
        for (size_t j = 0; j < (n == 4 ? order : 1); j++) {
            const real weight = n == 4 ? weights[0][i] * weights[1][j] : weights[0][i];
            const reg plane = ISA(sum_plane)(c + i * strides[0] + j * strides[1], strides + n - 2,
                                             weights + n - 2, order);
            sum = ISA(fma)(ISA(set)(weight), plane, sum);
        }
    return sum;
}

/* y[k step] += the sum for output k, of q. A few outputs share the lanes with the last axis; more
 * have the lanes to themselves. */
CGRN_INLINE void ISA(add_cell_sum)(const real *c, const uint32_t *strides,
                                   const real *const *weights, size_t d, size_t order, size_t q,
                                   real *y, size_t step) {
    const real *last = weights[d - 1];
    real sums[CGRN_CELLS_MAX_ORDER / 2 * CGRN_LANES];
    if (q == 1) {
        static const real first_eight[16] = {1, 1, 1, 1, 1, 1, 1, 1};
        reg sum = ISA(load)(last);
        if (CGRN_LANES > CGRN_CELLS_MAX_ORDER) sum = ISA(mul)(sum, ISA(load)(first_eight));
        sum = ISA(mul)(sum, ISA(sum_axes)(c, strides, weights, d - 1, order));
        for (size_t j = CGRN_LANES; j < order; j += CGRN_LANES)
            sum = ISA(fma)(ISA(load)(last + j),
                           ISA(sum_axes)(c + j, strides, weights, d - 1, order), sum);
        *y += ISA(total)(sum);
    } else if (2 * q <= CGRN_LANES) {
        for (size_t j = 0; j < order * q; j += CGRN_LANES)
            ISA(store)(sums + j, ISA(sum_axes)(c + j, strides, weights, d - 1, order));
        for (size_t k = 0; k < q; k++) {
            real sum = last[0] * sums[k];
            CGRN_UNROLL
            for (size_t j = 1; j < order; j++)
                sum += last[j] * sums[j * q + k];
            y[k * step] += sum;
        }
    } else {
        for (size_t k = 0; k < q; k += CGRN_LANES) {
            const reg sum = ISA(sum_axes)(c + k, strides, weights, d, order);
            if (step == 1 && k + CGRN_LANES <= q) {
                ISA(store)(y + k, ISA(add)(ISA(load)(y + k), sum));
                continue;
            }
            ISA(store)(sums, sum);
            for (size_t j = 0; j < CGRN_MIN(CGRN_LANES, q - k); j++)
                y[(k + j) * step] += sums[j];
        }
    }
}
