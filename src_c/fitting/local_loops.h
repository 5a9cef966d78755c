/* The loops of local.h. Included once per instruction set.
 *
 * Lanes cannot pivot, so the equations are made definite. With Q an orthonormal basis of P and
 * N = I - Q Q', the weights are w0 + N v, where w0 is the shortest that reproduces the polynomials
 * and (N A N + Q Q') v = N (k - A w0). Rows are first scaled so that A has entries of order 1. */
#include "../runtime/kernels.h"

#define batch ISA(local_batch)

/* Vectors have n entries, and then one for the query. */
typedef struct {
    size_t n, m;
    reg *A;            /* the lower triangle, row by row; later its Cholesky factor */
    reg *k;            /* the kernel at the query */
    reg *z, *features; /* [axis][n + 1], less the query's */
    reg *Q, *Y;        /* [m][n + 1] */
    reg *smoothing, *scale, *w, *b, *spare;
    reg health; /* 1, or 0 after a breakdown */
} batch;

CGRN_INLINE reg ISA(negative)(reg a) { return ISA(sub)(ISA(set)(0), a); }
CGRN_INLINE reg ISA(larger)(reg a, reg b) {
    return ISA(negative)(ISA(min)(ISA(negative)(a), ISA(negative)(b)));
}
CGRN_INLINE reg ISA(size_of)(reg a) { return ISA(larger)(a, ISA(negative)(a)); }

CGRN_INLINE reg ISA(inner)(size_t n, const reg *a, const reg *b) {
    reg even = ISA(set)(0), odd = even;
    for (size_t i = 0; i + 1 < n; i += 2)
        even = ISA(fma)(a[i], b[i], even), odd = ISA(fma)(a[i + 1], b[i + 1], odd);
    return n % 2 ? ISA(fma)(a[n - 1], b[n - 1], ISA(add)(even, odd)) : ISA(add)(even, odd);
}

CGRN_INLINE void ISA(add_multiple)(size_t n, reg factor, const reg *a, reg *sum) {
    for (size_t i = 0; i < n; i++)
        sum[i] = ISA(fma)(factor, a[i], sum[i]);
}

/* 1 / sqrt(pivot); or 0, noted in the health, for a pivot below `least`. */
CGRN_INLINE reg ISA(pivot_factor)(batch *s, reg pivot, reg least) {
    s->health = ISA(zero_below)(pivot, least, s->health);
    return ISA(zero_below)(pivot, least, ISA(rsqrt)(ISA(larger)(pivot, least)));
}

CGRN_INLINE void ISA(gather_offsets)(size_t n, size_t width, const double *table,
                                     const double *query, size_t count, const int32_t *neighbors,
                                     reg *columns, size_t lane) {
    for (size_t axis = 0; axis < width; axis++) {
        double *column = (double *)(columns + axis * (n + 1)) + lane;
        for (size_t j = 0; j <= n; j++)
            column[j * CGRN_LANES] = j < count && neighbors[j] >= 0
                                         ? table[(size_t)neighbors[j] * width + axis] - query[axis]
                                         : 0;
    }
}

/* Fills one lane. A missing point has a scale of 0. */
CGRN_INLINE void ISA(gather_fit)(batch *s, const cgrn_local *local,
                                 const cgrn_local_queries *queries, size_t i, size_t lane) {
    const size_t n = s->n, count = local->n_neighbors;
    const int32_t *neighbors = queries->neighbors + i * count;
    ISA(gather_offsets)(n, local->rank, local->points, queries->points + i * local->rank, count,
                        neighbors, s->z, lane);
    ISA(gather_offsets)(n, local->n_features, local->features,
                        queries->features + i * local->n_features, count, neighbors, s->features,
                        lane);
    for (size_t j = 0; j < n; j++) {
        const int is_there = j < count && neighbors[j] >= 0;
        ((double *)(s->scale + j))[lane] = is_there;
        ((double *)(s->smoothing + j))[lane] = is_there ? local->smoothing[neighbors[j]] : 0;
    }
}

