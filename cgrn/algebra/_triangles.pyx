"""Between a symmetric matrix and its upper triangle. NumPy's masks cost half a small factoring."""

import numpy as np

cdef enum:
    TILE = 32  # rows, whose part of a column stays in the first cache


def mirror(double[:, ::1] matrix):
    """Copy the upper triangle of a square matrix over the lower one."""
    cdef Py_ssize_t tile, i, j, n = matrix.shape[0]
    if matrix.shape[1] != n:
        raise ValueError("`matrix` must be square.")
    with nogil:
        for tile in range((n + TILE - 1) // TILE):
            for i in range(tile * TILE, n):
                for j in range(tile * TILE, min((tile + 1) * TILE, i)):
                    matrix[i, j] = matrix[j, i]


def upper(const double[:, ::1] matrix, double factor):
    """Return the upper triangle times the factor, with zeros below."""
    cdef Py_ssize_t i, j
    result = np.empty((matrix.shape[0], matrix.shape[1]))
    cdef double[:, ::1] out = result
    with nogil:
        for i in range(out.shape[0]):
            for j in range(out.shape[1]):
                out[i, j] = factor * matrix[i, j] if j >= i else 0
    return result
