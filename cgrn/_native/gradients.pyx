"""Gradients through a kernel matrix that is never stored, on all cores."""

cimport numpy as cnp

from cgrn._native cimport src_c as c
from cgrn._native.buffers cimport data, extent, new_matrix, numbers
from cgrn._native.centers cimport as_kernel, on_cache_line, pack

import numpy as np

from cgrn._native.threads import for_ranges

cnp.import_array()

cdef extern from "fitting/gradients.h" nogil:
    enum:
        CGRN_PANEL

    ctypedef struct cgrn_sensitivity:
        size_t inner
        const double *left
        const double *right

    void cgrn_kernel_gradients(
        c.cgrn_kernel kernel, const c.cgrn_centers *centers, size_t n, const double *z,
        cgrn_sensitivity sensitivity, double *z_gradient, double *t_gradient
    )


def kernel_gradients(kernel, z, t, left, right=None):
    """Return the gradients, by z and by t, of the sum of A[i, j] G(|z[i] - t[j]|).

    A is ``left @ right``, or `left` itself.
    """
    cdef c.cgrn_centers centers
    _panels = pack(t, &centers)
    cdef c.cgrn_kernel radial = as_kernel(kernel)
    cdef Py_ssize_t n = extent(z, 0), m = centers.count, rank = centers.rank
    cdef Py_ssize_t inner = m if right is None else extent(right, 0)
    cdef const double *points = numbers(z, n * rank)
    cdef const double *lefts = numbers(left, n * inner)
    cdef const double *rights = NULL if right is None else numbers(right, inner * m)
    # Each block of rows has its own sum for t, so the result does not depend on the threads.
    cdef Py_ssize_t block = max(128, n // 32 + 1), n_blocks = (n + block - 1) // block
    cdef Py_ssize_t size = c.cgrn_packed_size(m, rank)
    by_z, room = new_matrix(n, rank), np.zeros(n_blocks * size + 8)
    cdef double *z_gradient = data(by_z)
    cdef double *t_gradients = on_cache_line(room)

    def add_blocks(Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t b
        with nogil:
            for b in range(start, stop):
                cgrn_kernel_gradients(
                    radial, &centers, min(block, n - b * block), points + b * block * rank,
                    cgrn_sensitivity(inner, lefts + b * block * inner, rights),
                    z_gradient + b * block * rank, t_gradients + b * size,
                )

    for_ranges(add_blocks, n_blocks, block * (m + 16) * (2 + rank // 6))
    sums = room[t_gradients - data(room):][:n_blocks * size]
    panels = sums.reshape(n_blocks, size // (rank * CGRN_PANEL), rank, CGRN_PANEL).sum(axis=0)
    return by_z, panels.transpose(0, 2, 1).reshape(-1, rank)[:m]
