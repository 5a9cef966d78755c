/* Cells: tensor-product B-splines in patches of the unit cube, for 1 to 4 inputs.
 *
 * A grid is a box of the cells that cut the whole cube evenly. The first grids are branches, whose
 * cells point to later grids. The rest are patches: with degree p, a patch of n_1 x ... x n_d cells
 * has (n_1 + p) x ... x (n_d + p) B-splines, and each cell sums (p + 1)^d of them. Each line of
 * them along the last axis has its own start among the coefficients, so lines can overlap where
 * they are not used: a patch around a slanting front stores only the band. A lone patch may instead
 * have uneven cells, between knots. cells_loading.h has the loaded layout. */
#ifndef CGRN_CELLS_H
#define CGRN_CELLS_H

#define CGRN_CELLS_MAX_RANK 4
#define CGRN_CELLS_MAX_ORDER 8

/* Outside the cube, the spline goes on in a straight line along each axis. Beyond an edge or a
 * corner, products of those distances would magnify mixed derivatives without bound; so in a
 * product all but one level off, at this fraction of the side. */
#define CGRN_CELLS_REACH ((real)0x1p-5)

/* A point no further out than this is on a face but for rounding, and keeps its curvature. */
#define CGRN_CELLS_SLACK ((real)0x1p-22)

/* A term's fields. */
enum {
    CGRN_CELLS_ORDER, /* the degree + 1 */
    CGRN_CELLS_N_BRANCHES,
    CGRN_CELLS_N_GRIDS,
    CGRN_CELLS_N_POINTERS,
    CGRN_CELLS_N_LINES,
    CGRN_CELLS_N_KNOTS, /* over all axes; 0 if cells are even */
    CGRN_CELLS_GRIDS,
    CGRN_CELLS_STRIDES,
    CGRN_CELLS_POINTERS,
    CGRN_CELLS_LINES,
    CGRN_CELLS_KNOTS,
    CGRN_CELLS_BASES
};

/* Up to this many outputs are loaded one after another, and summed with the lanes along the last
 * axis. More are loaded side by side, and have the lanes to themselves. */
#define CGRN_CELLS_FEW_OUTPUTS 4

/* A cell's coefficients. Those of its line (i_1, ..., i_(d - 1)) begin at first + starts[the sum of
 * i_a strides[a]]. */
typedef struct {
    const real *first;
    const uint32_t *starts, *strides;
    size_t n_outputs, n_rows;
} cgrn_cell_coefficients;

static CGRN_FORCE_INLINE size_t cgrn_cells_row_size(size_t n_outputs) {
    return n_outputs <= CGRN_CELLS_FEW_OUTPUTS ? 1 : n_outputs;
}

/* Runs CALL(d, order) with the order as a constant. */
#define CGRN_WITH_CELL_ORDER(d, order, CALL)                                                       \
    ((order) == 8 ? CALL(d, 8) : (order) == 6 ? CALL(d, 6) : CALL(d, 4))
#endif

#ifdef CGRN_LOADING
#include "cells_loading.h"
#endif

#ifdef CGRN_ISA
#include "../knots.h"
#include "cells_sums.h"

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

CGRN_INLINE int ISA(place_among_knots)(const cgrn_network *network, const cgrn_term *term, size_t d,
                                       const real *z, int clamps, ISA(cell) * cell) {
    const real *knots = network->numbers + term->fields[CGRN_CELLS_KNOTS];
    const real *bases = network->numbers + term->fields[CGRN_CELLS_BASES];
    const size_t each = CGRN_CELLS_MAX_ORDER * term->fields[CGRN_CELLS_ORDER];
    const uint32_t *strides = network->indices + term->fields[CGRN_CELLS_STRIDES];
    cell->coefficients.strides = strides;
    cell->offset = 0;
    CGRN_UNROLL
    for (size_t a = 0; a < d; a++) {
        if (!clamps && CGRN_RARELY(!ISA(is_below)(z[a], 1))) return 0;
        const size_t n = strides[d + 1 + a];
        const size_t i = n > 1 ? cgrn_count_knots_up_to(knots + 1, n - 1, z[a]) : 0;
        cell->offset += (uint32_t)i * strides[a], cell->column = (uint32_t)i;
        cell->scales[a] = 1 / (knots[i + 1] - knots[i]);
        cell->fractions[a] = (z[a] - knots[i]) * cell->scales[a];
        cell->bases[a] = bases + i * each;
        knots += n + 1, bases += n * each;
    }
    return 1;
}

