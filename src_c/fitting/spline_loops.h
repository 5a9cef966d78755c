/* The loops of splines.h, on a chunk of rows. Included once per instruction set. */

/* Values come in fours, so AVX-512 borrows the registers of AVX2. */
#if CGRN_LANES > 4
#define NARROW(name) cgrn_avx2_##name
#define CGRN_NARROW_REG cgrn_avx2_reg
#else
#define NARROW(name) ISA(name)
#define CGRN_NARROW_REG reg
#endif
#define CGRN_NARROW_LANES CGRN_MIN(CGRN_LANES, 4)

CGRN_ROUTINE void ISA(locate_rows)(const cgrn_splines *splines, size_t axis, size_t n, size_t width,
                                   const double *x, const double *roots,
                                   cgrn_chunk *restrict chunk) {
    const size_t first = axis * splines->n_pieces;
    const double *knots = splines->knots + first;
    for (size_t i = 0; i < n; i++) {
        const double z = x[i * width + splines->columns[axis]];
        const size_t count = cgrn_count_knots_up_to(knots, splines->n_pieces, z),
                     piece = count - (count > 0);
        const double u = (z - knots[piece]) * splines->scales[first + piece];
        const double *c = splines->powers + 16 * (first + piece);
        for (int a = 0; a < 4; a += CGRN_NARROW_LANES) {
            CGRN_NARROW_REG sum = NARROW(load)(c + 12 + a);
            for (int power = 2; power >= 0; power--)
                sum = NARROW(fma)(sum, NARROW(set)(u), NARROW(load)(c + 4 * power + a));
            NARROW(store)(chunk->values[i] + a, NARROW(mul)(sum, NARROW(set)(roots[i])));
        }
        chunk->pieces[i] = (uint32_t)piece;
    }
}

CGRN_INLINE void ISA(add_four)(double factor, const double *restrict values,
                               double *restrict sums) {
    for (int a = 0; a < 4; a += CGRN_NARROW_LANES)
        NARROW(store)(sums + a, NARROW(fma)(NARROW(set)(factor), NARROW(load)(values + a),
                                            NARROW(load)(sums + a)));
}

/* `block` has a row for each B-spline of the first axis, `stride` apart. */
CGRN_ROUTINE void ISA(add_pair)(size_t n, const cgrn_chunk *restrict first,
                                const cgrn_chunk *restrict second, size_t stride,
                                double *restrict block) {
    for (size_t i = 0; i < n; i++) {
        double *corner = block + first->pieces[i] * stride + second->pieces[i];
        for (size_t a = 0; a < 4; a++)
            ISA(add_four)(first->values[i][a], second->values[i], corner + a * stride);
    }
}

CGRN_ROUTINE void ISA(add_chunk)(const cgrn_splines *splines, size_t n, size_t width,
                                 const double *x, const double *roots, size_t q, const double *y,
                                 cgrn_chunk *chunks, double *gram, double *moments) {
    const size_t each = splines->n_pieces + 3, size = splines->n_axes * each;
    for (size_t j = 0; j < splines->n_axes; j++) {
        ISA(locate_rows)(splines, j, n, width, x, roots, chunks + j);
        for (size_t k = 0; k < q; k++)
            for (size_t i = 0; i < n; i++)
                ISA(add_four)(y[i * q + k], chunks[j].values[i],
                              moments + k * size + j * each + chunks[j].pieces[i]);
        for (size_t other = 0; other <= j; other++)
            ISA(add_pair)(n, chunks + other, chunks + j, size, gram + (other * size + j) * each);
    }
}

#undef NARROW
#undef CGRN_NARROW_REG