/* The query is row n of the triangle, so k and G(0) follow A in memory. */
CGRN_INLINE void ISA(fill_kernels)(batch *s, const cgrn_local *local) {
    const size_t n = s->n, size = CGRN_ROUND_UP(cgrn_triangle(n + 1), 4);
    for (size_t i = 0; i < size; i++)
        s->A[i] = ISA(set)(0);
    for (size_t i = 0; i <= n; i++)
        for (size_t axis = 0; axis < local->rank; axis++) {
            const reg *z = s->z + axis * (n + 1), own = z[i];
            reg *row = s->A + cgrn_triangle(i);
            for (size_t j = 0; j < i; j++)
                row[j] = ISA(fma)(ISA(sub)(own, z[j]), ISA(sub)(own, z[j]), row[j]);
        }
#define CGRN_STEP(family)                                                                          \
    for (size_t i = 0; i < size; i += 4) {                                                         \
        double *at = (double *)(s->A + i);                                                         \
        v_store(at, ISA(kernel)(family, local->kernel.order, 1, v_load(at)).value);                \
    }
    CGRN_WITH_FAMILY(local->kernel.family, CGRN_STEP)
#undef CGRN_STEP
}

/* Scales A and k, and returns the kernels' size. The diagonal gains `jitter`. */
CGRN_INLINE reg ISA(balance)(batch *s, reg jitter) {
    const size_t n = s->n;
    reg typical = ISA(set)(1e-150);
    for (size_t j = 0; j <= n; j++)
        typical = ISA(larger)(typical, ISA(size_of)(s->k[j]));
    for (size_t i = 1; i < n; i++)
        typical = ISA(larger)(typical, ISA(size_of)(s->A[cgrn_triangle(i)]));
    for (size_t i = 0; i < n; i++) {
        const reg missing = ISA(sub)(ISA(set)(1), s->scale[i]);
        const reg total = ISA(add)(typical, ISA(size_of)(s->smoothing[i]));
        const reg own = s->scale[i] = ISA(mul)(s->scale[i], ISA(rsqrt)(total));
        reg *row = s->A + cgrn_triangle(i);
        row[i] = ISA(add)(row[i], s->smoothing[i]);
        for (size_t j = 0; j <= i; j++)
            row[j] = ISA(mul)(ISA(mul)(row[j], own), s->scale[j]);
        row[i] = ISA(add)(row[i], ISA(add)(missing, jitter));
        s->k[i] = ISA(mul)(s->k[i], own);
    }
    return typical;
}

/* Takes from v its part along the first m columns of Q, over `length` entries. */
CGRN_INLINE void ISA(remove_polynomials)(const batch *s, size_t m, size_t length, reg *v) {
    for (size_t a = 0; a < m; a++) {
        const reg *q = s->Q + a * (s->n + 1);
        ISA(add_multiple)(length, ISA(negative)(ISA(inner)(s->n, q, v)), q, v);
    }
}

/* Fills Q, by Gram-Schmidt done twice, and w with w0. The query's row goes along. */
CGRN_INLINE void ISA(span_polynomials)(batch *s, const cgrn_local *local) {
    const size_t n = s->n;
    s->scale[n] = ISA(set)(1);
    for (size_t a = 0; a < s->m; a++) {
        const reg *parent = s->Q + (size_t)local->recipes[2 * a] * (n + 1),
                  *feature = s->features + (size_t)local->recipes[2 * a + 1] * (n + 1);
        for (size_t j = 0; j <= n; j++)
            s->Q[a * (n + 1) + j] = a ? ISA(mul)(parent[j], feature[j]) : s->scale[j];
    }
    for (size_t j = 0; j < n; j++)
        s->w[j] = ISA(set)(0);
    for (size_t a = 0; a < s->m; a++) {
        reg *q = s->Q + a * (n + 1);
        const reg least = ISA(fma)(ISA(set)(1e-14), ISA(inner)(n, q, q), ISA(set)(1e-290));
        ISA(remove_polynomials)(s, a, n + 1, q);
        ISA(remove_polynomials)(s, a, n + 1, q);
        const reg factor = ISA(pivot_factor)(s, ISA(inner)(n, q, q), least);
        for (size_t j = 0; j <= n; j++)
            q[j] = ISA(mul)(q[j], factor);
        ISA(add_multiple)(n, q[n], q, s->w);
    }
}

