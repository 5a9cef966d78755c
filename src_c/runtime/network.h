/* What a network is made of:
 *
 *     s(u) = p(W_p (u - shift)) + a sum of terms, each a function of its own z = W (u - origin)
 *
 * Transforms make the features u from the inputs x, and the outputs y from the sums s. With none,
 * u is x and y is s; the headers of the terms use those letters.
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

/* The most numbers that a query may need for z and for its transforms. */
#define CGRN_MAX_SCRATCH (2 * CGRN_MAX_INPUTS)

/* The sizes of scratch arrays: for one point's features, and for a term's `room` up to a limit. An
 * exported model knows its own. */
#ifndef CGRN_INPUTS_ROOM
#define CGRN_INPUTS_ROOM CGRN_MAX_INPUTS
#define CGRN_TERM_ROOM SIZE_MAX
#define CGRN_MAY_HAVE_INPUTS(d) 1
#else
#define CGRN_MAY_HAVE_INPUTS(d) ((d) == CGRN_INPUTS_ROOM)
#endif
#define CGRN_ROOM(limit) CGRN_MIN((size_t)(limit), (size_t)CGRN_TERM_ROOM)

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

/* If it is given, it takes the place of the domain's box in the test. region.h has the details. */
typedef struct {
    size_t is_given;
    size_t limits;          /* [inputs][3] */
    size_t rank, ellipsoid; /* [inputs][3 + rank], unless the rank is 0 */
    size_t n_masks;
    size_t edges; /* of each axis of each mask in turn */
    size_t masks; /* indices: each mask's rank, each axis's input and count of edges, the bits */
} cgrn_region;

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
    size_t room;                         /* the most numbers that it keeps in one scratch array */
    size_t fields[12];                   /* any other sizes and offsets, which the kind names */
} cgrn_term;

/* What is done to the inputs, or to the outputs. transforms.h has the formulas. */
typedef struct {
    size_t n_logs, n_shifted, logs; /* indices: the logarithmic columns, with the shifted last */
    size_t n_columns, columns;      /* indices: the table of columns.h */
    size_t n_parameters, parameters;
} cgrn_transforms;

/* The partial derivatives of features by inputs that are not always 0. They are not used if
 * each feature is a function of the input in its place. */
typedef struct {
    size_t are_used, count;
    size_t starts; /* indices [features + 1]: the first partial of each feature */
    size_t ends;   /* indices [count][2]: the feature and the input of each partial */
} cgrn_partials;

typedef struct {
    size_t n_inputs, n_outputs;
    size_t n_features, n_sums; /* as many, unless an input or an output needs several */
    size_t is_scalar;          /* fitted to a one-dimensional y: Python drops the output axis */
    size_t outside;
    cgrn_domain domain;
    cgrn_region region;
    cgrn_transforms inputs, outputs;
    cgrn_partials partials;
    cgrn_polynomial polynomial;
    size_t n_terms;
} cgrn_layout;

/* The quickest functions for one network on this processor. An export has none. */
typedef struct {
    void (*point)(const cgrn_network *, const real *x, real *y);
    void (*batch)(const cgrn_network *, size_t n, const real *x, real *y);
    void (*jacobian)(const cgrn_network *, const real *x, real *y, real *jacobian);
    void (*hessian)(const cgrn_network *, const real *x, real *y, real *jacobian, real *hessian);
} cgrn_routes;

struct cgrn_network {
    cgrn_routes routes;
    cgrn_layout layout;
    const cgrn_term *terms;
    size_t n_numbers, n_indices;
    const real *numbers;
    const uint32_t *indices;                              /* a second pool, for whole numbers */
    const char *const *input_names, *const *output_names; /* either may be NULL */
};

/* Whether a batch gains by taking queries in blocks: a lone term that keeps no scratch does not. */
static CGRN_FORCE_INLINE int cgrn_gains_by_blocks(const cgrn_network *network) {
    return (network->layout.n_terms != 1 || network->terms->room) &&
           network->layout.n_sums == network->layout.n_outputs;
}

/* The scratch for a query's features and partials, and for its sums and their derivatives if the
 * caller's arrays are too small for those. */
static CGRN_FORCE_INLINE uint64_t cgrn_room_size(const cgrn_layout *layout) {
    const uint64_t d = layout->n_inputs, sums = layout->n_sums * (1 + d + d * d);
    return layout->n_features + layout->partials.count +
           (layout->n_sums > layout->n_outputs) * sums;
}

static inline const char *cgrn_name_at(const char *const *names, size_t count, size_t index) {
    return names && index < count ? names[index] : NULL;
}

cgrn_routes cgrn_choose_routes(const cgrn_network *network);

/* The position of cgrn_instruction_set() in cgrn_isa_names. */
int cgrn_isa(void);

#endif
