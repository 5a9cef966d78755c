/* Cells, in files written here from docs/file-format.md: their sums, and their false fields. */
#include "support/harness.h"
#include "support/model.h"

/* A branch of 2 cells a side points, as on a chessboard, to two patches over the whole box. With
 * knots there is only the second patch. Lines overlap at random. */
enum { N_ROWS = 40, ROOM = 20000 };
static const size_t cells_across[] = {2, 1, 3};
static const double uneven[] = {0, 0.15, 0.6, 1};

typedef struct {
    size_t d, q, degree, has_knots;
    uint64_t words[ROOM];
    size_t n_words, counts, grids, pointers, lines[3], knots, coefficients; /* where things are */
} cells;

static cells file;

static void put(uint64_t word) { file.words[file.n_words++] = word; }

static void put_numbers(size_t count, double value) {
    while (count--)
        put(cgrn_to_bits(value));
}

static size_t open_record(const char *tag) {
    memcpy(file.words + file.n_words, tag, 8);
    return file.n_words += 2;
}

static void close_record(size_t start) { file.words[start - 1] = 8 * (file.n_words - start); }

/* z = (x + 1) / 2 */
static void put_map(void) {
    put(0), put(file.d), put_numbers(file.d, -1), put_numbers(file.d, 0.5);
}

static size_t power(size_t base, size_t exponent) {
    return exponent ? base * power(base, exponent - 1) : 1;
}

/* Lists are placed by their half words. */
static void set_entry(size_t at, uint32_t entry) { memcpy((char *)file.words + 4 * at, &entry, 4); }

static uint32_t entry_at(size_t at) { return (uint32_t)(file.words[at / 2] >> 32 * (at % 2)); }

static void put_term(void) {
    const size_t d = file.d, first = file.has_knots ? 2 : 0;
    file.counts = open_record("CELLS   ");
    put(file.degree), put(3 - first), put(!first), put(file.has_knots), put(N_ROWS), put_map();
    file.grids = file.n_words;
    for (size_t grid = first; grid < 3; grid++)
        for (size_t i = 0; i < 3 * d; i++)
            put(i / d == 1 ? 0 : cells_across[grid]);
    size_t at = file.pointers = 2 * file.n_words;
    for (size_t i = 0; !first && i < power(2, d); i++)
        set_entry(at++, 1 + (uint32_t)((i ^ i >> 1 ^ i >> 2 ^ i >> 3) & 1));
    for (size_t grid = first ? 2 : 1; grid < 3; grid++) {
        const size_t length = cells_across[grid] + file.degree;
        file.lines[grid] = at;
        for (size_t i = 0; i < power(length, d - 1); i++)
            set_entry(at++, (uint32_t)(i ? uniform(0, 30) : (double)(N_ROWS - length)));
    }
    file.knots = file.n_words = (at + 1) / 2;
    for (size_t i = 0; first && i < 4 * d; i++)
        put_numbers(1, uneven[i % 4]);
    file.coefficients = file.n_words;
    for (size_t i = 0; i < N_ROWS * file.q; i++)
        put_numbers(1, uniform(-1, 1));
    close_record(file.counts);
}

static void write_file(size_t d, size_t q, size_t degree, size_t has_knots) {
    memset(&file, 0, sizeof file);
    file.d = d, file.q = q, file.degree = degree, file.has_knots = has_knots;
    put(0), memcpy(file.words, "\211CGRN\r\n\032", 8), put(2), put(0);
    size_t start = open_record("NETWORK ");
    put(d), put(q), put(0), put(0), close_record(start);
    start = open_record("DOMAIN  ");
    put(0), put_numbers(d, -1), put_numbers(d, 1), put_numbers(d, 0), close_record(start);
    start = open_record("POLYNOM ");
    put(0), put_map(), put_numbers(q, 0), close_record(start);
    put_term();
    put(0);
}

/* From a copy of the exact size, so that the address sanitizer sees any overrun. */
static cgrn_status load(cgrn_network **network) {
    const size_t size = 8 * file.n_words;
    unsigned char *copy = memcpy(malloc(size), file.words, size);
    seal(copy, size);
    const cgrn_status status = cgrn_load_memory(copy, size, network);
    free(copy);
    return status;
}