/* Fills b with k - A w0, and turns A into N A N + Q Q' = A + Q Y' + Y Q'. */
CGRN_INLINE void ISA(project_matrix)(batch *s) {
    const size_t n = s->n, stride = n + 1;
    for (size_t i = 0; i < n; i++) {
        const reg *row = s->A + cgrn_triangle(i);
        for (size_t a = 0; a < s->m; a++) { /* Y = A Q */
            s->Y[a * stride + i] = ISA(inner)(i + 1, row, s->Q + a * stride);
            ISA(add_multiple)(i, s->Q[a * stride + i], row, s->Y + a * stride);
        }
        s->b[i] = s->k[i];
    }
    for (size_t a = 0; a < s->m; a++) { /* Y = (Q - Y - N Y) / 2 */
        reg *y = s->Y + a * stride;
        ISA(add_multiple)(n, ISA(negative)(s->Q[a * stride + n]), y, s->b);
        memcpy(s->spare, y, n * sizeof *y);
        ISA(remove_polynomials)(s, s->m, n, s->spare);
        for (size_t j = 0; j < n; j++)
            y[j] = ISA(mul)(ISA(set)(0.5),
                            ISA(sub)(s->Q[a * stride + j], ISA(add)(y[j], s->spare[j])));
    }
    for (size_t i = 0; i < n; i++)
        for (size_t a = 0; a < s->m; a++) {
            const reg *q = s->Q + a * stride, *y = s->Y + a * stride, qi = q[i], yi = y[i];
            reg *row = s->A + cgrn_triangle(i);
            for (size_t j = 0; j <= i; j++)
                row[j] = ISA(fma)(qi, y[j], ISA(fma)(yi, q[j], row[j]));
        }
}

/* Cholesky's factor, with its diagonal inverted. A direction with too small a pivot is dropped. */
CGRN_INLINE void ISA(factor)(batch *s, reg least) {
    for (size_t i = 0; i < s->n; i += 4) {
        reg *r0 = s->A + cgrn_triangle(i), *r1 = r0 + i + 1, *r2 = r1 + i + 2, *r3 = r2 + i + 3;
        for (size_t j = 0; j < i; j += 2) {
            const reg *u = s->A + cgrn_triangle(j), *v = u + j + 1;
            tile by_u = v_set(0), by_v = by_u;
            for (size_t t = 0; t < j; t++) {
                const tile column = {r0[t], r1[t], r2[t], r3[t]};
                by_u = v_fma(column, (tile){u[t], u[t], u[t], u[t]}, by_u);
                by_v = v_fma(column, (tile){v[t], v[t], v[t], v[t]}, by_v);
            }
            reg *rows[4] = {r0, r1, r2, r3};
            const reg sums[2][4] = {{by_u.p0, by_u.p1, by_u.p2, by_u.p3},
                                    {by_v.p0, by_v.p1, by_v.p2, by_v.p3}};
            for (size_t r = 0; r < 4; r++) {
                reg *at = rows[r] + j;
                at[0] = ISA(mul)(ISA(sub)(at[0], sums[0][r]), u[j]);
                at[1] = ISA(mul)(ISA(sub)(at[1], ISA(fma)(at[0], v[j], sums[1][r])), v[j + 1]);
            }
        }
        for (size_t r = i; r < i + 4; r++)
            for (size_t j = i; j <= r; j++) {
                reg *row = s->A + cgrn_triangle(r), *other = s->A + cgrn_triangle(j);
                const reg rest = ISA(sub)(row[j], ISA(inner)(j, row, other));
                row[j] = j < r ? ISA(mul)(rest, other[j]) : ISA(pivot_factor)(s, rest, least);
            }
    }
}

