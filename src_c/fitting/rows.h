/* One row of a matrix, of any length. Included once per instruction set. */
#include "../runtime/panels.h"

CGRN_ROUTINE void ISA(project_row)(const cgrn_affine *map, const double *x, double *z) {
    cgrn_project(map, x, z);
}

/* Columns from `first`, a multiple of CGRN_PANEL, to the last. */
CGRN_ROUTINE void ISA(kernel_row)(cgrn_kernel kernel, const cgrn_centers *centers, const double *z,
                                  size_t first, double *row) {
    const size_t rank = centers->rank, rest = centers->count % CGRN_PANEL,
                 whole = centers->count - rest;
    double tail[CGRN_PANEL];
    ISA(kernel_values)(CGRN_FOR_MATRIX, kernel, rank, z, centers->panels + first * rank,
                       whole - first, row + first);
    ISA(kernel_values)(CGRN_FOR_MATRIX, kernel, rank, z, centers->panels + whole * rank, rest,
                       tail);
    memcpy(row + whole, tail, rest * sizeof *tail);
}

CGRN_ROUTINE void ISA(distance_row)(const cgrn_centers *centers, const double *z, double *row) {
    const size_t rank = centers->rank;
    double tail[CGRN_TILE];
    for (size_t i = 0; i < centers->count; i += CGRN_TILE) {
        const size_t left = centers->count - i;
        tile r2 = ISA(squared_distance)(rank, z, CGRN_CENTER(centers->panels, rank, i));
        v_store(left < CGRN_TILE ? tail : row + i, v_sqrt(r2));
        if (left < CGRN_TILE) memcpy(row + i, tail, left * sizeof *tail);
    }
}

CGRN_ROUTINE void ISA(unit_row)(cgrn_kernel kernel, const cgrn_centers *units, const double *x,
                                double *jets) {
    const size_t padded = cgrn_packed_size(units->count, 1);
    ISA(store_units)(2, kernel, units->rank, x, units->panels, units->count, jets, jets + padded,
                     jets + 2 * padded);
}

static const cgrn_row_routines ISA(rows) = {ISA(project_row), ISA(kernel_row), ISA(distance_row),
                                            ISA(unit_row)};
