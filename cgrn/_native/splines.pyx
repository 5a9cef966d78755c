"""The sums that an additive model in B-splines needs."""

cimport numpy as cnp

from cgrn._native.buffers cimport extent, numbers

cnp.import_array()

cdef extern from "fitting/splines.h" nogil:
    ctypedef struct cgrn_splines:
        size_t n_axes, n_pieces
        const size_t *columns
        const double *knots
        const double *scales
        const double *powers

    int cgrn_add_spline_sums(
        const cgrn_splines *splines, size_t n, size_t width, const double *x, const double *roots,
        size_t n_outputs, const double *y, double *gram, double *moments
    )


def add_spline_sums(const size_t[::1] columns, knots, scales, powers, x, roots, y, sums):
    """Add B'B to the upper blocks of the first rows of `sums`, and y'B to its other rows.

    B holds the B-splines at x times the roots. src_c/fitting/splines.h describes the tables.
    """
    cdef Py_ssize_t n_axes = len(columns), n_pieces = extent(knots, 1), pieces = n_axes * n_pieces
    cdef Py_ssize_t n = extent(x, 0), width = extent(x, 1), q = extent(y, 1)
    cdef Py_ssize_t size = n_axes * (n_pieces + 3)
    if max(columns) >= width:
        raise ValueError("x lacks one of the columns.")
    cdef cgrn_splines splines = cgrn_splines(
        n_axes, n_pieces, &columns[0],
        numbers(knots, pieces), numbers(scales, pieces), numbers(powers, 16 * pieces),
    )
    cdef const double *points = numbers(x, n * width)
    cdef const double *factors = numbers(roots, n)
    cdef const double *values = numbers(y, n * q)
    cdef double *gram = numbers(sums, (size + q) * size)
    cdef int is_done
    with nogil:
        is_done = cgrn_add_spline_sums(
            &splines, n, width, points, factors, q, values, gram, gram + size * size
        )
    if not is_done:
        raise MemoryError
