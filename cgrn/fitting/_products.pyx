"""Products in place and without the GIL, which SciPy's Python wrappers would hold."""

from cython cimport floating
from scipy.linalg cimport cython_blas as blas


def add_gram(const floating[:, ::1] a, floating[:, ::1] total):
    """Add a'a to the upper triangle of `total`."""
    cdef int n = a.shape[1], rows = a.shape[0]
    cdef floating one = 1
    if total.shape[0] != n or total.shape[1] != n:
        raise ValueError("`total` must be square, and as wide as `a`.")
    with nogil:
        if floating is float:
            blas.ssyrk("L", "N", &n, &rows, &one, <float *>&a[0, 0], &n, &one, &total[0, 0], &n)
        else:
            blas.dsyrk("L", "N", &n, &rows, &one, <double *>&a[0, 0], &n, &one, &total[0, 0], &n)


def times_triangle(double[:, ::1] a, const double[:, ::1] upper):
    """Replace a by a @ upper, for an upper triangle."""
    cdef int n = a.shape[1], rows = a.shape[0]
    cdef double one = 1
    if upper.shape[0] != n or upper.shape[1] != n:
        raise ValueError("`upper` must be square, and as wide as `a`.")
    with nogil:
        blas.dtrmm("L", "L", "N", "N", &n, &rows, &one, <double *>&upper[0, 0], &n, &a[0, 0], &n)
