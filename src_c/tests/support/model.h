/* Random .cgrn files, written from docs/file-format.md for a little-endian processor. */
#ifndef TESTS_MODEL_H
#define TESTS_MODEL_H

#include "../../runtime/network.h"

#define MAX_TERMS 3
#define MAX_DEPTH 8

typedef struct {
    size_t inputs, outputs, degree, terms, centers;
    size_t rank; /* the rows of every W, or 0 for diagonal ones; a spline makes it 1 if it must */
    size_t
        zero_columns; /* of a W of one row: this many at its start, and twice as many at its end */
    cgrn_kernel kernel;
    cgrn_outside outside;
    size_t widths[MAX_DEPTH]; /* of layers, up to the first 0 */
    int has_logs;             /* see is_logged; the box is then from 1/4 to 1 */
} recipe;

/* With has_logs, these inputs and outputs are logarithmic. */
static inline int is_logged(const recipe *r, size_t column) {
    return r->has_logs && column % 3 != 1;
}

/* A polynomial or a term. These point into the file. */
typedef struct {
    const double *origin, *matrix, *centers, *coefficients;
} model_part;

/* Its domain is the box from -1 to 1. At a term's origin lies its first centre, the threshold of
 * its first unit, or its middle knot. */
typedef struct {
    recipe recipe;
    model_part polynomial, terms[MAX_TERMS];
    unsigned char *file;
    size_t size;
    cgrn_network *network;
} model;

extern const cgrn_kernel one_of_each_kind[CGRN_N_BASES];
extern const char *const term_tags[CGRN_N_BASES];

/* For one term and one output. */
size_t n_coefficients(const recipe *recipe);

model make_model(recipe recipe);
void free_model(model *model);

void set_word(unsigned char *file, size_t index, uint64_t word);

/* Makes the stated length and the checksum right for `size` bytes: four words or more. */
void seal(unsigned char *file, size_t size);

#endif
