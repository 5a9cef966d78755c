"""Values and refinements of uniform B-splines, along one axis of an array of coefficients."""

import numpy as np

from libc.stdint cimport int64_t

cdef enum:
    MAX_ORDER = 8


cdef inline void blossom(int degree, double x, double step, double *weights) noexcept nogil:
    """The Cox-de Boor recurrence on integer knots, whose k-th stage is taken at x + k step."""
    cdef int j, k
    weights[0] = 1
    for k in range(1, degree + 1):
        x += step
        weights[k] = x * weights[k - 1] / k
        for j in range(k - 1, 0, -1):
            weights[j] = ((x + (k - j)) * weights[j - 1] + (j + 1 - x) * weights[j]) / k
        weights[0] *= (1 - x) / k


def bspline_weights(int degree, const double[::1] fractions, double step=0):
    """Return the degree + 1 uniform B-splines of a cell, at each of these fractions of it.

    With a step, return the discrete B-splines instead: the weights that make the coefficient of
    the finer B-spline whose knots are fraction, fraction + step, ... (Cohen, Lyche and Riesenfeld,
    "Discrete B-splines and subdivision techniques in computer-aided geometric design and computer
    graphics", Computer Graphics and Image Processing 14, 1980).
    """
    if not 0 <= degree < MAX_ORDER:
        raise ValueError(f"The degree must be below {MAX_ORDER}.")
    result = np.empty((len(fractions), degree + 1))
    cdef double[:, ::1] weights = result
    cdef Py_ssize_t i
    for i in range(len(fractions)):
        blossom(degree, fractions[i], step, &weights[i, 0])
    return result


def banded_product(
    const int64_t[::1] starts, const double[:, ::1] weights, const double[:, :, ::1] c
):
    """Return r[:, i] = the sum over j of weights[i, j] c[:, starts[i] + j], c being 0 elsewhere."""
    cdef Py_ssize_t n = len(starts), inner = c.shape[2], outer, i, j, k, low, high
    if weights.shape[0] != n:
        raise ValueError("Each start needs one row of weights.")
    result = np.zeros((c.shape[0], n, inner))
    cdef double[:, :, ::1] r = result
    cdef double weight, total
    cdef double *to
    cdef const double *row
    with nogil:
        for outer in range(c.shape[0] if inner else 0):
            for i in range(n):
                low, high = max(0, -starts[i]), min(weights.shape[1], c.shape[1] - starts[i])
                to = &r[outer, i, 0]
                if inner == 1:
                    total = 0
                    for j in range(low, high):
                        total += weights[i, j] * c[outer, starts[i] + j, 0]
                    to[0] = total
                    continue
                for j in range(low, high):
                    weight, row = weights[i, j], &c[outer, starts[i] + j, 0]
                    for k in range(inner):
                        to[k] += weight * row[k]
    return result
