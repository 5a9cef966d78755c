/* The affine map z = W (x - origin), and the chain rule through it. */
#ifndef CGRN_MAP_H
#define CGRN_MAP_H

#include "network.h"

/* A cgrn_map with its arrays located. */
typedef struct {
    size_t n_inputs, rank, dense; /* its inputs are the network's features */
    const real *origin, *matrix;
    size_t n_leading, n_trailing;
    size_t n_slopes;   /* the length of a gradient: the network's inputs */
    const real *chain; /* the value of each of the network's partials; NULL if it uses none */
    const cgrn_network *network;
} cgrn_affine;

/* For derivatives, which are by the network's inputs. */
static CGRN_FORCE_INLINE cgrn_affine cgrn_locate_with_chain(const cgrn_network *network,
                                                            const cgrn_map *map,
                                                            const real *chain) {
    return (cgrn_affine){network->layout.n_features,
                         map->rank,
                         map->dense,
                         network->numbers + map->origin,
                         network->numbers + map->matrix,
                         map->n_leading,
                         map->n_trailing,
                         network->layout.n_inputs,
                         chain,
                         network};
}

static CGRN_FORCE_INLINE cgrn_affine cgrn_locate(const cgrn_network *network, const cgrn_map *map) {
    return cgrn_locate_with_chain(network, map, NULL);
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
    if (CGRN_RARELY(map->chain != NULL)) {
        const real *row = map->matrix + (map->dense ? axis * map->n_inputs : 0);
        const size_t first = map->dense ? map->n_leading : axis;
        const size_t end = map->dense ? map->n_inputs - map->n_trailing : axis + 1;
        const uint32_t *starts = map->network->indices + map->network->layout.partials.starts;
        const uint32_t *ends = map->network->indices + map->network->layout.partials.ends;
        CGRN_UNROLL_KNOWN
        for (size_t p = starts[first]; p < starts[end]; p++)
            gradient[ends[2 * p + 1]] += weight * row[ends[2 * p]] * map->chain[p];
        return;
    }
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
    const size_t d = map->n_slopes;
    for (size_t i = 0; i < d; i++)
        cgrn_add_gradient(map, axis, gradient[i], hessian + i * d);
}

/* hessian += weight * the outer product of the gradient of z[0] with itself */
static CGRN_NO_INLINE void cgrn_add_square(cgrn_affine map, real weight, real *hessian) {
    real gradient[CGRN_INPUTS_ROOM];
    cgrn_fill(gradient, map.n_slopes, 0);
    cgrn_add_gradient(&map, 0, weight, gradient);
    cgrn_add_outer(&map, 0, gradient, hessian);
}

#endif