static long double knot(size_t grid, int i) {
    if (!file.has_knots) return i / (long double)cells_across[grid];
    const int cell = i < 0 ? 0 : i > 2 ? 2 : i;
    return uneven[cell] + (i - cell) * ((long double)uneven[cell + 1] - uneven[cell]);
}

/* A derivative in x of the B-spline of this degree that starts at knot i, within a cell. */
static long double bspline(size_t grid, int cell, int i, int degree, int derivative,
                           long double z) {
    if (!degree) return i == cell;
    const int lower = derivative - (derivative > 0);
    const long double t = knot(grid, i), end = knot(grid, i + degree + 1);
    const long double left =
        bspline(grid, cell, i, degree - 1, lower, z) / (knot(grid, i + degree) - t);
    const long double right =
        bspline(grid, cell, i + 1, degree - 1, lower, z) / (end - knot(grid, i + 1));
    return derivative ? degree * (left - right) / 2 : (z - t) * left + (end - z) * right;
}

/* Output k at x in the box, differentiated along axes i and j; d is no axis. */
static double reference(const double *x, size_t k, size_t i, size_t j) {
    const size_t d = file.d, order = file.degree + 1;
    size_t parity = 0, cell[4];
    double weights[4][8], sum = 0;
    for (size_t a = 0; a < d; a++)
        parity ^= x[a] >= 0;
    const size_t grid = file.has_knots ? 2 : 1 + parity;
    for (size_t a = 0; a < d; a++) {
        const long double z = (x[a] + 1.0L) / 2;
        int c = 0;
        while (c + 1 < (int)cells_across[grid] && knot(grid, c + 1) <= z)
            c++;
        for (int n = 0, p = (int)file.degree; n <= p; n++)
            weights[a][n] = (double)bspline(grid, c, c - p + n, p, (a == i) + (a == j), z);
        cell[a] = (size_t)c;
    }
    for (size_t n = 0; n < power(order, d); n++) {
        size_t line = 0, rest = n;
        double weight = 1;
        for (size_t a = 0; a + 1 < d; a++, rest /= order) {
            line = line * (cells_across[grid] + file.degree) + cell[a] + rest % order;
            weight *= weights[a][rest % order];
        }
        const size_t row = entry_at(file.lines[grid] + line) + cell[d - 1] + rest;
        sum += weight * weights[d - 1][rest] *
               cgrn_from_bits(file.words[file.coefficients + row * file.q + k]);
    }
    return sum;
}

static void check_at(const cgrn_network *network, const double *x) {
    const size_t d = file.d, q = file.q;
    double *y = nan_array(q), *again = nan_array(q), *jacobian = nan_array(q * d);
    double *hessian = nan_array(q * d * d);
    cgrn_eval(network, x, y);
    cgrn_eval_hessian(network, x, again, jacobian, hessian);
    CHECK(same_bits(y, again, q), "values differ beside derivatives");
    /* The last output, and one other, along random axes. */
    for (size_t k = (size_t)uniform(0, (double)q), pass = 0; pass < 2; k = q - 1, pass++) {
        const size_t i = (size_t)uniform(0, (double)d), j = (size_t)uniform(0, (double)d);
        const double errors[] = {y[k] - reference(x, k, d, d),
                                 jacobian[k * d + i] - reference(x, k, i, d),
                                 hessian[(k * d + i) * d + j] - reference(x, k, i, j)};
        for (size_t n = 0; n < 3; n++)
            CHECK(fabs(errors[n]) < 1e-14 * (double)power(10, n),
                  "%zu -> %zu, degree %zu, knots %zu: derivative %zu is off by %g", d, q,
                  file.degree, file.has_knots, n, errors[n]);
    }
    free(y), free(again), free(jacobian), free(hessian);
}

