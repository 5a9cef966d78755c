"""Direct solvers for the system (A + shift I) c + P d = y, P'c = 0, in the memory of A alone.

With U an orthonormal basis for the columns of P, c solves (M + shift I) c = (I - UU') y for

    M = (I - UU') A (I - UU') + filler UU',

which is positive definite when A is conditionally so. The filler, a typical eigenvalue, only keeps
M regular, and is taken back out of determinants and inverses. This is the null-space method of
[1], section 6, with a projector for the basis. Values come as rows: (outputs, sites).

References
----------
.. [1] M. Benzi, G. H. Golub and J. Liesen, "Numerical solution of saddle point problems", Acta
   Numerica 14, 1-137, 2005.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, log
from scipy.linalg cimport cython_blas as blas
from scipy.linalg cimport cython_lapack as lapack

from cgrn._native.buffers cimport data, new_matrix, new_vector
from cgrn.algebra._blocks cimport (
    Block, add_square, divide_triangular, entry, multiply, multiply_symmetric,
    subtract_both_products, trailing, transposed,
)

import numpy as np

from cgrn._native.progress import progress
from cgrn.algebra._blas import cholesky

cnp.import_array()


cdef class Projected:
    """Overwrites the upper triangle of A, (sites, sites), with M. P is (sites, k), of full rank.

    To solve: `factor` a shift, then pass the values through `reduce`, `solve` and `expand`.
    """

    def __init__(self, A, P):
        self.matrix = transposed(A)
        cdef int i, j, info, step = 1, n = self.matrix.rows, k = P.shape[1]
        if self.matrix.columns != n or P.shape[0] != n or k > n:
            raise ValueError("The shapes of A and P do not agree.")
        self.n, self.n_null = n, k
        self.arrays = A, P.T.copy(), new_matrix(k, k), new_matrix(k, n)
        cdef Block basis = transposed(self.arrays[1]), triangle = transposed(self.arrays[2])
        cdef Block image = transposed(self.arrays[3])
        self.basis, self.triangle, self.image = basis, triangle, image
        work = new_matrix(k, n), new_matrix(k, k), new_vector(2 * k + 1)
        cdef Block update = transposed(work[0]), corner = transposed(work[1])
        cdef double *factors = data(work[2])

        # P = U triangle
        lapack.dgeqr2(&n, &k, basis.at, &basis.stride, factors, factors + k, &info)
        lapack.dlacpy("U", &k, &k, basis.at, &basis.stride, triangle.at, &triangle.stride)
        lapack.dorg2r(&n, &k, &k, basis.at, &basis.stride, factors, factors + k, &info)
        with nogil:
            multiply_symmetric(self.matrix, basis, image)

        # About the norm of A: a definite kernel shows it on the diagonal, and a spline on U.
        self.size = 0
        for i in range(n):
            self.size += fabs(entry(self.matrix, i, i)[0])
        for j in range(k):
            self.size += blas.dnrm2(&n, entry(image, 0, j), &step)
        self.size = self.size or 1
        self.filler = self.size / n

        # M = A - U Z' - Z U', where Z = AU - U (U'AU + filler I) / 2
        with nogil:
            multiply(1, "TN", basis, image, 0, corner)
            for j in range(k):
                entry(corner, j, j)[0] += self.filler
            lapack.dlacpy("A", &n, &k, image.at, &image.stride, update.at, &update.stride)
            multiply(-0.5, "NN", basis, corner, 1, update)
            subtract_both_products(basis, update, self.matrix)

    cdef Block columns(self, series) except *:
        cdef Block block = transposed(series)
        if block.rows != self.n:
            raise ValueError("Expected one value for each site.")
        return block

    cdef remove_null_part(self, Block series):
        work = new_matrix(series.columns, self.n_null)
        cdef Block along = transposed(work)
        multiply(1, "TN", self.basis, series, 0, along)
        multiply(-1, "NN", self.basis, along, 1, series)

    def reduce(self, values):
        """Return the right-hand sides for `solve`."""
        series = values.copy()
        # Twice, so that a large offset or trend leaves no more than its own rounding behind.
        self.remove_null_part(self.columns(series))
        self.remove_null_part(transposed(series))
        return series

    def expand(self, solutions, values):
        """Turn the result of `solve` into c, in place, and return d, (outputs, k)."""
        cdef Block c = self.columns(solutions), y = self.columns(values)
        if y.columns != c.columns:
            raise ValueError("Expected one solution for each row of values.")
        polynomial = new_matrix(c.columns, self.n_null)
        cdef Block d = transposed(polynomial)
        self.remove_null_part(c)
        multiply(1, "TN", self.basis, y, 0, d)
        multiply(-1, "TN", self.image, c, 1, d)
        divide_triangular("LUN", self.triangle, d)
        return polynomial


cdef class Cholesky(Projected):
    """The fastest solver. It factors once, and only a positive definite M + shift I."""

    def factor(self, double shift):
        """Return whether the matrix proved positive definite."""
        cdef int i
        self.shift = shift
        for i in range(self.n):
            entry(self.matrix, i, i)[0] += shift
        return cholesky(self.arrays[0])

    def log_determinant(self):
        """Return the log determinant of the factored matrix, on the vectors with P'c = 0."""
        cdef double total = 0
        cdef int i
        for i in range(self.n):
            total += 2 * log(entry(self.matrix, i, i)[0])
        return total - self.n_null * log(self.filler + self.shift)

    def solve(self, series):
        """Return the solutions for the right-hand sides in the rows of `series`."""
        solutions = series.copy()
        cdef Block a = self.matrix, x = self.columns(solutions)
        cdef int step = 1
        with nogil:
            if x.columns == 1:  # dtrsm would first copy the whole triangle
                blas.dtrsv("L", "N", "N", &a.rows, a.at, &a.stride, x.at, &step)
                blas.dtrsv("L", "T", "N", &a.rows, a.at, &a.stride, x.at, &step)
            else:
                divide_triangular("LLN", a, x)
                divide_triangular("LLT", a, x)
        return solutions

    def inverse_diagonal(self):
        """Return the diagonal of the map from y to c."""
        cdef int start, n = self.n, width = min(max(n // 16, 32), 256)
        cdef Block columns
        diagonal = new_vector(n)
        # The inverse of the factor, a few columns at a time: dtrtri could not be interrupted.
        with progress("inverting", 1, show=n > 5000) as report:
            for start in range(0, n, width):
                inverse = np.eye(min(width, n - start), n - start)
                columns = transposed(inverse)
                with nogil:
                    divide_triangular("LLN", trailing(self.matrix, start), columns)
                diagonal[start : start + width] = np.einsum("ij,ij->i", inverse, inverse)
                PyErr_CheckSignals()
                report(1 - (1 - start / <double>n) ** 3)
        return diagonal - np.square(self.arrays[1]).sum(axis=0) / (self.filler + self.shift)

    def invert(self):
        """Overwrite the upper triangle of A with the map from y to c. This uses the factor up."""
        cdef Block a = self.matrix
        cdef int info
        with nogil:
            lapack.dpotri("L", &a.rows, a.at, &a.stride, &info)
            add_square(-1 / (self.filler + self.shift), self.basis, 1, a)
