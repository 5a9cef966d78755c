/* One row of a matrix, of any length. Included once per instruction set. */
#include "../runtime/transforms.h"
#include "../runtime/terms/all.h"

CGRN_ROUTINE void ISA(project_row)(const cgrn_affine *map, const double *x, double *z) {
    cgrn_project(map, x, z);
}

/* Columns from `first`, a multiple of CGRN_PANEL, to the last. */
CGRN_ROUTINE void ISA(kernel_row)(cgrn_kernel kernel, const cgrn_centers *centers, const double *z,
                                  size_t first, double *row) {
    const double *panels = centers->panels + first * centers->rank;
#define CGRN_ROW(constant, number, name, ...)                                                      \
    case constant:                                                                                 \
        ISA(store_row)(ISA(name##_values), kernel, centers->rank, z, panels,                       \
                       centers->count - first, row + first);                                       \
        break;
    switch (kernel.kind) { CGRN_SUMS(CGRN_ROW) }
#undef CGRN_ROW
}

/* What the network's coefficients multiply at a query. Returns 0 if the answer there is NaN. */
CGRN_ROUTINE int ISA(basis_row)(const cgrn_network *network, const double *query, double *row) {
    const cgrn_polynomial *polynomial = &network->layout.polynomial;
    double room[CGRN_MAX_INPUTS], z[CGRN_MAX_INPUTS];
    const double *x = ISA(enter)(network, query, room);
    if (!x) return 0;
    cgrn_affine map = cgrn_locate(network, &polynomial->map);
    cgrn_project(&map, x, z);
    cgrn_monomial_values(map.rank, polynomial->n_monomials, z, row);
    row += polynomial->n_monomials;
    for (size_t t = 0; t < network->layout.n_terms; t++) {
        const cgrn_term *term = network->terms + t;
        map = cgrn_locate(network, &term->map);
        cgrn_project(&map, x, z);
#define CGRN_ROW(constant, number, name, ...)                                                      \
    case constant: ISA(name##_basis)(network, term, z, row); break;
        switch (term->kernel.kind) { CGRN_BASES(CGRN_ROW) }
#undef CGRN_ROW
        row += term->n_coefficients;
    }
    return 1;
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

CGRN_ROUTINE void ISA(jet_row)(cgrn_kernel kernel, size_t n, double *jets) {
    for (size_t i = 0; i < n; i += CGRN_TILE) {
        const jet g = ISA(kernel)((cgrn_family)kernel.family, kernel.order, 0, v_load(jets + i));
        v_store(jets + i, g.value);
        v_store(jets + n + i, g.slope);
        v_store(jets + 2 * n + i, g.curvature);
    }
}

static const cgrn_row_routines ISA(rows) = {ISA(project_row), ISA(kernel_row), ISA(distance_row),
                                            ISA(unit_row),    ISA(basis_row),  ISA(jet_row)};