static void every_shape_matches_the_reference(void) {
    static const size_t outputs[] = {1, 2, 3, 4, 5, 8, 19};
    for (size_t d = 1; d <= 4; d++)
        for (size_t degree = 3; degree <= 7; degree += 2)
            for (size_t n = 0; n < COUNT(outputs); n++) {
                cgrn_network *network;
                write_file(d, outputs[n], degree, n % 3 == 2 || (n == 0 && d + degree == 7));
                CHECK(load(&network) == CGRN_OK, "a true file is refused");
                if (!network) return;
                double *x = random_array(d, -1, 1);
                check_at(network, x);
                /* Here the first line is read to the last coefficient, and a register beyond. */
                for (size_t a = 0; a < d; a++)
                    x[a] = a + 1 < d ? -1 : 1;
                check_at(network, x);
                free(x), cgrn_free(network);
            }
}

static void refuse(const char *what) {
    cgrn_network *network;
    const cgrn_status status = load(&network);
    CHECK(status == CGRN_ERROR_INVALID, "%s: status %d", what, status);
    cgrn_free(network);
}

#define REFUSE(has_knots, change) (write_file(2, 2, 5, has_knots), (change), refuse(#change))

static void false_fields_are_refused(void) {
    static const uint64_t counts[][2] = {{0, 1},  {0, 4},          {0, 7},       {0, 9}, {1, 0},
                                         {1, 2},  {1, 4},          {1, 1 << 30}, {2, 0}, {2, 2},
                                         {2, 3},  {3, 1},          {3, 2},       {4, 0}, {4, 39},
                                         {4, 41}, {4, UINT64_MAX}, {5, 1},       {6, 1}};
    for (size_t i = 0; i < COUNT(counts); i++)
        REFUSE(0, file.words[file.counts + counts[i][0]] = counts[i][1]);
    REFUSE(0, file.words[file.grids] = 4);      /* the first grid leaves part of the cube */
    REFUSE(0, file.words[file.grids + 12] = 0); /* no cells across */
    REFUSE(0, file.words[file.grids + 12] = UINT64_MAX);
    REFUSE(0, file.words[file.grids + 14] = 1); /* cells past the cube */
    REFUSE(0, file.words[file.grids + 14] = UINT64_MAX);
    REFUSE(0, file.words[file.grids + 16] = 0);
    REFUSE(0, file.words[file.grids + 12] = file.words[file.grids + 16] = 1 << 24);
    REFUSE(0, file.words[file.grids + 13] = file.words[file.grids + 17] = (uint64_t)1 << 32);
    REFUSE(0, set_entry(file.pointers + 3, 0)); /* a search that never ends */
    REFUSE(0, set_entry(file.pointers, 3));
    REFUSE(0, set_entry(file.lines[2] + 7, N_ROWS - 7)); /* one past the last coefficient */
    REFUSE(0, set_entry(file.lines[1], UINT32_MAX));
    REFUSE(0, file.words[file.coefficients] = cgrn_to_bits(INFINITY));
    REFUSE(1, file.words[file.knots] = cgrn_to_bits(0.1));
    REFUSE(1, file.words[file.knots + 6] = file.words[file.knots + 5]);
    REFUSE(1, file.words[file.knots + 7] = cgrn_to_bits(2));
    write_file(5, 1, 3, 1), refuse("five inputs");
}

static void any_query_is_safe_in_patches_that_do_not_cover_it(void) {
    static const double places[] = {-1e308, -1, -0.3, 0.999, 1, 1e308};
    cgrn_network *network;
    write_file(2, 1, 7, 0);
    for (size_t a = 0; a < 2; a++)
        file.words[file.grids + 12 + a] = (uint64_t)1 << 62,
                                     file.words[file.grids + 14 + a] = (uint64_t)1 << 61;
    CHECK(load(&network) == CGRN_OK, "patches need not join");
    for (size_t i = 0; network && i < COUNT(places) * COUNT(places); i++) {
        const double x[] = {places[i / COUNT(places)], places[i % COUNT(places)]};
        double y, jacobian[2], hessian[4];
        cgrn_eval_hessian(network, x, &y, jacobian, hessian);
        cgrn_eval(network, x, &y);
        if (x[0] == x[1] && fabs(x[0]) <= 1) check_at(network, x);
    }
    cgrn_free(network);
}

MAIN(every_shape_matches_the_reference, false_fields_are_refused,
     any_query_is_safe_in_patches_that_do_not_cover_it)
