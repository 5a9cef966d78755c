/* The passes of fast summation, against sums in long double. */
#include "../fitting/summation.h"
#include "support/harness.h"
#include "support/reference.h"

enum { DEGREES = 6, OUTPUTS = 2, N = 37, MOST = CGRN_SERIES_DEGREES };

static int32_t places[MOST][MOST][MOST];
static size_t exponents[DEGREES * DEGREES * DEGREES][3];

static cgrn_series make_series(size_t rank) {
    size_t size = 0;
    for (size_t a = 0; a < (rank > 2 ? DEGREES : 1); a++)
        for (size_t b = 0; b < (rank > 1 ? DEGREES - a : 1); b++)
            for (size_t c = 0; a + b + c < DEGREES; c++) {
                memcpy(exponents[size], (size_t[]){a, b, c}, sizeof *exponents);
                places[a][b][c] = (int32_t)size++;
            }
    return (cgrn_series){rank, DEGREES, size, OUTPUTS, (const int32_t *)places};
}

/* A term of the series in the box from 1 to 5: its value for part 0, and then its gradient. */
static exact term(size_t rank, size_t index, const double *point, size_t part) {
    exact product = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        const exact angle = acosl((point[axis] - 3.0L) / 2), n = exponents[index][3 - rank + axis];
        product *= part == axis + 1 ? n * sinl(n * angle) / sinl(angle) / 2 : cosl(n * angle);
    }
    return product;
}

static void moments_and_fields_are_in_chebyshev_polynomials(void) {
    for (size_t rank = 1; rank <= 3; rank++) {
        const cgrn_series series = make_series(rank);
        const size_t size = series.size, width = 1 + rank;
        double *points = random_array(N * rank, 1, 5), *c = random_array(N * OUTPUTS, -1, 1);
        double *moments = random_array(OUTPUTS * size, 1, 1);
        double *out = random_array(N * OUTPUTS * width, 1, 1);
        const cgrn_box box = {N, points, (double[]){3, 3, 3}, 2};
        cgrn_add_moments(&series, &box, c, moments);
        cgrn_add_field(&series, &box, moments, width, out);
        for (size_t j = 0; j < OUTPUTS * size; j++) {
            exact sum = 1;
            for (size_t i = 0; i < N; i++)
                sum += c[i * OUTPUTS + j / size] * term(rank, j % size, points + i * rank, 0);
            CHECK(is_within(1e-12L, moments[j], sum), "moment %zu, rank %zu", j, rank);
        }
        for (size_t i = 0; i < N * OUTPUTS * width; i++) {
            const double *point = points + i / width / OUTPUTS * rank;
            exact sum = 1;
            for (size_t j = 0; j < size; j++)
                sum += moments[i / width % OUTPUTS * size + j] * term(rank, j, point, i % width);
            CHECK(is_within(1e-11L, out[i], sum), "field %zu, rank %zu", i, rank);
        }
        free(points), free(c), free(moments), free(out);
    }
}

/* The ranges are together longer than one chunk, and end in the middle of a tile. */
static void check_near(cgrn_kernel kernel, size_t rank, size_t q, size_t width, int is_mutual) {
    const int32_t ranges[] = {0, 1, 50, 601};
    double *t = random_array(601 * rank, 0, 1), *c = random_array(601 * q, -1, 1);
    double *z = random_array(2 * rank, 0, 1), *out = random_array(2 * q * width, 1, 1);
    double *reactions = is_mutual ? nan_array(552 * q) : NULL;
    cgrn_add_near(&(cgrn_sources){kernel, rank, q, t, c}, 2, ranges,
                  (cgrn_targets){2, width, z, out, c, reactions});
    for (size_t i = 0; is_mutual && i < 552 * q; i++) {
        const double *center = t + (i < q ? 0 : 49 + i / q) * rank;
        exact sum = 0;
        for (size_t j = 0; j < 2; j++)
            sum += c[j * q + i % q] *
                   exact_kernel(kernel, exact_squared_distance(rank, z + j * rank, center)).value;
        CHECK(is_within(1e-13L, reactions[i], sum), "reaction %zu", i);
    }
    for (size_t i = 0; i < 2 * q * width; i++) {
        const double *query = z + i / width / q * rank;
        const size_t part = i % width;
        exact sum = 1;
        for (size_t j = 0; j < 601; j += j ? 1 : 50) {
            const exact_jet g =
                exact_kernel(kernel, exact_squared_distance(rank, query, t + j * rank));
            sum += c[j * q + i / width % q] *
                   (part ? g.slope * ((exact)query[part - 1] - t[j * rank + part - 1]) : g.value);
        }
        CHECK(is_within(1e-11L, out[i], sum), "family %zu, entry %zu", (size_t)kernel.family, i);
    }
    free(t), free(c), free(z), free(out), free(reactions);
}

static void near_sums_cover_their_ranges(void) {
    for (size_t k = 0; k < N_KERNELS; k++) {
        const size_t rank = 1 + k % 3;
        check_near(kernels[k], rank, 1, 1, 0);
        check_near(kernels[k], rank, 1 + k % 4, 1, 1);
        check_near(kernels[k], rank, CGRN_SERIES_OUTPUTS, k % 2 ? 1 : 1 + rank, 0);
    }
}

/* The matrix is [[1, 2^-20], [0, 1/2]]. The second symmetry swaps the terms and negates one. */
static void translation_applies_symmetries_and_drops_what_is_negligible(void) {
    const cgrn_entry entries[] = {{1, 0, 0}, {0x1p-20, 1, 20}, {0.5, 1, 1}};
    int32_t extents[CGRN_GRADES];
    for (size_t grade = 0; grade < CGRN_GRADES; grade++)
        extents[grade] = 2;
    const cgrn_translation matrix = {1, entries, (int32_t[]){0, 2, 2, 3}, extents};
    const cgrn_symmetries symmetries = {(int32_t[]){0, 1, 1, 0}, (double[]){1, 1, 1, -1}};
    const cgrn_series series = {1, 2, 2, 1, NULL};
    cgrn_pair pairs[N];
    for (int32_t i = 0; i < N; i++)
        pairs[i] = (cgrn_pair){i % 2, 0, i % 2};
    for (int is_kept = 0; is_kept < 2; is_kept++) {
        _Alignas(64) double room[2 * CGRN_TRANSLATION_ROOM];
        double to[4] = {0};
        const double faint = is_kept * 0x1p-20, negligible = is_kept ? 1e-9 : 1e-3;
        cgrn_translate(&series, &matrix, symmetries, N, pairs, &negligible, (double[]){3, 5}, to,
                       room);
        const double sums[] = {19 * (3 + 5 * faint), 19 * 2.5, 18 * 1.5, 18 * (5 - 3 * faint)};
        CHECK(same_bits(to, sums, 4), "%g %g %g %g", to[0], to[1], to[2], to[3]);
    }
}

MAIN(moments_and_fields_are_in_chebyshev_polynomials, near_sums_cover_their_ranges,
     translation_applies_symmetries_and_drops_what_is_negligible)
