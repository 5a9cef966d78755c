#include "matrices.h"
#include "../runtime/polynomial.h"

typedef struct {
    void (*project)(const cgrn_affine *, const double *, double *);
    void (*kernel)(cgrn_kernel, const cgrn_centers *, const double *, size_t, double *);
    void (*distance)(const cgrn_centers *, const double *, double *);
    void (*units)(cgrn_kernel, const cgrn_centers *, const double *, double *);
    int (*basis)(const cgrn_network *, const double *, double *);
    void (*jets)(cgrn_kernel, size_t, double *);
} cgrn_row_routines;

#define CGRN_TEMPLATE "../fitting/rows.h"
#include "../vector/each_isa.h"

static const cgrn_row_routines *cgrn_rows(void) {
    static const cgrn_row_routines *const routines[] = CGRN_FOR_EACH_ISA(rows);
    return routines[cgrn_isa()];
}

void cgrn_pack(size_t count, size_t rank, const double *points, double *panels) {
    for (size_t i = 0; i < CGRN_ROUND_UP(count, CGRN_PANEL); i++) {
        double *center = CGRN_CENTER(panels, rank, i);
        for (size_t axis = 0; axis < rank; axis++)
            center[axis * CGRN_PANEL] = points[CGRN_MIN(i, count - 1) * rank + axis];
    }
}

void cgrn_project_rows(const cgrn_affine *map, size_t n, const double *x, double *z) {
    const cgrn_row_routines *rows = cgrn_rows();
    for (size_t i = 0; i < n; i++)
        rows->project(map, x + i * map->n_inputs, z + i * map->rank);
}

void cgrn_distance_rows(const cgrn_centers *centers, size_t n, const double *z, double *out) {
    const cgrn_row_routines *rows = cgrn_rows();
    for (size_t i = 0; i < n; i++)
        rows->distance(centers, z + i * centers->rank, out + i * centers->count);
}

void cgrn_kernel_rows(cgrn_kernel kernel, const cgrn_centers *centers, size_t n, const double *z,
                      double *out) {
    const cgrn_row_routines *rows = cgrn_rows();
    for (size_t i = 0; i < n; i++)
        rows->kernel(kernel, centers, z + i * centers->rank, 0, out + i * centers->count);
}

void cgrn_kernel_triangle(cgrn_kernel kernel, const cgrn_centers *centers, const double *z,
                          const double *scale, size_t first, size_t last, double *matrix) {
    const cgrn_row_routines *rows = cgrn_rows();
    for (size_t i = first; i < last; i++) {
        double *row = matrix + i * centers->count;
        rows->kernel(kernel, centers, z + i * centers->rank, i - i % CGRN_PANEL, row);
        if (!scale) continue;
        const double own = scale[i];
        for (size_t j = i; j < centers->count; j++)
            row[j] *= own * scale[j];
    }
}

void cgrn_kernel_jets(cgrn_kernel kernel, size_t n, double *jets) {
    cgrn_rows()->jets(kernel, n, jets);
}

void cgrn_unit_rows(cgrn_kernel kernel, const cgrn_centers *units, size_t n, const double *x,
                    double *out) {
    const cgrn_row_routines *rows = cgrn_rows();
    for (size_t i = 0; i < n; i++)
        rows->units(kernel, units, x + i * (units->rank - 1),
                    out + 3 * i * cgrn_packed_size(units->count, 1));
}

void cgrn_monomial_rows(size_t rank, size_t count, size_t n, const double *u, double *out) {
    for (size_t i = 0; i < n; i++)
        cgrn_monomial_values(rank, count, u + i * rank, out + i * count);
}

size_t cgrn_basis_size(const cgrn_network *network) {
    size_t size = network->layout.polynomial.n_monomials;
    for (size_t t = 0; t < network->layout.n_terms; t++) {
#define CGRN_ROW(constant, ...) case constant:
        switch (network->terms[t].kernel.kind) {
            CGRN_BASES(CGRN_ROW) size += network->terms[t].n_coefficients;
            break;
        default: return 0;
        }
#undef CGRN_ROW
    }
    return size;
}

void cgrn_basis_rows(const cgrn_network *network, size_t n, const double *x, double *out) {
    const size_t size = cgrn_basis_size(network);
    for (size_t i = 0; i < n; i++)
        if (!cgrn_rows()->basis(network, x + i * network->layout.n_inputs, out + i * size))
            cgrn_fill_nan(out + i * size, size);
}
