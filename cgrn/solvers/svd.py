"""Least squares by the singular value decomposition, as in the memo's experiments.

It takes any design: singular, or from a function such as the sigmoid that defines no roughness.
"""

from typing import Any

import numpy as np
from scipy import linalg

from cgrn import tuned
from cgrn._native.types import Array, Indices
from cgrn.data.observations import Observations
from cgrn.memory import require_memory
from cgrn.solvers.interface import Solution, Solver


def require_design_memory(n_rows: int, n_columns: int) -> None:
    """Raise MemoryError if there is no room for the design and its decomposition."""
    require_memory(48 * n_rows * n_columns, "The pseudo-inverse", "use {solver:auto}")


def solve_by_svd(F: Array, P: Array, rows: Observations, ridge: Any) -> tuple[Array, Array, Array]:
    """Return the shortest c, and d, that minimise |S (y - F c - P d)|^2 + ridge |c|^2, by output.

    With F less its part along P factored as U diag(s) V', c = V diag(s / (s^2 + ridge)) U'y. Last
    come the leverages, (rows, outputs) for a ridge by output.
    """
    Q, triangle = np.linalg.qr(rows.weighted(P))
    F, y = rows.weighted(F), rows.weighted(rows.values)
    U, s, Vt = linalg.svd(F - Q @ (Q.T @ F), full_matrices=False)
    kept = s > tuned.PINV_CUTOFF * np.linalg.norm(F)
    U, s, Vt = U[:, kept], s[kept, None], Vt[kept]
    c = Vt.T @ (s / (s**2 + ridge) * (U.T @ (y - Q @ (Q.T @ y))))
    d = np.linalg.solve(triangle, Q.T @ (y - F @ c))
    return c, np.asarray(d), U**2 @ (s**2 / (s**2 + ridge)) + np.square(Q).sum(axis=1)[:, None]


class PseudoInverseSolver(Solver):
    """See `Solver`. The smoothing is a plain ridge, and has no prior behind it to report on."""

    name = "pinv"

    def _decompose(self, smoothing: Any) -> tuple[Array, Array, Array]:
        points = self.sites.points
        require_design_memory(len(points), len(self.basis.centers))
        designs = self.basis.at(points), self.basis.polynomials.at(points)
        return solve_by_svd(*designs, self.sites, smoothing)

    def solve(self, smoothing: float | Array, values: Array | None = None) -> Solution:
        """See `Solver`. One decomposition serves all the outputs."""
        if values is not None:
            raise self._not_offered()
        c, d, leverages = self._decompose(np.full(self.sites.values.shape[1], smoothing))
        return Solution(c, d, dof=leverages.sum(axis=0))

    def leverage_terms(self, smoothing: float, solution: Solution, outputs: Indices) -> Any:
        """See `Solver`."""
        residuals = self.sites.values - self.basis.evaluate(self.sites.points, *solution[:2])
        return residuals[:, outputs], 1 - self._decompose(smoothing)[2], None
