"""The kernels on a set of centres, and the coordinates in which their penalty is a plain norm."""

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from cgrn._native.matrices import project
from cgrn._native.types import Array
from cgrn.fitting._products import times_triangle
from cgrn.fitting.algebra import product
from cgrn.fitting.criteria import FLOOR
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.exact._projected import Cholesky
from cgrn.fitting.expansion import AnyKernel, Expansion, kernel_triangle
from cgrn.fitting.memory import require_memory
from cgrn.fitting.outcome import DEFAULT_TOL, ill_conditioned


def require_basis_memory(n_centers: int) -> None:
    """Raise MemoryError if there is no room for the square matrices of a fit."""
    require_memory(40 * n_centers**2, f"A fit with {n_centers:,} centres", "Use fewer centres.")


class Basis(Expansion):
    """Kernels at centres that are already mapped by W, under the plain ridge penalty |c|^2.

    Solvers work in coordinates a, in which the penalty is |a|^2. Here they are c itself.
    """

    def __init__(self, kernel: AnyKernel, origin: Array, W: Array, centers: Array) -> None:
        require_basis_memory(len(centers))
        super().__init__(kernel, origin, W, centers)

    def whiten(self, rows: Array) -> Array:
        """Turn rows that multiply c into rows that multiply a. This may overwrite them."""
        return rows

    def coefficients(self, a: Array) -> Array:
        """Return c for the columns of a."""
        return a

    def least_penalty(self) -> float:
        """Estimate the least penalty of a c of length 1, by the power method."""
        a = np.cos(np.arange(len(self.centers)) ** 2.0)[:, None]
        for _ in range(6):
            a = self.whiten(self.coefficients(a / linalg.norm(a)).T.copy()).T
        return 1 / float(linalg.norm(a))


class SmoothBasis(Basis):
    """Kernels at given points, under the roughness c'Kc, with the constraint P'c = 0.

    With L L' the kernel matrix of the centres, projected as in the exact solver,
    c = (I - UU') L'^-1 a.
    """

    def __init__(self, kernel: AnyKernel, points: Array, W: Array, null_space: NullSpace) -> None:
        super().__init__(kernel, null_space.shift, W, project(points, null_space.shift, W))
        polynomials = null_space.at(points)
        self._null = (
            np.ascontiguousarray(linalg.orth(polynomials)) if polynomials.size else polynomials
        )
        if len(points) <= self._null.shape[1]:
            raise ValueError(
                f"A polynomial of degree {null_space.degree} leaves nothing to {len(points)} "
                f"centres: `n_centers` must be more than {polynomials.shape[1]}."
            )
        # Centres that float64 cannot tell apart need a ridge at the level of its rounding.
        for ridge in FLOOR * 10.0 ** np.arange(6):
            matrix = kernel_triangle(kernel, self.centers)
            solver = Cholesky(matrix, self._null)
            if solver.factor(ridge * solver.size):
                break
        else:
            raise ill_conditioned(kernel, np.inf, DEFAULT_TOL)
        self._inverse = lapack.dtrtri(np.triu(matrix).T, lower=True, overwrite_c=True)[0].T

    def _constrain(self, rows: Array) -> Array:
        if self._null.size:
            along = product(rows, self._null)
            rows = blas.dgemm(-1, self._null, along.T, 1, rows.T, overwrite_c=True).T
        return rows

    def whiten(self, rows: Array) -> Array:
        """Turn rows that multiply c into rows that multiply a. This may overwrite them."""
        rows = self._constrain(np.ascontiguousarray(rows))
        times_triangle(rows, self._inverse)
        return rows

    def coefficients(self, a: Array) -> Array:
        """Return c for the columns of a."""
        return self._constrain(product(a.T, self._inverse.T)).T
