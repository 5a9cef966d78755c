/* Random .cgrn files, written from docs/file-format.md for a little-endian processor. */
#ifndef TESTS_MODEL_H
#define TESTS_MODEL_H

#include "../../runtime/network.h"

#define MAX_TERMS 3

typedef struct {
    size_t inputs, outputs, degree, terms, centers;
    size_t rank; /* the rows of every W, or 0 for diagonal ones */
    cgrn_kernel kernel;
    cgrn_outside outside;
} recipe;

/* A polynomial or a term. These point into the file. */
typedef struct {
    const double *origin, *matrix, *centers, *coefficients;
} model_part;

/* Its domain is the box from -1 to 1. Each term's first centre lies at that term's origin. */
typedef struct {
    recipe recipe;
    model_part polynomial, terms[MAX_TERMS];
    unsigned char *file;
    size_t size;
    cgrn_network *network;
} model;

model make_model(recipe recipe);
void free_model(model *model);

void set_word(unsigned char *file, size_t index, uint64_t word);

/* Makes the stated length and the checksum right for `size` bytes: four words or more. */
void seal(unsigned char *file, size_t size);

#endif