CGRN_INLINE int ISA(find_cell)(const cgrn_network *network, const cgrn_term *term, size_t d,
                               const real *z, int clamps, ISA(cell) * cell) {
    const uint32_t *pointers = network->indices + term->fields[CGRN_CELLS_POINTERS];
    cell->column = 0;
    if (CGRN_RARELY(term->fields[CGRN_CELLS_N_KNOTS] != 0)) {
        if (!ISA(place_among_knots)(network, term, d, z, clamps, cell)) return 0;
    } else {
        if (!ISA(place_in_grid)(network, term, d, 0, z, clamps, cell)) return 0;
        for (size_t grid = 0; grid < term->fields[CGRN_CELLS_N_BRANCHES];) {
            grid = pointers[cell->offset];
            if (!ISA(place_in_grid)(network, term, d, grid, z, clamps, cell)) return 0;
        }
    }
    const size_t q = cell->coefficients.n_outputs = network->layout.n_outputs;
    cell->coefficients.first =
        network->numbers + term->coefficients + cell->column * cgrn_cells_row_size(q);
    cell->coefficients.n_rows = term->n_coefficients;
    cell->coefficients.starts = network->indices + term->fields[CGRN_CELLS_LINES] + cell->offset;
    return 1;
}

/* The B-splines along one axis, and their first two derivatives in x, where z is `beyond` the cube
 * and grows at `rate`. Each is a bounded part plus a growing part, which inside is not set. */
CGRN_INLINE void ISA(weigh_with_derivatives)(const ISA(cell) * cell, size_t a, size_t order,
                                             real beyond, real rate, ISA(weights) bounded[3],
                                             ISA(weights) growing[3]) {
    const real scale = cell->scales[a], far = beyond < 0 ? -beyond : beyond;
    ISA(weigh)(cell->bases[a], order, cell->fractions[a], bounded[0]);
    for (size_t j = 0; j < order; j += CGRN_LANES) {
        const reg u = ISA(set)(cell->fractions[a]);
        reg value = ISA(set)(0), slope = value, bend = value;
        CGRN_UNROLL_KNOWN
        for (size_t power = order; power--;) {
            bend = ISA(fma)(bend, u, slope), slope = ISA(fma)(slope, u, value);
            value =
                ISA(fma)(value, u, ISA(load)(cell->bases[a] + CGRN_CELLS_MAX_ORDER * power + j));
        }
        ISA(store)(bounded[1] + j, ISA(mul)(slope, ISA(set)(scale * rate)));
        ISA(store)(bounded[2] + j, ISA(mul)(bend, ISA(set)(2 * (scale * rate) * (scale * rate))));
        if (far == 0) continue;
        /* The distance that levels off is g = beyond / (1 + far / reach). */
        const real shrink = 1 / (1 + far / CGRN_CELLS_REACH);
        const real turn = (beyond < 0 ? 2 : -2) / CGRN_CELLS_REACH * shrink * shrink * shrink;
        const real g[3] = {beyond * shrink, shrink * shrink * rate, turn * rate * rate};
        const real line[3] = {beyond, rate, 0};
        slope = ISA(mul)(slope, ISA(set)(scale));
        for (size_t k = 0; k < 3; k++) {
            const int stays = k == 0 || (k == 2 && far <= CGRN_CELLS_SLACK);
            const reg kept = stays ? ISA(load)(bounded[k] + j) : ISA(set)(0);
            ISA(store)(bounded[k] + j, ISA(fma)(slope, ISA(set)(g[k]), kept));
            ISA(store)(growing[k] + j, ISA(mul)(slope, ISA(set)(line[k] - g[k])));
        }
    }
}

