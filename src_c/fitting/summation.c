#include "summation.h"

typedef struct {
    void (*moments)(const cgrn_series *, const cgrn_box *, const double *, double *);
    void (*field)(const cgrn_series *, const cgrn_box *, const double *, size_t, double *);
    void (*exact)(const cgrn_sources *, size_t, const int32_t *, cgrn_targets);
    void (*translate)(const cgrn_series *, const cgrn_translation *, cgrn_symmetries, size_t,
                      const cgrn_pair *, const double *, const double *, double *, double *);
} cgrn_summation_loops;

/* How many degrees an axis has left when those before it have used some. */
static inline size_t cgrn_degrees_left(const cgrn_series *series, size_t axis, size_t used) {
    return axis + series->rank < 3 ? 1 : series->n_degrees - used;
}

static inline const int32_t *cgrn_places(const cgrn_series *series, size_t a, size_t b) {
    return series->places + (a * CGRN_SERIES_DEGREES + b) * CGRN_SERIES_DEGREES;
}

/* The last grade that holds an entry above `negligible`, or -1. */
static inline int cgrn_last_grade(const cgrn_translation *matrix, double negligible) {
    const double ratio = matrix->unit / negligible;
    return ratio < 1 ? -1 : ratio < 0x1p63 ? ilogb(ratio) : CGRN_GRADES - 1;
}

#define CGRN_TEMPLATE "../fitting/summation_loops.h"
#include "../vector/each_isa.h"

static const cgrn_summation_loops *cgrn_loops(void) {
    static const cgrn_summation_loops *const loops[] = CGRN_FOR_EACH_ISA(summation);
    return loops[cgrn_isa()];
}

void cgrn_add_moments(const cgrn_series *series, const cgrn_box *box, const double *c,
                      double *moments) {
    cgrn_loops()->moments(series, box, c, moments);
}

void cgrn_add_field(const cgrn_series *series, const cgrn_box *box, const double *field,
                    size_t width, double *out) {
    cgrn_loops()->field(series, box, field, width, out);
}

void cgrn_add_near(const cgrn_sources *sources, size_t n_ranges, const int32_t *ranges,
                   cgrn_targets targets) {
    cgrn_loops()->exact(sources, n_ranges, ranges, targets);
}

void cgrn_translate(const cgrn_series *series, const cgrn_translation *matrix,
                    cgrn_symmetries symmetries, size_t n_pairs, const cgrn_pair *pairs,
                    const double *negligible, const double *from, double *to, double *room) {
    cgrn_loops()->translate(series, matrix, symmetries, n_pairs, pairs, negligible, from, to, room);
}
