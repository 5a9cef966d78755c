/* The passes of a fast multipole method in one to three dimensions, a box or a batch at a time.
 *
 * Within a box, mapped onto [-1, 1] on each axis, a distant kernel is a polynomial. So a box of
 * centres is summed up by its moments against products of Chebyshev polynomials, and the field in a
 * box of queries by its coefficients in them. Either is a series: [outputs][size] for each box.
 * Nothing here allocates or starts a thread. */
#ifndef CGRN_SUMMATION_H
#define CGRN_SUMMATION_H

#include "../runtime/network.h"

#define CGRN_SERIES_DEGREES 34
#define CGRN_SERIES_OUTPUTS 8

/* The products T_a T_b T_c with a + b + c < n_degrees. Below three dimensions the leading axes are
 * missing, and have degree 0. */
typedef struct {
    size_t rank, n_degrees, size, n_outputs;
    const int32_t *places; /* [a][b][c], each below CGRN_SERIES_DEGREES: where in a series */
} cgrn_series;

typedef struct {
    size_t count;
    const double *points; /* [count][rank] */
    const double *middle;
    double half_width;
} cgrn_box;

/* moments += those of the box's points, with coefficients c[count][outputs] */
void cgrn_add_moments(const cgrn_series *series, const cgrn_box *box, const double *c,
                      double *moments);

/* out[count][outputs][width] += the field at the box's points: its value for a width of 1, and its
 * gradient after that for a width of 1 + rank */
void cgrn_add_field(const cgrn_series *series, const cgrn_box *box, const double *field,
                    size_t width, double *out);

typedef struct {
    cgrn_kernel kernel;
    size_t rank, n_outputs;
    const double *points, *c; /* [centres][rank] and [centres][outputs] */
} cgrn_sources;

typedef struct {
    size_t count, width;
    const double *points; /* [count][rank] */
    double *out;          /* [count][outputs][width] */
    /* Where the queries are centres too, one kernel value serves both ways. These are then their
     * coefficients, and room for their sums at the other centres in turn; or else NULL. */
    const double *c;
    double *reactions;
} cgrn_targets;

/* out += the exact sums over the centres in each range of ranges[n_ranges][2], from its first up
 * to its second */
void cgrn_add_near(const cgrn_sources *sources, size_t n_ranges, const int32_t *ranges,
                   cgrn_targets targets);

typedef struct {
    double value;
    int32_t column, grade; /* grade g: |value| is about 2^-g of the matrix's unit */
} cgrn_entry;

#define CGRN_GRADES 64

/* A sparse matrix from one series to another. Each row lists its largest entries first. */
typedef struct {
    double unit;
    const cgrn_entry *entries;
    const int32_t *rows; /* [size][2]: each row's range of entries */
    const int32_t
        *extents; /* [CGRN_GRADES]: the rows and columns that entries up to a grade span */
} cgrn_translation;

/* One matrix serves all the pairs of boxes that a reflection or an exchange of axes makes alike. */
typedef struct {
    const int32_t *places; /* [symmetries][size] */
    const double *signs;
} cgrn_symmetries;

typedef struct {
    int32_t to, from, symmetry;
} cgrn_pair;

/* Doubles of scratch for each term of a series. */
#define CGRN_TRANSLATION_ROOM 80

/* For each pair, to[pair.to] += the matrix times from[pair.from]. Unless `negligible` is NULL,
 * entries of the matrix below negligible[pair.from] may be left out. */
void cgrn_translate(const cgrn_series *series, const cgrn_translation *matrix,
                    cgrn_symmetries symmetries, size_t n_pairs, const cgrn_pair *pairs,
                    const double *negligible, const double *from, double *to, double *room);

#endif