/* Anywhere. The Jacobian may be NULL too. Adds to the Hessian's lower triangle only. */
CGRN_INLINE_KNOWN void ISA(add_cells_derivatives)(const cgrn_network *network,
                                                  const cgrn_term *term, const real *z, real *y,
                                                  real *jacobian, real *hessian) {
    const size_t d = CGRN_MIN(term->map.rank, CGRN_CELLS_MAX_RANK),
                 order = term->fields[CGRN_CELLS_ORDER];
    const real *rates = network->numbers + term->map.matrix;
    real inside[CGRN_CELLS_MAX_RANK];
    ISA(weights) bounded[CGRN_CELLS_MAX_RANK][3], growing[CGRN_CELLS_MAX_RANK][3];
    ISA(cell) cell;
    for (size_t a = 0; a < d; a++)
        inside[a] = z[a] > 0 ? CGRN_MIN(z[a], 1) : 0;
    ISA(find_cell)(network, term, d, inside, 1, &cell);
    CGRN_UNROLL_KNOWN
    for (size_t a = 0; a < d; a++)
        ISA(weigh_with_derivatives)(&cell, a, order, z[a] - inside[a], rates[a], bounded[a],
                                    growing[a]);

    /* One product has no growing part, and then one for each axis that is outside. i and j are the
     * axes of differentiation. In all three, d stands for none. */
    for (size_t grows = 0; grows <= d; grows++) {
        if (grows < d && z[grows] == inside[grows]) continue;
        for (size_t j = jacobian ? 0 : d; j <= d; j++)
            for (size_t i = hessian ? j : d; i <= d; i++) {
                const real *weights[CGRN_CELLS_MAX_RANK];
                CGRN_UNROLL_KNOWN
                for (size_t a = 0; a < d; a++)
                    weights[a] = (a == grows ? growing : bounded)[a][(a == i) + (a == j)];
                real *const to = j == d ? y : i == d ? jacobian + j : hessian + i * d + j;
                const size_t step = (j < d ? d : 1) * (i < d ? d : 1);
                ISA(add_cell_sum)(&cell.coefficients, weights, d, order, to, step);
            }
    }
}

CGRN_APART void ISA(add_cells_outside)(const cgrn_network *network, const cgrn_term *term,
                                       const real *z, real *y) {
    ISA(add_cells_derivatives)(network, term, z, y, NULL, NULL);
}

CGRN_INLINE void ISA(add_cell)(const cgrn_network *network, const ISA(cell) * cell, size_t d,
                               size_t order, real *y) {
    ISA(weights) rows[CGRN_CELLS_MAX_RANK];
    CGRN_UNROLL
    for (size_t a = 0; a < d; a++) {
        if (2 * order <= CGRN_LANES)
            CGRN_HALF(weigh)(cell->bases[a], order, cell->fractions[a], rows[a]);
        else
            ISA(weigh)(cell->bases[a], order, cell->fractions[a], rows[a]);
        /* A broadcast from memory is free, and one from a lane is not. */
        CGRN_IN_MEMORY(rows[a]);
    }
    if (CGRN_LANES > 1 && network->layout.n_outputs <= CGRN_CELLS_FEW_OUTPUTS) {
        const real *const weights[] = {rows[0], rows[1], rows[2], rows[3]};
        ISA(sum_few_outputs)(cell->coefficients, weights, d, order, y, 1);
    } else {
        /* The call needs these in memory, which the other case is spared. */
        const real *const weights[] = {rows[0], rows[1], rows[2], rows[3]};
        const cgrn_cell_coefficients c = cell->coefficients;
        ISA(add_cell_sum)(&c, weights, d, order, y, 1);
    }
}

/* d is the rank, as a constant. */
CGRN_INLINE void ISA(add_cells_point)(const cgrn_network *network, const cgrn_term *term, size_t d,
                                      const real *z, real *y) {
    ISA(cell) cell;
    if (!ISA(find_cell)(network, term, d, z, 0, &cell)) {
        real copy[CGRN_CELLS_MAX_RANK];
        CGRN_UNROLL
        for (size_t a = 0; a < d; a++)
            copy[a] = z[a];
        ISA(add_cells_outside)(network, term, copy, y);
        return;
    }
#define CGRN_CALL(d, order) ISA(add_cell)(network, &cell, d, order, y)
    CGRN_WITH_CELL_ORDER(d, term->fields[CGRN_CELLS_ORDER], CGRN_CALL);
#undef CGRN_CALL
}

CGRN_INLINE_KNOWN void ISA(add_cells)(const cgrn_network *network, const cgrn_term *term, size_t n,
                                      const real *z, real *y) {
    for (; n--; z += term->map.rank, y += network->layout.n_outputs)
        switch (term->map.rank) {
        case 1: ISA(add_cells_point)(network, term, 1, z, y); break;
        case 2: ISA(add_cells_point)(network, term, 2, z, y); break;
        case 3: ISA(add_cells_point)(network, term, 3, z, y); break;
        default: ISA(add_cells_point)(network, term, 4, z, y);
        }
}
#endif /* CGRN_ISA */
