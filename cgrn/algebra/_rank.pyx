"""A quick test that spares well-spread points a singular value decomposition."""

cimport numpy as cnp
from scipy.linalg cimport cython_lapack as lapack

from cgrn._native.buffers cimport new_matrix, numbers
from cgrn.algebra._blocks cimport Block, add_square, entry, part, transposed

cnp.import_array()


def clearly_independent(columns, noise=None):
    """Whether no column of A, (n, k), is within 1e-4 of its length of the span of those before it.

    Given `noise`, (k - 1,), for all columns but the first, A'A - n diag(4 noise^2) must pass:
    no combination of the columns is then as small as twice its noise.
    """
    cdef Block rows = transposed(columns)
    cdef int j, info, k = rows.rows
    if rows.columns < k:
        return False
    work = new_matrix(k + 1, k)
    cdef Block gram = part(transposed(work), 0, 0, k, k)
    cdef double *squares = entry(gram, 0, k)
    add_square(1, rows, 0, gram)
    for j in range(k):
        squares[j] = entry(gram, j, j)[0]
        if j and noise is not None:
            entry(gram, j, j)[0] -= 4.0 * rows.columns * numbers(noise, k - 1)[j - 1] ** 2
    lapack.dpotrf("L", &k, gram.at, &gram.stride, &info)
    for j in range(k):
        if info or entry(gram, j, j)[0] ** 2 <= 1e-8 * squares[j]:
            return False
    return True
