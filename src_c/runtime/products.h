/* A vector times a small matrix, with lanes holding columns. Included once per instruction set.
 *
 * Columns are taken in blocks of four, two or one registers. Narrow blocks split the rows among
 * several sums, so that four chains are always in flight. The order of every sum depends on the
 * matrix and the instruction set alone, and not on how many vectors are multiplied at once. */

#ifndef CGRN_MATRIX
#define CGRN_MATRIX
/* Rows are `stride` apart, and padded with zeros to a multiple of CGRN_NARROW. */
typedef struct {
    const real *rows;
    size_t n_rows, n_columns, stride;
} cgrn_matrix;

#define CGRN_MOST_VECTORS 4

/* The shortest stride. */
#define CGRN_NARROW 16

/* A matrix of that stride, with what follows from it made plain to the compiler. */
static CGRN_FORCE_INLINE cgrn_matrix cgrn_narrow(cgrn_matrix matrix) {
    const size_t n_columns = CGRN_MIN(matrix.n_columns, CGRN_NARROW);
    return (cgrn_matrix){matrix.rows, matrix.n_rows, n_columns, CGRN_NARROW};
}
#endif

/* sums[v][register] = start + in[v step] times the matrix, in the columns of one block */
CGRN_INLINE void ISA(multiply_block)(cgrn_matrix matrix, const real *start, size_t column,
                                     size_t regs, size_t n, const real *in, size_t step,
                                     reg sums[][4]) {
    const size_t chains = 4 / regs;
    const real *row = matrix.rows + column;
    CGRN_UNROLL
    for (size_t at = 0; at < 4 * n; at++)
        sums[at / 4][at % 4] =
            start && at % 4 < regs ? ISA(load)(start + column + at % 4 * CGRN_LANES) : ISA(set)(0);
    CGRN_UNROLL_WIDE
    for (size_t left = matrix.n_rows / chains; left;
         left--, in += chains, row += chains * matrix.stride) {
        CGRN_UNROLL
        for (size_t at = 0; at < 4 * n; at++) {
            const size_t v = at / 4, j = at % 4;
            const reg weights = ISA(load)(row + j / regs * matrix.stride + j % regs * CGRN_LANES);
            sums[v][j] = ISA(fma)(ISA(set)(in[v * step + j / regs]), weights, sums[v][j]);
        }
    }
    CGRN_UNROLL
    for (size_t i = 0; i < chains - 1; i++) {
        if (i >= matrix.n_rows % chains) break;
        CGRN_UNROLL
        for (size_t at = 0; at < regs * n; at++) {
            const size_t v = at / regs, j = i * regs + at % regs;
            const reg weights = ISA(load)(row + i * matrix.stride + at % regs * CGRN_LANES);
            sums[v][j] = ISA(fma)(ISA(set)(in[v * step + i]), weights, sums[v][j]);
        }
    }
    CGRN_UNROLL
    for (size_t v = 0; v < n; v++) {
        reg *sum = sums[v];
        if (regs < 4) sum[0] = ISA(add)(sum[0], sum[2]), sum[1] = ISA(add)(sum[1], sum[3]);
        if (regs < 2) sum[0] = ISA(add)(sum[0], sum[1]);
    }
}

/* Runs finish(v, column, register) on each register of start + in[v step] times the matrix, for v
 * below the constant n. `start` may be NULL. Narrow registers always go in fours. */
/* clang-format off */
#define CGRN_BLOCK(regs, matrix, start, n, in, step, finish) {                                     \
        reg sums_[CGRN_MOST_VECTORS][4];                                                           \
        ISA(multiply_block)(matrix, start, column_, regs, n, in, step, sums_);                     \
        CGRN_UNROLL_VECTORS                                                                        \
        for (size_t at_ = 0; at_ < regs * (n); at_++)                                              \
            finish(at_ / regs, column_ + at_ % regs * CGRN_LANES, sums_[at_ / regs][at_ % regs]);  \
        column_ += regs * CGRN_LANES;                                                              \
    }
