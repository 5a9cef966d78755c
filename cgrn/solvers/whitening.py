"""Coordinates a, in which the penalty of a `KernelBasis` is the plain sum of squares |a|^2."""

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.algebra._blas import times_triangle
from cgrn.algebra._triangles import mirror, upper
from cgrn.algebra.arrays import product
from cgrn.bases.kernels import KernelBasis, kernel_triangle
from cgrn.errors import InputError
from cgrn.memory import require_memory
from cgrn.solvers._projected import Cholesky
from cgrn.solvers.interface import Retries, ill_conditioned, retry_tenfold


def require_basis_memory(n_centers: int, bytes_a_pair: int = 40) -> None:
    """Raise MemoryError if there is no room for the square matrices of a fit."""
    task = f"A fit with {n_centers:,} centres"
    require_memory(bytes_a_pair * n_centers**2, task, "use fewer centres")


class Whitening:
    """c = (I - UU') R^-1 a; or, under a ridge penalty, c = a.

    U is an orthonormal basis of the polynomials at the centres, so that P'c = 0, and R'R is the
    centres' kernel matrix, projected as in `Cholesky`.
    """

    def __init__(self, basis: KernelBasis) -> None:
        require_basis_memory(m := len(basis.centers))
        self._U = np.empty((m, 0))
        self.inverse: Array | None = None  # of R
        self.retries: Retries = ()
        if basis.points is None:
            return
        if basis.polynomials.size:
            self._U = np.ascontiguousarray(linalg.orth(basis.polynomials.at(basis.points)))
        if m <= self._U.shape[1]:
            degree, size = basis.polynomials.degree, basis.polynomials.size
            message = f"A polynomial of degree {degree} leaves nothing to {m} centres: "
            raise InputError(message + f"{{n_centers}} must be more than {size}.")

        # Centres that float64 cannot tell apart need a ridge at the level of its rounding.
        def attempt(factor: float) -> Array:
            factors = Cholesky(matrix := kernel_triangle(basis.kernel, basis.centers), self._U)
            if not factors.factor(factor * tuned.SMOOTHING_FLOOR * factors.size):
                raise ill_conditioned(basis.kernel)
            return upper(matrix, 1)

        self._factor, self.retries = retry_tenfold(attempt, "ridge on the centres")
        self.inverse = lapack.dtrtri(self._factor.T, lower=True)[0].T

    def constrain(self, rows: Array) -> Array:
        """Return rows (I - UU'). This may overwrite them."""
        if not self._U.size:
            return rows
        along = product(rows, self._U)
        return np.asarray(blas.dgemm(-1, self._U, along.T, 1, rows.T, overwrite_c=True).T)

    def whiten(self, rows: Array) -> Array:
        """Turn rows that multiply c into rows that multiply a. This may overwrite them."""
        if self.inverse is None:
            return rows
        if len(rows := self.constrain(np.ascontiguousarray(rows))) == 1:
            return product(rows, self.inverse)  # dtrmm would first copy the whole triangle
        times_triangle(rows, self.inverse)
        return rows

    def whiten_gram(self, gram: Array) -> Array:
        """Return the upper triangle of F'F for whitened rows, from that for the rows. In place."""
        if self.inverse is None:
            return gram
        mirror(gram)
        gram = self.constrain(gram)
        if self._U.size:
            along = product(self._U.T, gram)
            gram = blas.dgemm(-1, along.T, self._U.T, 1, gram.T, overwrite_c=True).T
        # R^-T A R^-1, in half the work of two triangular products
        return np.asarray(lapack.dsygst(gram.T, self._factor.T, lower=True, overwrite_a=True)[0].T)

    def coefficients(self, a: Array) -> Array:
        """Return c for the columns of a."""
        return a if self.inverse is None else self.constrain(product(a.T, self.inverse.T)).T

    def least_penalty(self) -> float:
        """Estimate the least penalty of a c of length 1, by six steps of the power method."""
        a = np.cos(np.arange(len(self._U)) ** 2.0)[:, None]
        for _ in range(6):
            a = self.whiten(self.coefficients(a / linalg.norm(a)).T.copy()).T
        return 1 / float(linalg.norm(a))
