"""Values and refinements of uniform B-splines, along one axis of an array of coefficients."""

import numpy as np

from libc.stdint cimport int64_t

cdef enum:
    MAX_ORDER = 8
    GROUP = 16  # lines solved side by side, which hides the latency of each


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


def banded_factors(const int64_t[::1] starts, const double[:, ::1] weights):
    """Return L and U of the square matrix of `banded_product`, its diagonal in the middle column.

    B-splines at ascending sites make a totally positive matrix, which needs no pivoting (de Boor
    and Pinkus, "Backward error analysis for totally positive linear systems", Numerische
    Mathematik 27, 1977). LAPACK's banded solver takes one right-hand side at a time.
    """
    cdef Py_ssize_t n = len(starts), half = weights.shape[1] - 1, i, j, k, column
    if weights.shape[0] != n:
        raise ValueError("Each start needs one row of weights.")
    result = np.zeros((n, 2 * half + 1))
    cdef double[:, ::1] band = result
    for i in range(n):
        if not 0 <= i - starts[i] <= half:
            raise ValueError("Each row must cover the diagonal.")
        for j in range(max(0, -starts[i]), min(half + 1, n - starts[i])):
            band[i, half + starts[i] + j - i] = weights[i, j]
        for column in range(max(0, i - half), i):
            k = half + column - i
            band[i, k] /= band[column, half]
            for j in range(1, half + 1):
                band[i, k + j] -= band[i, k] * band[column, half + j]
    return result


def banded_solve(const double[:, ::1] band, double[:, :, ::1] c):
    """Overwrite each c[k, :, l] with its solution, given `banded_factors`."""
    cdef Py_ssize_t n = band.shape[0], half = band.shape[1] // 2, inner = c.shape[2]
    cdef Py_ssize_t group = max(1, GROUP // max(inner, 1)), first, count, i, j
    if c.shape[1] != n:
        raise ValueError("The right-hand sides do not fit the matrix.")
    with nogil:
        first = 0
        while first < c.shape[0] and n and inner:
            count = min(group, c.shape[0] - first)
            for i in range(n):
                for j in range(max(0, i - half), i):
                    subtract(&c[first, i, 0], band[i, half + j - i], (j - i) * inner, count,
                             n * inner, inner)
            for i in range(n - 1, -1, -1):
                for j in range(i + 1, min(n, i + half + 1)):
                    subtract(&c[first, i, 0], band[i, half + j - i], (j - i) * inner, count,
                             n * inner, inner)
                subtract(&c[first, i, 0], 1 - 1 / band[i, half], 0, count, n * inner, inner)
            first += count


cdef inline void subtract(
    double *to, double factor, Py_ssize_t shift,
    Py_ssize_t count, Py_ssize_t stride, Py_ssize_t inner,
) noexcept nogil:
    """From each of `count` rows of `inner` numbers, subtract a multiple of those `shift` on."""
    cdef Py_ssize_t row, k
    if factor == 0:
        return
    if inner == 1:
        for row in range(count):
            to[row * stride] -= factor * to[row * stride + shift]
        return
    for row in range(count):
        for k in range(row * stride, row * stride + inner):
            to[k] -= factor * to[k + shift]
