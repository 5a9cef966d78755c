/* The table of the kinds of term; all.h says what each one's header defines.
 *
 * A row holds the constant, its number in cgrn/model/kernels.py, the name in the kind's functions,
 * the tag of its record, and the version of the file format that brought it. */
#ifndef CGRN_KINDS_H
#define CGRN_KINDS_H

#include "../families.h"

/* Sums over packed centres. */
#define CGRN_SUMS(ROW)                                                                             \
    ROW(CGRN_RADIAL, 0, radial, "RADIAL  ", 1)                                                     \
    ROW(CGRN_TENSOR, 1, tensor, "TENSOR  ", 1)                                                     \
    ROW(CGRN_UNITS, 2, units, "UNITS   ", 1)

/* Those that give fitting a basis. */
#define CGRN_BASES(ROW)                                                                            \
    CGRN_SUMS(ROW)                                                                                 \
    ROW(CGRN_SPLINE, 3, spline, "SPLINE  ", 1)

#define CGRN_TERMS(ROW)                                                                            \
    CGRN_BASES(ROW)                                                                                \
    ROW(CGRN_LAYERS, 4, layers, "LAYERS  ", 2)                                                     \
    ROW(CGRN_CELLS, 5, cells, "CELLS   ", 2)

/* The networks of one term that have routes of their own, by their inputs; 0 is any number. */
#define CGRN_ROUTES(ROW)                                                                           \
    ROW(CGRN_RADIAL, radial, 0)                                                                    \
    ROW(CGRN_LAYERS, layers, 0)                                                                    \
    ROW(CGRN_CELLS, cells, 1)                                                                      \
    ROW(CGRN_CELLS, cells, 2)                                                                      \
    ROW(CGRN_CELLS, cells, 3)                                                                      \
    ROW(CGRN_CELLS, cells, 4)

typedef enum { CGRN_TERMS(CGRN_ENUMERATOR) } cgrn_kind;
enum { CGRN_N_BASES = CGRN_BASES(CGRN_PLUS_ONE) };

#endif
