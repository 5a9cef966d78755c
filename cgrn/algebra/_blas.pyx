"""Products and factors in place and without the GIL, which SciPy's Python wrappers would hold."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cython cimport floating
from scipy.linalg cimport cython_blas as blas
from scipy.linalg cimport cython_lapack as lapack

from cgrn.algebra._blocks cimport (
    STRIP, Block, add_square, divide_triangular, part, trailing, transposed,
)

from cgrn._native.progress import progress

cnp.import_array()

cdef enum:
    PANEL = 384  # columns of a Cholesky factor, between turns for Ctrl-C and the progress bar


def add_gram(const floating[:, ::1] a, floating[:, ::1] total, double factor=1):
    """Add factor a'a to the upper triangle of `total`."""
    cdef int n = a.shape[1], rows = a.shape[0]
    if total.shape[0] != n or total.shape[1] != n:
        raise ValueError("`total` must be square, and as wide as `a`.")
    if floating is double:
        with nogil:
            add_square(
                factor, Block(<double *>&a[0, 0], n, rows, n), 1, Block(&total[0, 0], n, n, n)
            )
    else:
        with nogil:
            add_single_square(n, rows, factor, <float *>&a[0, 0], &total[0, 0])


cdef void add_single_square(int n, int rows, float factor, float *a, float *total) noexcept nogil:
    """`add_square` in float32, and likewise in strips."""
    cdef float one = 1
    cdef float *corner
    cdef int width, below, start = 0
    while start < n:
        width = min(<int>STRIP, n - start)
        below, corner = n - start - width, total + start * <size_t>(n + 1)
        blas.ssyrk("L", "N", &width, &rows, &factor, a + start, &n, &one, corner, &n)
        blas.sgemm(
            "N", "T", &below, &width, &rows,
            &factor, a + start + width, &n, a + start, &n, &one, corner + width, &n,
        )
        start += width


def times_triangle(floating[:, ::1] a, const floating[:, ::1] upper):
    """Replace a by a @ upper, for an upper triangle."""
    cdef int n = a.shape[1], rows = a.shape[0]
    cdef floating one = 1
    if upper.shape[0] != n or upper.shape[1] != n:
        raise ValueError("`upper` must be square, and as wide as `a`.")
    cdef floating *triangle = <floating *>&upper[0, 0]
    with nogil:
        if floating is double:
            blas.dtrmm("L", "L", "N", "N", &n, &rows, &one, triangle, &n, &a[0, 0], &n)
        else:
            blas.strmm("L", "L", "N", "N", &n, &rows, &one, triangle, &n, &a[0, 0], &n)


def cholesky(matrix):
    """Replace the upper triangle of A by R, with R'R = A. Return whether A proved definite."""
    cdef Block rest, below, a = transposed(matrix)
    cdef int start, width, info = 0, n = a.rows
    if a.columns != n:
        raise ValueError("`matrix` must be square.")
    with progress("factoring", 1, show=n > 5000) as report:
        for start in range(0, n, PANEL):
            rest = trailing(a, start)
            width = min(<int>PANEL, rest.rows)
            below = part(rest, width, 0, rest.rows - width, width)
            with nogil:
                lapack.dpotrf("L", &width, rest.at, &rest.stride, &info)
                if below.rows and not info:
                    divide_triangular("RLT", rest, below)
                    add_square(-1, below, 1, trailing(rest, width))
            if info:
                return False
            PyErr_CheckSignals()
            report(1 - (below.rows / <double>n) ** 3)
    return True
