/* The loops of summation.h. Included once per instruction set. */
#include "../runtime/panels.h"

/* `count` numbers that are `stride` apart, less `shift`, padded with zeros. */
CGRN_INLINE tile ISA(gather)(const double *from, size_t stride, size_t count, double shift) {
    double lanes[CGRN_TILE] = {0};
    for (size_t i = 0; i < count; i++)
        lanes[i] = from[i * stride] - shift;
    return v_load(lanes);
}

/* T[axis][degree] at a tile of the box's points */
CGRN_INLINE void ISA(chebyshev)(const cgrn_series *series, const cgrn_box *box, size_t first,
                                size_t count, tile T[3][CGRN_SERIES_DEGREES]) {
    const size_t rank = series->rank;
    T[0][0] = T[1][0] = T[2][0] = v_set(1);
    for (size_t axis = 0; axis < rank; axis++) {
        tile *t = T[3 - rank + axis];
        t[1] = ISA(gather)(box->points + first * rank + axis, rank, count, box->middle[axis]);
        t[1] = v_div(t[1], v_set(box->half_width));
        for (size_t k = 2; k < series->n_degrees; k++)
            t[k] = v_fma(v_add(t[1], t[1]), t[k - 1], v_times(-1, t[k - 2]));
    }
}

CGRN_ROUTINE void ISA(add_moments)(const cgrn_series *series, const cgrn_box *box, const double *c,
                                   double *moments) {
    const size_t q = series->n_outputs;
    tile T[3][CGRN_SERIES_DEGREES];
    for (size_t first = 0; first < box->count; first += CGRN_TILE) {
        const size_t count = CGRN_MIN(CGRN_TILE, box->count - first);
        ISA(chebyshev)(series, box, first, count, T);
        for (size_t k = 0; k < q; k++) {
            const tile weights = ISA(gather)(c + first * q + k, q, count, 0);
            for (size_t a = 0; a < cgrn_degrees_left(series, 0, 0); a++)
                for (size_t b = 0; b < cgrn_degrees_left(series, 1, a); b++) {
                    const tile outer = v_mul(weights, v_mul(T[0][a], T[1][b]));
                    const int32_t *places = cgrn_places(series, a, b);
                    double *own = moments + k * series->size;
                    for (size_t j = 0, left = series->n_degrees - a - b; j < left; j++)
                        own[places[j]] += ISA(total)(v_dot(outer, T[2][j]));
                }
        }
    }
}

CGRN_INLINE tile ISA(series_value)(const cgrn_series *series, const double *field,
                                   const tile *T[3]) {
    tile sum = v_set(0);
    /* Small terms first, so that they are not rounded away one by one. */
    for (size_t a = cgrn_degrees_left(series, 0, 0); a--;)
        for (size_t b = cgrn_degrees_left(series, 1, a); b--;) {
            const int32_t *places = cgrn_places(series, a, b);
            tile inner = v_set(0);
            for (size_t j = series->n_degrees - a - b; j--;)
                inner = v_fma(v_set(field[places[j]]), T[2][j], inner);
            sum = v_fma(v_mul(T[0][a], T[1][b]), inner, sum);
        }
    return sum;
}

CGRN_ROUTINE void ISA(add_field)(const cgrn_series *series, const cgrn_box *box,
                                 const double *field, size_t width, double *out) {
    const size_t q = series->n_outputs;
    tile T[3][CGRN_SERIES_DEGREES], slopes[CGRN_SERIES_DEGREES];
    double lanes[CGRN_TILE];
    for (size_t first = 0; first < box->count; first += CGRN_TILE) {
        const size_t count = CGRN_MIN(CGRN_TILE, box->count - first);
        ISA(chebyshev)(series, box, first, count, T);
        for (size_t part = 0; part < width; part++) {
            const tile *factors[3] = {T[0], T[1], T[2]};
            if (part) {
                const size_t axis = 2 - series->rank + part;
                slopes[0] = v_set(0), slopes[1] = v_set(1 / box->half_width);
                for (size_t k = 2; k < series->n_degrees; k++) {
                    tile half = v_fma(T[axis][1], slopes[k - 1], v_mul(slopes[1], T[axis][k - 1]));
                    slopes[k] = v_sub(v_add(half, half), slopes[k - 2]);
                }
                factors[axis] = slopes;
            }
            for (size_t k = 0; k < q; k++) {
                v_store(lanes, ISA(series_value)(series, field + k * series->size, factors));
                for (size_t i = 0; i < count; i++)
                    out[((first + i) * q + k) * width + part] += lanes[i];
            }
        }
    }
}