/* Completes w, and returns the variance. */
CGRN_INLINE reg ISA(solve_weights)(batch *s) {
    const size_t n = s->n;
    reg *b = s->b;
    reg explained = ISA(add)(ISA(inner)(n, s->w, s->k), ISA(inner)(n, s->w, b));
    ISA(remove_polynomials)(s, s->m, n, b);
    for (size_t i = 0; i < n; i++) {
        const reg *row = s->A + cgrn_triangle(i);
        b[i] = ISA(mul)(ISA(sub)(b[i], ISA(inner)(i, row, b)), row[i]);
    }
    explained = ISA(add)(explained, ISA(inner)(n, b, b));
    for (size_t i = n; i--;) {
        const reg *row = s->A + cgrn_triangle(i);
        b[i] = ISA(mul)(b[i], row[i]);
        ISA(add_multiple)(i, ISA(negative)(b[i]), row, b);
    }
    ISA(remove_polynomials)(s, s->m, n, b);
    for (size_t i = 0; i < n; i++)
        s->w[i] = ISA(mul)(ISA(add)(s->w[i], b[i]), s->scale[i]);
    return ISA(sub)(s->k[n], explained);
}

CGRN_ROUTINE void ISA(local_weights)(const cgrn_local *local, const cgrn_local_queries *queries,
                                     double *weights, double *variances, double *room) {
    const size_t n = cgrn_local_order(local), m = local->n_monomials, count = local->n_neighbors;
    /* Above the rounding of the projection, so that a semidefinite matrix can be factored. */
    const double jitter = 2 * DBL_EPSILON * sqrt((double)n);
    batch s = {.n = n, .m = m, .A = (reg *)(room + (0 - (uintptr_t)room) % 64 / 8)};
    s.k = s.A + cgrn_triangle(n), s.z = s.k + n + 4, s.features = s.z + local->rank * (n + 1);
    s.Q = s.features + local->n_features * (n + 1), s.Y = s.Q + m * (n + 1);
    s.smoothing = s.Y + m * (n + 1), s.scale = s.smoothing + n, s.w = s.scale + n + 1;
    s.b = s.w + n, s.spare = s.b + n;

    for (size_t first = 0; first < queries->count; first += CGRN_LANES) {
        const size_t n_lanes = CGRN_MIN(CGRN_LANES, queries->count - first);
        for (size_t lane = 0; lane < CGRN_LANES; lane++)
            ISA(gather_fit)(&s, local, queries, first + CGRN_MIN(lane, n_lanes - 1), lane);
        s.health = ISA(set)(1);
        ISA(fill_kernels)(&s, local);
        const reg rounding = ISA(mul)(ISA(set)(jitter), ISA(balance)(&s, ISA(set)(jitter)));
        ISA(span_polynomials)(&s, local);
        ISA(project_matrix)(&s);
        ISA(factor)(&s, ISA(set)(jitter / 4));
        const reg variance = ISA(add)(ISA(larger)(ISA(solve_weights)(&s), ISA(set)(0)), rounding);

        double lanes[CGRN_LANES];
        ISA(store)(lanes, ISA(mul)(variance, ISA(fma)(ISA(set)(2), s.health, ISA(set)(-1))));
        for (size_t lane = 0; lane < n_lanes; lane++) {
            variances[first + lane] = lanes[lane];
            for (size_t j = 0; j < count; j++)
                weights[(first + lane) * count + j] = ((const double *)(s.w + j))[lane];
        }
    }
}
