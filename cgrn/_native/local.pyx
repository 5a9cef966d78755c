"""The weights of many small fits. src_c/fitting/local.h has the equations."""

from libc.stdint cimport int32_t

from cgrn._native.centers cimport as_kernel
from cgrn._native.src_c cimport cgrn_kernel

from itertools import combinations_with_replacement

import numpy as np


cdef extern from "fitting/local.h" nogil:
    ctypedef struct cgrn_local:
        cgrn_kernel kernel
        size_t rank, n_features, n_monomials, n_neighbors
        const double *points
        const double *smoothing
        const double *features
        const int32_t *recipes

    ctypedef struct cgrn_local_queries:
        size_t count
        const double *points
        const double *features
        const int32_t *neighbors

    size_t cgrn_local_room(const cgrn_local *)
    void cgrn_local_weights(
        const cgrn_local *, const cgrn_local_queries *, double *, double *, double *
    )


def recipes_of(n_features, degree):
    """Return each monomial up to the degree as an earlier one and a feature."""
    places, recipes = {(): 0}, [(0, 0)]
    for power in range(1, degree + 1):
        for factors in combinations_with_replacement(range(n_features), power):
            places[factors] = len(recipes)
            recipes.append((places[factors[:power - 1]], factors[power - 1]))
    return np.array(recipes, np.int32)


cdef class LocalFits:
    """Fits to subsets of these points, with the polynomials of a degree in their features."""

    cdef cgrn_local local
    cdef const double[:, ::1] points, features
    cdef const double[::1] smoothing
    cdef const int32_t[:, ::1] recipes

    def __init__(self, kernel, points, smoothing, features, degree):
        self.points, self.smoothing, self.features = points, smoothing, features
        self.recipes = recipes_of(features.shape[1], degree)
        self.local = cgrn_local(
            as_kernel(kernel), points.shape[1], features.shape[1],
            len(self.recipes) if degree >= 0 else 0, 0,
            &self.points[0, 0], &self.smoothing[0], &self.features[0, 0], &self.recipes[0, 0],
        )

    def weights(
        self, const double[:, ::1] points, const double[:, ::1] features,
        const int32_t[:, ::1] neighbors
    ):
        """Return the weights of each query's neighbours, and its variance. Releases the GIL."""
        cdef cgrn_local local = self.local
        local.n_neighbors = neighbors.shape[1]
        cdef cgrn_local_queries queries = cgrn_local_queries(
            len(points), &points[0, 0], &features[0, 0], &neighbors[0, 0]
        )
        results = np.empty((len(points), local.n_neighbors)), np.empty(len(points))
        cdef double[:, ::1] weights = results[0]
        cdef double[::1] variances = results[1], room = np.empty(cgrn_local_room(&local))
        with nogil:
            cgrn_local_weights(&local, &queries, &weights[0, 0], &variances[0], &room[0])
        return results


def whiten_twice(
    const double[:, ::1] weights, const int32_t[:, ::1] neighbors, const double[::1] precisions,
    const double[:, ::1] means, double[:, ::1] values, double[:, ::1] loads
):
    """With W the sparse matrix of the weights: values = precisions (values - W means), and then
    loads -= W' values. Both take one pass over W, whose reading is the cost. Releases the GIL.
    """
    cdef Py_ssize_t i, j, k, size = weights.shape[1]
    cdef double value
    with nogil:
        for i in range(weights.shape[0]):
            for k in range(values.shape[1]):
                value = values[i, k]
                for j in range(size):  # a missing neighbour has weight 0
                    value -= weights[i, j] * means[max(neighbors[i, j], 0), k]
                value = values[i, k] = precisions[i] * value
                for j in range(size):
                    loads[max(neighbors[i, j], 0), k] -= weights[i, j] * value
