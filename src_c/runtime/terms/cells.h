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
#include "cells_search.h"
#include "cells_sums.h"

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

/* Passes the derivative along axis j, and also along i unless that is d, on to the inputs that
 * those features depend on. `out` is the Jacobian, or the Hessian. */
CGRN_APART void ISA(add_chained_cell_sums)(const cgrn_network *network, const real *chain,
                                           const ISA(cell) * cell, const real *const *weights,
                                           size_t d, size_t order, size_t i, size_t j, real *out) {
    const uint32_t *starts = network->indices + network->layout.partials.starts;
    const uint32_t *ends = network->indices + network->layout.partials.ends;
    const size_t n = network->layout.n_inputs;
    ISA(weights) scaled;
    const real *own[CGRN_CELLS_MAX_RANK] = {scaled, scaled, scaled, scaled};
    for (size_t a = 1; a < d; a++)
        own[a] = weights[a];
    for (size_t l = starts[j]; l < starts[j + 1]; l++) {
        const size_t first = i == d || i == j ? l : starts[i], end = i == d ? l + 1 : starts[i + 1];
        for (size_t m = first; m < end; m++) {
            const size_t a = ends[2 * l + 1], b = ends[2 * m + 1], least = CGRN_MIN(a, b);
            /* Two partials by one input meet twice on the diagonal. */
            const real factor = chain[l] * (i == d ? 1 : chain[m] * (a == b && l != m ? 2 : 1));
            for (size_t k = 0; k < order; k += CGRN_LANES)
                ISA(store)(scaled + k, ISA(mul)(ISA(set)(factor), ISA(load)(weights[0] + k)));
            ISA(add_cell_sum)(&cell->coefficients, own, d, order,
                              out + (i == d ? a : (a + b - least) * n + least), i == d ? n : n * n);
        }
    }
}

/* Anywhere. The Jacobian may be NULL too. Adds to the Hessian's lower triangle only. */
CGRN_INLINE_KNOWN void ISA(add_cells_derivatives)(const cgrn_network *network,
                                                  const cgrn_term *term, const real *z,
                                                  const real *chain, real *y, real *jacobian,
                                                  real *hessian) {
    const size_t d = CGRN_MIN(term->map.rank, CGRN_CELLS_MAX_RANK);
    const size_t order = term->fields[CGRN_CELLS_ORDER];
    const real *rates = network->numbers + term->map.matrix;
    real inside[CGRN_CELLS_MAX_RANK];
    ISA(weights) bounded[CGRN_CELLS_MAX_RANK][3], growing[CGRN_CELLS_MAX_RANK][3];
    ISA(cell) cell;
    ISA(find_cell)(network, term, d, z, inside, &cell);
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
                if (CGRN_RARELY(chain != NULL) && j < d) {
                    ISA(add_chained_cell_sums)(network, chain, &cell, weights, d, order, i, j,
                                               i == d ? jacobian : hessian);
                    continue;
                }
                real *const to = j == d ? y : i == d ? jacobian + j : hessian + i * d + j;
                const size_t step = (j < d ? d : 1) * (i < d ? d : 1);
                ISA(add_cell_sum)(&cell.coefficients, weights, d, order, to, step);
            }
    }
}

/* What the quick way leaves: uneven cells, the upper faces and the outside. */
CGRN_APART void ISA(add_cells_anywhere)(const cgrn_network *network, const cgrn_term *term,
                                        const real *z, real *y) {
    const size_t d = CGRN_MIN(term->map.rank, CGRN_CELLS_MAX_RANK);
    const size_t order = term->fields[CGRN_CELLS_ORDER];
    real inside[CGRN_CELLS_MAX_RANK];
    ISA(weights) rows[CGRN_CELLS_MAX_RANK];
    ISA(cell) cell;
    if (!ISA(find_cell)(network, term, d, z, inside, &cell)) {
        ISA(add_cells_derivatives)(network, term, z, NULL, y, NULL, NULL);
        return;
    }
    CGRN_UNROLL_KNOWN
    for (size_t a = 0; a < d; a++)
        ISA(weigh)(cell.bases[a], order, cell.fractions[a], rows[a]);
    const real *const weights[] = {rows[0], rows[1], rows[2], rows[3]};
    ISA(add_cell_sum)(&cell.coefficients, weights, d, order, y, 1);
}

CGRN_INLINE void ISA(add_even_cell)(const ISA(cell) * cell, size_t d, size_t order, real *y) {
    ISA(weights) rows[CGRN_CELLS_MAX_RANK];
    CGRN_UNROLL
    for (size_t a = 0; a < d; a++)
        if (2 * order <= CGRN_LANES)
            CGRN_HALF(weigh)(cell->bases[0], order, cell->fractions[a], rows[a]);
        else
            ISA(weigh)(cell->bases[0], order, cell->fractions[a], rows[a]);
    /* A broadcast from memory is free, and one from a lane is not. */
    CGRN_UNROLL
    for (size_t a = 0; a + 1 < d; a++)
        CGRN_IN_MEMORY(rows[a]);
    if (CGRN_LANES > 1 && cell->coefficients.n_outputs <= CGRN_CELLS_FEW_OUTPUTS) {
        const real *const weights[] = {rows[0], rows[1], rows[2], rows[3]};
        ISA(sum_few_outputs)(cell->coefficients, weights, d, order, y, 1);
    } else {
        /* The call needs these in memory, which the other case is spared. */
        const real *const weights[] = {rows[0], rows[1], rows[2], rows[3]};
        const cgrn_cell_coefficients c = cell->coefficients;
        CGRN_IN_MEMORY(rows);
        ISA(add_cell_sum)(&c, weights, d, order, y, 1);
    }
}

/* d is the rank, as a constant. */
CGRN_INLINE void ISA(add_cells_point)(const cgrn_network *network, const cgrn_term *term, size_t d,
                                      const real *z, real *y) {
    ISA(cell) cell;
    if (CGRN_RARELY(term->fields[CGRN_CELLS_N_KNOTS] != 0) ||
        !ISA(place_among_grids)(network, term, d, z, 0, &cell)) {
        real copy[CGRN_CELLS_MAX_RANK];
        CGRN_UNROLL
        for (size_t a = 0; a < d; a++)
            copy[a] = z[a];
        ISA(add_cells_anywhere)(network, term, copy, y);
        return;
    }
    ISA(point_to_coefficients)(network, term, &cell);
#define CGRN_CALL(d, order) ISA(add_even_cell)(&cell, d, order, y)
    CGRN_WITH_CELL_ORDER(d, term->fields[CGRN_CELLS_ORDER], CGRN_CALL);
#undef CGRN_CALL
}

CGRN_INLINE_KNOWN void ISA(add_cells)(const cgrn_network *network, const cgrn_term *term, size_t n,
                                      const real *z, real *y) {
    for (; n--; z += term->map.rank, y += network->layout.n_sums)
        switch (term->map.rank) {
        case 1: ISA(add_cells_point)(network, term, 1, z, y); break;
        case 2: ISA(add_cells_point)(network, term, 2, z, y); break;
        case 3: ISA(add_cells_point)(network, term, 3, z, y); break;
        default: ISA(add_cells_point)(network, term, 4, z, y);
        }
}
#endif /* CGRN_ISA */
