/* Finding the cell that holds a point. Included once per instruction set. */
#include "../knots.h"

/* The cell that holds a point. Along each axis, `bases` has its B-splines as polynomials in the
 * point's fraction of it, and `scales` the rate at which that fraction grows with z. */
typedef struct {
    cgrn_cell_coefficients coefficients;
    uint32_t offset, column; /* of its first line, and its number along the last axis */
    const real *bases[CGRN_CELLS_MAX_RANK];
    real fractions[CGRN_CELLS_MAX_RANK], scales[CGRN_CELLS_MAX_RANK];
} ISA(cell);

/* Whether 0 <= t < limit, by the bits, which put what is negative and NaN above any limit. */
CGRN_INLINE int ISA(is_below)(real t, real limit) {
    return cgrn_real_to_bits(t) < cgrn_real_to_bits(limit);
}

/* Finds the offset of a point's pointer or first line. A point past the grid's cells, as on the
 * cube's upper faces, by rounding or in a false file, is given the nearest if `clamps`; otherwise
 * this returns 0. So the quick way only tests, and does not wait for the answer. */
CGRN_INLINE int ISA(place_in_grid)(const cgrn_network *network, const cgrn_term *term, size_t d,
                                   size_t grid, const real *z, int clamps, ISA(cell) * cell) {
    const real *axis = network->numbers + term->fields[CGRN_CELLS_GRIDS] + 3 * d * grid;
    const uint32_t *strides = network->indices + term->fields[CGRN_CELLS_STRIDES] + (d + 1) * grid;
    cell->coefficients.strides = strides, cell->offset = strides[d];
    CGRN_UNROLL
    for (size_t a = 0; a < d; a++, axis += 3) {
        const real t = z[a] * axis[0] - axis[1];
        real within = t;
        if (CGRN_RARELY(!ISA(is_below)(t, axis[2]))) {
            if (!clamps) return 0;
            within = t > 0 ? axis[2] - 1 : 0;
        }
        const int32_t i = (int32_t)within;
        cell->offset += (uint32_t)i * strides[a], cell->column = (uint32_t)i;
        /* Processors with vectors have an instruction for floor. */
        cell->fractions[a] =
            t - (CGRN_LANES > 1 ? CGRN_BY_PRECISION(floor, floorf)(within) : (real)i);
        cell->scales[a] = axis[0];
        cell->bases[a] = network->numbers + term->fields[CGRN_CELLS_BASES];
    }
    return 1;
}

CGRN_INLINE void ISA(place_among_knots)(const cgrn_network *network, const cgrn_term *term,
                                        size_t d, const real *z, ISA(cell) * cell) {
    const real *knots = network->numbers + term->fields[CGRN_CELLS_KNOTS];
    const real *bases = network->numbers + term->fields[CGRN_CELLS_BASES];
    const size_t each = CGRN_CELLS_MAX_ORDER * term->fields[CGRN_CELLS_ORDER];
    const uint32_t *strides = network->indices + term->fields[CGRN_CELLS_STRIDES];
    cell->coefficients.strides = strides;
    cell->offset = 0;
    CGRN_UNROLL
    for (size_t a = 0; a < d; a++) {
        const size_t n = strides[d + 1 + a];
        const size_t i = n > 1 ? cgrn_count_knots_up_to(knots + 1, n - 1, z[a]) : 0;
        cell->offset += (uint32_t)i * strides[a], cell->column = (uint32_t)i;
        cell->scales[a] = 1 / (knots[i + 1] - knots[i]);
        cell->fractions[a] = (z[a] - knots[i]) * cell->scales[a];
        cell->bases[a] = bases + i * each;
        knots += n + 1, bases += n * each;
    }
}

/* Follows the pointers from the first grid to a patch. */
CGRN_INLINE int ISA(place_among_grids)(const cgrn_network *network, const cgrn_term *term, size_t d,
                                       const real *z, int clamps, ISA(cell) * cell) {
    const uint32_t *pointers = network->indices + term->fields[CGRN_CELLS_POINTERS];
    if (!ISA(place_in_grid)(network, term, d, 0, z, clamps, cell)) return 0;
    for (size_t grid = 0; grid < term->fields[CGRN_CELLS_N_BRANCHES];) {
        grid = pointers[cell->offset];
        if (!ISA(place_in_grid)(network, term, d, grid, z, clamps, cell)) return 0;
    }
    return 1;
}

CGRN_INLINE void ISA(point_to_coefficients)(const cgrn_network *network, const cgrn_term *term,
                                            ISA(cell) * cell) {
    const size_t q = cell->coefficients.n_outputs = network->layout.n_sums;
    cell->coefficients.first =
        network->numbers + term->coefficients + cell->column * cgrn_cells_row_size(q);
    cell->coefficients.n_rows = term->n_coefficients;
    cell->coefficients.starts = network->indices + term->fields[CGRN_CELLS_LINES] + cell->offset;
}

/* For any z, which it clips to the cube. Returns whether that left z as it was. */
CGRN_INLINE int ISA(find_cell)(const cgrn_network *network, const cgrn_term *term, size_t d,
                               const real *z, real *clipped, ISA(cell) * cell) {
    int is_inside = 1;
    CGRN_UNROLL_KNOWN
    for (size_t a = 0; a < d; a++) {
        clipped[a] = z[a] > 0 ? CGRN_MIN(z[a], 1) : 0;
        is_inside &= clipped[a] == z[a];
    }
    cell->column = 0;
    if (term->fields[CGRN_CELLS_N_KNOTS])
        ISA(place_among_knots)(network, term, d, clipped, cell);
    else
        ISA(place_among_grids)(network, term, d, clipped, 1, cell);
    ISA(point_to_coefficients)(network, term, cell);
    return is_inside;
}
