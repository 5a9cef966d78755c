/* The normal equations of an additive model, against those of its dense basis. */
#include "../fitting/splines.h"
#include "support/harness.h"
#include "support/reference.h"

enum { AXES = 2, PIECES = 3, EACH = PIECES + 3, SIZE = AXES * EACH, WIDTH = 3, Q = 2 };

static const size_t columns[AXES] = {2, 0};
/* The second axis has a piece fewer. */
static const double knots[AXES * PIECES] = {0, 0.25, 0.5, 0.125, 0.5, INFINITY};
static const double scales[AXES * PIECES] = {4, 4, 2, 8.0 / 3, 2, 0};

static void fill_basis(const double *powers, const double *x, double root, exact *row) {
    for (size_t axis = 0; axis < AXES; axis++) {
        const exact z = x[columns[axis]];
        size_t piece = 0;
        while (piece + 1 < PIECES && knots[axis * PIECES + piece + 1] <= z)
            piece++;
        const size_t at = axis * PIECES + piece;
        const exact u = (z - knots[at]) * scales[at];
        for (size_t spline = 0; spline < 4; spline++) {
            exact monomial = root;
            for (size_t power = 0; power < 4; power++, monomial *= u)
                row[axis * EACH + piece + spline] +=
                    powers[16 * at + 4 * power + spline] * monomial;
        }
    }
}

static void check_sums(size_t n) {
    double *powers = random_array(AXES * PIECES * 16, -1, 1), *x = random_array(n * WIDTH, -0.1, 1);
    double *roots = random_array(n, 0.5, 2), *y = random_array(n * Q, -1, 1);
    double *gram = random_array(SIZE * SIZE, 1, 1), *moments = random_array(Q * SIZE, 1, 1);
    x[0] = x[2] = 0.5; /* on a knot */
    const cgrn_splines splines = {AXES, PIECES, columns, knots, scales, powers};
    CHECK(cgrn_add_spline_sums(&splines, n, WIDTH, x, roots, Q, y, gram, moments), "no memory");

    exact sums[SIZE + Q][SIZE] = {{0}};
    for (size_t i = 0; i < n; i++) {
        exact row[SIZE] = {0};
        fill_basis(powers, x + i * WIDTH, roots[i], row);
        for (size_t a = 0; a < SIZE + Q; a++)
            for (size_t b = 0; b < SIZE; b++)
                sums[a][b] += (a < SIZE ? row[a] : y[i * Q + a - SIZE]) * row[b];
    }
    for (size_t b = 0; b < SIZE; b++) {
        for (size_t a = 0; a < SIZE; a++)
            CHECK(
                is_within(1e-12L, gram[a * SIZE + b], 1 + (a / EACH <= b / EACH ? sums[a][b] : 0)),
                "%zu rows: entry %zu, %zu", n, a, b);
        for (size_t k = 0; k < Q; k++)
            CHECK(is_within(1e-12L, moments[k * SIZE + b], 1 + sums[SIZE + k][b]),
                  "%zu rows: moment %zu, %zu", n, k, b);
    }
    free(powers), free(x), free(roots), free(y), free(gram), free(moments);
}

static void sums_are_added_to_the_upper_blocks_across_chunks(void) {
    check_sums(1);
    check_sums(1024);
    check_sums(2051);
}

MAIN(sums_are_added_to_the_upper_blocks_across_chunks)
