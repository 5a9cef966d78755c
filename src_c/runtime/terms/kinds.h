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

#define CGRN_TERMS(ROW) CGRN_BASES(ROW)

typedef enum { CGRN_TERMS(CGRN_ENUMERATOR) } cgrn_kind;
enum { CGRN_N_KINDS = CGRN_TERMS(CGRN_PLUS_ONE) };

#endif
