/* What a network is made of:
 *
 *     f(x) = p(W_p (x - shift)) + a sum of terms, each a function of its own z = W (x - origin)
 *
 * Arrays are named by their offset into one pool of numbers, so the same structs describe a file
 * (the pool is its bytes), a loaded network, and the static constants of an exported one. */
#ifndef CGRN_NETWORK_H
#define CGRN_NETWORK_H

#include "cgrn.h"
#include "families.h"
#include "terms/kinds.h"
#include "../vector/real.h"

/* Centres are stored in panels of this many, axis by axis: a whole number of tiles on every
 * instruction set. The last panel is padded with copies of the last centre, of coefficient 0. */
#define CGRN_PANEL 32

/* Where axis 0 of centre i is; the next axis is CGRN_PANEL further on. */
#define CGRN_CENTER(panels, rank, i)                                                               \
    ((panels) + (i) / CGRN_PANEL * CGRN_PANEL * (rank) + (i) % CGRN_PANEL)

/* The families of a term of units. terms/units.h has the formulas. */
typedef enum {
    CGRN_GAUSSIAN_UNIT = 0,
    CGRN_SIGMOID = 1,
    CGRN_ABSOLUTE = 2,
    CGRN_RAMP = 3,
    CGRN_LINEAR_SIGMOID = 4,
    CGRN_BUMP = 5,
    CGRN_N_ACTIVATIONS
} cgrn_activation;

/* What kernel values are for, which can decide their last bit. */
typedef enum {
    CGRN_FOR_SUM,   /* as beside their derivatives */
    CGRN_FOR_MATRIX /* alike in every lane, so that a matrix is symmetric */
} cgrn_purpose;

/* What evaluation does with a query outside the domain. */
typedef enum { CGRN_EXTRAPOLATE = 0, CGRN_CLAMP = 1, CGRN_NAN = 2 } cgrn_outside;

typedef struct {
    size_t family;
    size_t order; /* n in r^(2n+1) and r^(2n) ln r; 0 for the other families */
    size_t kind;
} cgrn_kernel;

/* z = W (x - origin) */
typedef struct {
    size_t rank;                  /* the length of z */
    size_t dense;                 /* 0 if W is diagonal */
    size_t origin;                /* [inputs] */
    size_t matrix;                /* [rank][inputs], or the diagonal */
    size_t n_leading, n_trailing; /* columns of a dense W that are all zero, and are skipped */
} cgrn_map;

typedef struct {
    size_t lower, upper; /* [inputs]: the box */
    size_t anchor;       /* [inputs]: a point of the span */
    size_t n_normals;
    size_t normals; /* [n_normals][inputs]: on the span, |normal . (x - anchor)| <= 1 */
} cgrn_domain;

typedef struct {
    cgrn_map map;
    size_t degree;
    size_t n_monomials;
    size_t coefficients; /* [n_monomials][outputs], in the order of polynomial.h */
} cgrn_polynomial;

/* The header of a term's kind gives the shapes of its arrays, in a file and loaded. */
typedef struct {
    cgrn_kernel kernel;
    cgrn_map map;
    size_t n_centers, centers;           /* or units, or knots */
    size_t n_coefficients, coefficients; /* that many for each output */
    size_t fields[12];                   /* any other sizes and offsets, which the kind names */
} cgrn_term;

typedef struct {
    size_t n_inputs, n_outputs;
    size_t is_scalar; /* fitted to a one-dimensional y: Python drops the output axis */
    size_t outside;
    cgrn_domain domain;
    cgrn_polynomial polynomial;
    size_t n_terms;
} cgrn_layout;

struct cgrn_network {
    cgrn_layout layout;
    const cgrn_term *terms;
    size_t n_numbers, n_indices;
    const real *numbers;
    const uint32_t *indices;                              /* a second pool, for whole numbers */
    const char *const *input_names, *const *output_names; /* either may be NULL */
};

static inline void cgrn_fill(real *values, size_t count, real value) {
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

/* The position of cgrn_instruction_set() in cgrn_isa_names. */
CGRN_API int cgrn_isa(void);

#endif
