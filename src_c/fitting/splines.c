#include <stdlib.h>

#include "splines.h"
#include "../runtime/knots.h"

/* Rows at a time: enough to repay bringing each pair of axes' block of the sums into the cache. */
#define CGRN_CHUNK_ROWS 1024

typedef struct {
    double values[CGRN_CHUNK_ROWS][4];
    uint32_t pieces[CGRN_CHUNK_ROWS];
} cgrn_chunk;

#define CGRN_TEMPLATE "../fitting/spline_loops.h"
#include "../vector/each_isa.h"

typedef void cgrn_chunk_loop(const cgrn_splines *, size_t, size_t, const double *, const double *,
                             size_t, const double *, cgrn_chunk *, double *, double *);

int cgrn_add_spline_sums(const cgrn_splines *splines, size_t n, size_t width, const double *x,
                         const double *roots, size_t n_outputs, const double *y, double *gram,
                         double *moments) {
    static cgrn_chunk_loop *const loops[] = CGRN_FOR_EACH_ISA(add_chunk);
    cgrn_chunk *chunks = malloc(splines->n_axes * sizeof *chunks);
    if (!chunks) return 0;
    for (size_t i = 0; i < n; i += CGRN_CHUNK_ROWS)
        loops[cgrn_isa()](splines, CGRN_MIN(CGRN_CHUNK_ROWS, n - i), width, x + i * width,
                          roots + i, n_outputs, y + i * n_outputs, chunks, gram, moments);
    free(chunks);
    return 1;
}
