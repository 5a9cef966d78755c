/* The kinds of input and output, and the table of the columns that take more than a logarithm. */
#ifndef CGRN_COLUMNS_H
#define CGRN_COLUMNS_H

#include "network.h"

/* The numbers of the file format. */
enum {
    CGRN_LINEAR = 0,
    CGRN_LOG = 1,
    CGRN_TIME = 2,
    CGRN_DURATION = 3,
    CGRN_PERIODIC = 4,
    CGRN_LONGITUDE = 5,
    CGRN_LATITUDE = 6,
    CGRN_CATEGORY = 7,
    CGRN_BOUNDED = 8,
    CGRN_SHIFTED_LOG = 9
};

/* The forms of a periodic input or a category, and the sides of a bounded output. */
enum { CGRN_AS_VECTOR = 0, CGRN_AS_SCALAR = 1, CGRN_AS_BOTH = 2 };
enum { CGRN_BELOW = 1, CGRN_ABOVE = 2 };

/* The parameters of each kind. Those of a category are its codes. */
enum { CGRN_PERIOD, CGRN_START };
enum { CGRN_LOWER, CGRN_UPPER, CGRN_MARGIN };
enum { CGRN_SHIFT, CGRN_KNEE };
enum { CGRN_SEAM };

typedef struct {
    size_t kind;
    size_t place;  /* its index among the inputs or outputs, and that of its first feature or sum */
    size_t more;   /* the index of its second feature or sum; any others follow */
    size_t option; /* its form, its sides, or the place of its partner on the sphere */
    size_t n_parameters, parameters;
} cgrn_column;

/* Loaded, a column is those fields as indices, with its parameters counted from the side's. */
#define CGRN_COLUMN_SIZE 6

static CGRN_FORCE_INLINE cgrn_column cgrn_column_at(const cgrn_network *network,
                                                    const cgrn_transforms *side, size_t i) {
    const uint32_t *row = network->indices + side->columns + CGRN_COLUMN_SIZE * i;
    return (cgrn_column){row[0], row[1], row[2], row[3], row[4], side->parameters + row[5]};
}

/* Whether this is a longitude or a latitude whose features are x, y and z: it has no seam. */
static CGRN_FORCE_INLINE int cgrn_is_cartesian(cgrn_column column) {
    return (column.kind == CGRN_LONGITUDE || column.kind == CGRN_LATITUDE) && !column.n_parameters;
}

/* The index of entry i of a column's vector: its cosine and sine, or its levels. */
static CGRN_FORCE_INLINE size_t cgrn_vector_entry(cgrn_column column, size_t i) {
    return column.option == CGRN_AS_BOTH ? column.more + i : i ? column.more + i - 1 : column.place;
}

#endif
