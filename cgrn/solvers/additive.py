"""The normal equations of an additive network, in which each component has its own smoothing:

    (F'F + diag(penalties)) c = F'y,

for F the components' weighted bases side by side, (rows, size), less their means.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from cgrn import tuned
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import column_dots
from cgrn.solvers.normal import factor_normal


class AdditiveEquations(NamedTuple):
    """The equations' left side. Each column belongs to a component, and is penalised or free."""

    gram: Array  # F'F
    sizes: Array  # the columns' sums of squares before centring, on which rounding falls
    owners: Indices  # each column's component
    is_penalized: Array
    n_rows: float  # the readings, less one for a constant

    def by_component(self, values: Array) -> Array:
        """Return the sum over each component's columns."""
        return np.asarray(np.bincount(self.owners, values), np.float64)

    def residual_dof(self, dof: Array) -> float:
        """Return the degrees of freedom that these leave to the noise."""
        return float(max(self.n_rows - dof.sum(), tuned.LEAST_RESIDUAL_DOF))

    def inverse_root(self, smoothing: Array) -> tuple[Array, Array]:
        """Return the penalties, and an upper triangle R with R R' the inverse of the equations."""
        on_slopes = tuned.SLOPE_JITTER * (len(smoothing) > 1) * self.gram.diagonal()
        penalties = np.where(self.is_penalized, smoothing[self.owners], on_slopes)
        factor, shift = factor_normal(self.gram, penalties, tuned.ADDITIVE_JITTER * self.sizes)
        return shift, lapack.dtrtri(np.triu(factor).T, lower=True, overwrite_c=True)[0].T

    def solve(self, moments: Array, squares: float, smoothing: Array) -> tuple[Array, Array, float]:
        """Return c for one output's y'F and y'y, each entry's dof, and the noise variance."""
        penalties, root = self.inverse_root(smoothing)
        c, dof = root @ (moments @ root), 1 - penalties * column_dots(root.T, root.T)
        residual = max(float(squares - c @ (moments + penalties * c)), 1e-14 * squares)
        return c, dof, residual / self.residual_dof(dof)