#define CGRN_MULTIPLY(matrix, ...) {                                                               \
        size_t column_ = 0;                                                                        \
        const size_t end_ = (matrix).n_columns, spare_ = CGRN_LANES > 2 ? 3 * CGRN_LANES : 0;      \
        while (column_ + spare_ < end_) CGRN_BLOCK(4, matrix, __VA_ARGS__)                         \
        if (spare_ && column_ + CGRN_LANES < end_) CGRN_BLOCK(2, matrix, __VA_ARGS__)              \
        if (spare_ && column_ < end_) CGRN_BLOCK(1, matrix, __VA_ARGS__)                           \
    }
/* clang-format on */

/* out = in times the matrix; and times `factors`, column by column, unless they are NULL */
CGRN_INLINE void ISA(multiply_here)(cgrn_matrix matrix, const real *in, const real *factors,
                                    real *out){
#define CGRN_STEP(v, column, sum)                                                                  \
    ISA(store)(out + column, factors ? ISA(mul)(sum, ISA(load)(factors + column)) : sum)
    CGRN_MULTIPLY(matrix, NULL, 1, in, 0, CGRN_STEP)
#undef CGRN_STEP
}

/* The same in a function of its own. */
CGRN_APART void ISA(multiply_apart)(const cgrn_matrix *matrix, const real *in, const real *factors,
                                    real *out) {
    ISA(multiply_here)(*matrix, in, factors, out);
}

/* Whichever of the two is quicker. */
CGRN_INLINE void ISA(multiply)(cgrn_matrix matrix, const real *in, const real *factors, real *out) {
    if (CGRN_LANES > 1 && matrix.stride == CGRN_NARROW) {
        ISA(multiply_here)(cgrn_narrow(matrix), in, factors, out);
    } else if (CGRN_LANES > 1 && CGRN_KNOWN_SIZES) {
        ISA(multiply_here)(matrix, in, factors, out);
    } else {
        const cgrn_matrix copy = matrix;
        ISA(multiply_apart)(&copy, in, factors, out);
    }
}

/* out = a b, number by number, in whole registers */
CGRN_INLINE void ISA(scale)(size_t count, const real *a, const real *b, real *out) {
    CGRN_UNROLL_WIDE
    for (size_t i = 0; i < count; i += CGRN_LANES)
        ISA(store)(out + i, ISA(mul)(ISA(load)(a + i), ISA(load)(b + i)));
}

/* For count >= 1, where `a` is padded with zeros to whole registers. */
CGRN_INLINE real ISA(short_dot)(size_t count, const real *a, const real *b) {
    reg sum = ISA(mul)(ISA(load)(a), ISA(load)(b));
    CGRN_UNROLL_WIDE
    for (size_t i = CGRN_LANES; i < count; i += CGRN_LANES)
        sum = ISA(fma)(ISA(load)(a + i), ISA(load)(b + i), sum);
    return ISA(total)(sum);
}

/* gradient += the gradient by x of a function whose gradient by z is `in` times the matrix */
CGRN_INLINE_KNOWN void ISA(add_to_any_gradient)(cgrn_affine map, cgrn_matrix matrix, const real *in,
                                                real *gradient) {
    enum { group = CGRN_MIN(32, CGRN_ROUND_UP(CGRN_INPUTS_ROOM, CGRN_NARROW)) };
    real slopes[group];
    for (size_t first = 0; first < map.rank; first += group, matrix.rows += group) {
        matrix.n_columns = CGRN_MIN((size_t)group, map.rank - first);
        ISA(multiply)(matrix, in, NULL, slopes);
        for (size_t axis = 0; axis < matrix.n_columns; axis++)
            cgrn_add_gradient(&map, first + axis, slopes[axis], gradient);
    }
}

/* The same, and quick for a diagonal W of few inputs. */
CGRN_INLINE void ISA(add_to_gradient)(const cgrn_affine *map, cgrn_matrix matrix, const real *in,
                                      real *gradient) {
    if (map->dense || map->chain || map->rank > CGRN_NARROW) {
        ISA(add_to_any_gradient)(*map, matrix, in, gradient);
        return;
    }
    real slopes[CGRN_MIN(CGRN_NARROW, CGRN_ROUND_UP(CGRN_INPUTS_ROOM, 4 * CGRN_LANES))];
    ISA(multiply)(cgrn_narrow(matrix), in, NULL, slopes);
    CGRN_UNROLL_WIDE
    for (size_t j = 0; j < map->rank; j++)
        gradient[j] += slopes[j] * map->matrix[j];
}
