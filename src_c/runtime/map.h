/* The affine map z = W (x - origin), and the chain rule through it. */
#ifndef CGRN_MAP_H
#define CGRN_MAP_H

#include "network.h"

/* A cgrn_map with its arrays located. */
typedef struct {
    size_t n_inputs, rank, dense;
    const real *origin, *matrix;
    size_t n_leading, n_trailing;
} cgrn_affine;

static CGRN_FORCE_INLINE cgrn_affine cgrn_locate(const cgrn_network *network, const cgrn_map *map) {
    return (cgrn_affine){network->layout.n_inputs,
                         map->rank,
                         map->dense,
                         network->numbers + map->origin,
                         network->numbers + map->matrix,
                         map->n_leading,
                         map->n_trailing};
}

/* The origin goes first: at map coordinates, W x - W origin would cancel. */
static CGRN_FORCE_INLINE void cgrn_project(const cgrn_affine *map, const real *x, real *z) {
    const size_t d = map->n_inputs;
    if (!map->dense) {
        CGRN_UNROLL_KNOWN
        for (size_t j = 0; j < d; j++)
            z[j] = map->matrix[j] * (x[j] - map->origin[j]);
        return;
    }
    for (size_t axis = 0; axis < map->rank; axis++) {
        real sum = 0;
        CGRN_UNROLL_KNOWN
        for (size_t j = map->n_leading; j < d - map->n_trailing; j++)
            sum += map->matrix[axis * d + j] * (x[j] - map->origin[j]);
        z[axis] = sum;
    }
}

/* gradient += weight * the gradient of z[axis] */
static CGRN_FORCE_INLINE void cgrn_add_gradient(const cgrn_affine *map, size_t axis, real weight,
                                                real *gradient) {
    if (!map->dense) {
        gradient[axis] += weight * map->matrix[axis];
        return;
    }
    const real *row = map->matrix + axis * map->n_inputs;
    for (size_t j = map->n_leading; j < map->n_inputs - map->n_trailing; j++)
        gradient[j] += weight * row[j];
}

/* hessian += the outer product of the gradient of z[axis] with `gradient` */
static inline void cgrn_add_outer(const cgrn_affine *map, size_t axis, const real *gradient,
                                  real *hessian) {
    const size_t d = map->n_inputs;
    for (size_t i = 0; i < d; i++)
        cgrn_add_gradient(map, axis, gradient[i], hessian + i * d);
}

#endif