/* Centres packed at a time: they stay in the first-level cache while the queries pass over them. */
#define CGRN_NEAR_CHUNK 512

CGRN_INLINE void ISA(add_packed)(const cgrn_sources *sources, size_t rank, const double *panels,
                                 size_t count, const double *c, cgrn_targets targets) {
    const size_t q = sources->n_outputs, n = targets.count, width = targets.width;
    const double *z = targets.points;
    double *out = targets.out;
    _Alignas(64) double values[CGRN_NEAR_CHUNK], slopes[CGRN_NEAR_CHUNK];
    double gradient[3];
    for (size_t i = 0; i < n; i++, z += rank) {
        if (q * width == 1) {
            *out++ += ISA(kernel_sum)(sources->kernel, rank, z, panels, count, c);
            continue;
        }
        if (width == 1)
            ISA(store_jets)(CGRN_FOR_SUM, 0, sources->kernel, rank, z, panels, count, values, NULL,
                            NULL);
        else
            ISA(store_jets)(CGRN_FOR_SUM, 1, sources->kernel, rank, z, panels, count, values,
                            slopes, NULL);
        for (size_t k = 0; k < q; k++) {
            *out++ += ISA(dot)(count, c + k * CGRN_NEAR_CHUNK, values);
            if (width == 1) continue;
            ISA(first_moments)(rank, z, panels, count, c + k * CGRN_NEAR_CHUNK, slopes, gradient);
            for (size_t axis = 0; axis < rank; axis++)
                *out++ += gradient[axis];
        }
    }
}

/* Adds a tile of kernel values, times `own`, to the reactions; and times c, to the sum. */
CGRN_INLINE tile ISA(both_ways)(tile values, double own, const double *c, double *reactions,
                                tile sum) {
    v_store(reactions, v_fma(values, v_set(own), v_load(reactions)));
    return v_fma(values, v_load(c), sum);
}

/* As add_packed for values alone, and with reactions[outputs][CGRN_NEAR_CHUNK] filled too. */
CGRN_INLINE void ISA(add_mutual)(const cgrn_sources *sources, size_t rank, const double *panels,
                                 size_t count, const double *c, cgrn_targets targets,
                                 double *reactions) {
    const size_t q = sources->n_outputs, order = sources->kernel.order;
    _Alignas(64) double values[CGRN_NEAR_CHUNK];
    memset(reactions, 0, q * CGRN_NEAR_CHUNK * sizeof *reactions);
    for (size_t i = 0; i < targets.count; i++) {
        const double *z = targets.points + i * rank, *own = targets.c + i * q;
        /* The first output is summed while the next roots are under way. */
        tile sum = v_set(0);
#define CGRN_STEP(family)                                                                          \
    for (size_t j = 0; j < count; j += CGRN_TILE) {                                                \
        const tile g =                                                                             \
            ISA(radial)(CGRN_FOR_SUM, family, order, rank, z, CGRN_CENTER(panels, rank, j)).value; \
        if (q > 1) v_store(values + j, g);                                                         \
        sum = ISA(both_ways)(g, *own, c + j, reactions + j, sum);                                  \
    }
        CGRN_WITH_FAMILY(sources->kernel.family, CGRN_STEP)
#undef CGRN_STEP
        targets.out[i * q] += v_total(sum);
        for (size_t k = 1; k < q; k++) {
            const size_t at = k * CGRN_NEAR_CHUNK;
            sum = v_set(0);
            for (size_t j = 0; j < count; j += CGRN_TILE)
                sum =
                    ISA(both_ways)(v_load(values + j), own[k], c + at + j, reactions + at + j, sum);
            targets.out[i * q + k] += v_total(sum);
        }
    }
}

