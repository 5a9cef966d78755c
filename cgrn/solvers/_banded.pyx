"""A direct solver for many shifts of one matrix.

One orthogonal reduction M = Q B Q' to a band B [1] makes each shift cost O(n width^2). Unlike a
tridiagonal reduction it is all matrix products, so it runs at their speed when the matrix outgrows
the cache, and it can be interrupted between panels.

References
----------
.. [1] C. H. Bischof, B. Lang and X. Sun, "A framework for symmetric band reduction", ACM
   Transactions on Mathematical Software 26(4), 581-601, 2000.
.. [2] K. Takahashi, J. Fagan and M.-S. Chen, "Formation of a sparse bus impedance matrix and its
   application to short circuit study", 8th PICA Conference, 63-69, 1973.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport log
from scipy.linalg cimport cython_blas as blas
from scipy.linalg cimport cython_lapack as lapack

from cgrn._native.buffers cimport new_matrix
from cgrn.algebra._blocks cimport (
    Block, entry, multiply, multiply_symmetric, multiply_triangular, part, subtract_both_products,
    trailing, transposed,
)
from cgrn.solvers._projected cimport Projected

import numpy as np

import cgrn.tuned as tuned
from cgrn._native.progress import progress
from cgrn.algebra.threads import serial_blas

cnp.import_array()


cdef class Banded(Projected):
    """Like `Cholesky`, but `factor` may be called again with other shifts.

    Q stays below the band of the matrix, as one block of Householder reflectors for each panel.
    """

    cdef int width
    cdef object band, band_factor, block_factors

    def __init__(self, A, P):
        super().__init__(A, P)
        # Wider panels multiply faster, and make each shift dearer.
        cdef int j, n = self.n, width = 8 if n < 256 else 16 if n < 1024 else 32 if n < 4096 else 96
        self.width = width
        self.block_factors = new_matrix(n, width)
        work = new_matrix(width, n), new_matrix(width, n), new_matrix(width, width)
        cdef Block v = transposed(work[0]), z = transposed(work[1]), corner = transposed(work[2])
        cdef Block t = transposed(self.block_factors)
        is_small = n < tuned.SERIAL_BLAS_SIZE
        with progress("reducing", 1, show=n > 3000) as report, serial_blas(is_small):
            for j in self.panels():
                self.reduce_panel(j, part(t, 0, j, width, width), v, z, corner)
                PyErr_CheckSignals()
                report(1 - (1 - j / <double>n) ** 3)
        self.band = np.zeros((n, width + 1))
        for j in range(min(width + 1, n)):
            self.band[:n - j, j] = A.diagonal(j)

    cdef reduce_panel(self, int j, Block t, Block v, Block z, Block corner):
        """Make a panel triangular by H = I - V T V', and replace the rest by H' rest H."""
        cdef Block panel = self.panel(j), rest = trailing(self.matrix, j + self.width)
        cdef int info, count = min(panel.rows, panel.columns)
        cdef double zero = 0, one = 1
        is_threaded = self.n >= tuned.SERIAL_BLAS_SIZE
        v, z = part(v, 0, 0, panel.rows, count), part(z, 0, 0, panel.rows, count)
        corner = part(corner, 0, 0, count, count)
        with serial_blas(is_threaded), nogil:
            lapack.dgeqrt(
                &panel.rows, &panel.columns, &count, panel.at, &panel.stride,
                t.at, &t.stride, z.at, &info,
            )
            lapack.dlacpy("L", &v.rows, &count, panel.at, &panel.stride, v.at, &v.stride)
            lapack.dlaset("U", &count, &count, &zero, &one, v.at, &v.stride)

        # H' rest H = rest - V Z' - Z V', where X = rest V T and Z = X - V (T'V'X) / 2
        with nogil:
            multiply_symmetric(rest, v, z)
        with serial_blas(is_threaded), nogil:
            multiply_triangular("RUN", t, z)
            multiply(1, "TN", v, z, 0, corner)
            multiply_triangular("LUT", t, corner)
            multiply(-0.5, "NN", v, corner, 1, z)
        with nogil:
            subtract_both_products(v, z, rest)

    cdef object panels(self):
        return range(0, self.n - self.width - 1, self.width)

    cdef Block panel(self, int j) noexcept nogil:
        return part(self.matrix, j + self.width, j, self.n - j - self.width, self.width)

    cdef rotate(self, series, char *form, panels):
        cdef Block x = self.columns(series), t = transposed(self.block_factors), v
        cdef double[:, ::1] work = new_matrix(self.width, x.columns)
        cdef int j, count, info
        with serial_blas(x.columns < 64):
            for j in panels:
                v = self.panel(j)
                count = min(v.rows, v.columns)
                with nogil:
                    lapack.dgemqrt(
                        "L", form, &v.rows, &x.columns, &count, &count, v.at, &v.stride,
                        entry(t, 0, j), &t.stride, entry(x, j + self.width, 0), &x.stride,
                        &work[0, 0], &info,
                    )
                PyErr_CheckSignals()

    def reduce(self, values):
        """Return the right-hand sides for `solve`."""
        series = super().reduce(values)
        self.rotate(series, "T", self.panels())
        return series

    def expand(self, solutions, values):
        """Turn the result of `solve` into c, in place, and return d, (outputs, k)."""
        self.rotate(solutions, "N", reversed(self.panels()))
        return super().expand(solutions, values)

    def factor(self, double shift):
        """Return whether M + shift I proved positive definite."""
        self.shift = shift
        self.band_factor = self.band.copy()
        cdef Block band = transposed(self.band_factor)
        cdef int j, info
        with serial_blas(self.width >= 32), nogil:  # a narrower band starts no threads
            for j in range(self.n):
                entry(band, 0, j)[0] += shift
            lapack.dpbtrf("L", &self.n, &self.width, band.at, &band.stride, &info)
        return info == 0

    def solve(self, series):
        """Return the solutions for the right-hand sides in the rows of `series`."""
        solutions = series.copy()
        cdef Block band = transposed(self.band_factor), x = self.columns(solutions)
        cdef int info
        with nogil:
            lapack.dpbtrs(
                "L", &self.n, &self.width, &x.columns, band.at, &band.stride, x.at, &x.stride, &info
            )
        return solutions

    def log_determinant(self):
        """Return the log determinant of the factored matrix, on the vectors with P'c = 0."""
        cdef Block band = transposed(self.band_factor)
        cdef double total = 0
        cdef int j
        for j in range(self.n):
            total += 2 * log(entry(band, 0, j)[0])
        return total - self.n_null * log(self.filler + self.shift)

    def inverse_trace(self):
        """Return the trace of the map from y to c.

        The band of an inverse follows from the band of its factor, last column first [2].
        """
        room = np.zeros((self.n + 1, self.width + 1))
        cdef Block band = transposed(self.band_factor), inverse = transposed(room)
        cdef double total = 0, zero = 0, factor
        cdef int j, length, step = 1
        with nogil:
            for j in range(self.n - 1, -1, -1):
                length = min(self.width, self.n - 1 - j)
                factor = -1 / entry(band, 0, j)[0]
                # With a stride one short, band storage reads as an ordinary lower triangle.
                blas.dsymv(
                    "L", &length, &factor, entry(inverse, 0, j + 1), &self.width,
                    entry(band, 1, j), &step, &zero, entry(inverse, 1, j), &step,
                )
                entry(inverse, 0, j)[0] = factor * (
                    factor
                    + blas.ddot(&length, entry(band, 1, j), &step, entry(inverse, 1, j), &step)
                )
                total += entry(inverse, 0, j)[0]
        return total - self.n_null / (self.filler + self.shift)