CGRN_ROUTINE void ISA(add_near)(const cgrn_sources *sources, size_t n_ranges, const int32_t *ranges,
                                cgrn_targets targets) {
    const size_t rank = sources->rank, q = sources->n_outputs;
    _Alignas(64) double panels[3 * CGRN_NEAR_CHUNK], c[CGRN_SERIES_OUTPUTS * CGRN_NEAR_CHUNK];
    _Alignas(64) double reactions[CGRN_SERIES_OUTPUTS * CGRN_NEAR_CHUNK];
    size_t count = 0;
    for (size_t r = 0; r < n_ranges; r++)
        for (size_t j = (size_t)ranges[2 * r], stop = (size_t)ranges[2 * r + 1]; j < stop; j++) {
            const int is_last = r + 1 == n_ranges && j + 1 == stop;
            /* The last centre also pads the last tile, with coefficients of 0. */
            const size_t unpadded = count + 1;
            double share = 1;
            do {
                for (size_t axis = 0; axis < rank; axis++)
                    CGRN_CENTER(panels, rank, count)
                [axis * CGRN_PANEL] = sources->points[j * rank + axis];
                for (size_t k = 0; k < q; k++)
                    c[k * CGRN_NEAR_CHUNK + count] = share * sources->c[j * q + k];
                share = 0;
            } while (++count % CGRN_TILE && is_last);
            if (count < CGRN_NEAR_CHUNK && !is_last) continue;
            if (targets.reactions) {
                ISA(add_mutual)(sources, rank, panels, count, c, targets, reactions);
                for (size_t i = 0; i < unpadded; i++)
                    for (size_t k = 0; k < q; k++)
                        *targets.reactions++ = reactions[k * CGRN_NEAR_CHUNK + i];
            } else {
                ISA(add_packed)(sources, rank, panels, count, c, targets);
            }
            count = 0;
        }
}

/* Each lane of a tile takes one output of one pair. */
CGRN_ROUTINE void ISA(translate)(const cgrn_series *series, const cgrn_translation *matrix,
                                 cgrn_symmetries symmetries, size_t n_pairs, const cgrn_pair *pairs,
                                 const double *negligible, const double *from, double *to,
                                 double *room) {
    /* Not a power of two, which would crowd a lane into a few sets of the cache. */
    enum { stride = CGRN_TILE + 8 };
    const size_t q = series->n_outputs, size = series->size;
    double *in = room, *out = room + size * stride;
    for (size_t first = 0; first < n_pairs * q; first += CGRN_TILE) {
        const size_t count = CGRN_MIN(CGRN_TILE, n_pairs * q - first);
        double least = negligible ? INFINITY : 0x1p-100;
        for (size_t lane = 0; negligible && lane < count; lane++)
            least = CGRN_MIN(least, negligible[pairs[(first + lane) / q].from]);
        const int grade = cgrn_last_grade(matrix, least);
        const size_t extent = grade < 0 ? 0 : CGRN_MIN((size_t)matrix->extents[grade], size);

        for (size_t j = 0; count < CGRN_TILE && j < extent; j++)
            v_store(in + j * stride, v_set(0));
        for (size_t lane = 0; lane < count; lane++) {
            const cgrn_pair pair = pairs[(first + lane) / q];
            const double *own = from + ((size_t)pair.from * q + (first + lane) % q) * size;
            const int32_t *places = symmetries.places + (size_t)pair.symmetry * size;
            const double *signs = symmetries.signs + (size_t)pair.symmetry * size;
            for (size_t j = 0; j < extent; j++)
                in[j * stride + lane] = signs[j] * own[places[j]];
        }
        for (size_t j = 0; j < extent; j++) {
            const cgrn_entry *entry = matrix->entries + matrix->rows[2 * j],
                             *end = matrix->entries + matrix->rows[2 * j + 1];
            tile sum = v_set(0);
            for (; entry < end && entry->grade <= grade; entry++)
                sum = v_fma(v_set(entry->value), v_load(in + entry->column * stride), sum);
            v_store(out + j * stride, sum);
        }
        for (size_t lane = 0; lane < count; lane++) {
            const cgrn_pair pair = pairs[(first + lane) / q];
            double *own = to + ((size_t)pair.to * q + (first + lane) % q) * size;
            const int32_t *places = symmetries.places + (size_t)pair.symmetry * size;
            const double *signs = symmetries.signs + (size_t)pair.symmetry * size;
            for (size_t j = 0; j < extent; j++)
                own[places[j]] += signs[j] * out[j * stride + lane];
        }
    }
}

static const cgrn_summation_loops ISA(summation) = {ISA(add_moments), ISA(add_field), ISA(add_near),
                                                    ISA(translate)};
