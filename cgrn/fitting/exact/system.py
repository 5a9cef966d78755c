"""The equations of a network with a centre at every site (eq. 3 of the memo):

(K + diag(smoothing)) c + P d = y,    P'c = 0.

Here the smoothing is one number or one for each site: a site of weight w has 1/w of it.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from cgrn._native.matrices import kernel_triangle, kernel_values, project
from cgrn._native.scans import first_bad_row, relative_misfit
from cgrn._native.types import Array
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.exact._projected import Cholesky, Indefinite, Projected
from cgrn.fitting.memory import require_memory
from cgrn.fitting.outcome import DEFAULT_TOL, Builder, ill_conditioned
from cgrn.model.kernels import Kernel
from cgrn.model.network import Network
from cgrn.model.parts import RadialTerm

Solver = TypeVar("Solver", bound=Projected)
Direct = TypeVar("Direct", bound=Cholesky | Indefinite)


class Solution(NamedTuple):
    """A network, with its coefficients as (outputs, centres) and (outputs, basis)."""

    network: Network
    c: Array
    d: Array


def require_matrix_memory(n_sites: int) -> None:
    """Raise MemoryError if there is no room for the one matrix of an exact fit."""
    require_memory(
        8 * n_sites**2,
        f"An exact fit of {n_sites:,} distinct points",
        "Use fewer centres, as in RegularizationNetwork(n_centers=1000).",
    )


class System:
    """The equations for one kernel and metric at a set of sites, for any values and smoothing."""

    def __init__(self, kernel: Kernel, points: Array, W: Array, null_space: NullSpace) -> None:
        self.kernel, self.points, self.W, self.null_space = kernel, points, W, null_space
        self.centers = project(points, null_space.shift, W)

    def solver(
        self, kind: type[Solver], scale: Array | None, diagonal: Array | None = None
    ) -> Solver:
        """Return a solver for S (K + diagonal) S and S P, where S = diag(scale)."""
        matrix = kernel_triangle(self.kernel, self.centers, scale)
        if scale is None:
            return kind(matrix, self.null_space.values)
        if diagonal is not None:
            matrix.reshape(-1)[:: len(matrix) + 1] += diagonal * scale**2
        return kind(matrix, self.null_space.values * scale[:, None])

    def _balance(self, smoothing: Array) -> Array:
        """Return a scale under which a site of huge smoothing drowns no other in its rounding."""
        typical = abs(kernel_values(self.kernel, self.centers[:1], self.centers)).max() or 1
        sizes = typical + abs(smoothing)
        scale: Array = np.sqrt(sizes.min() / sizes)
        return scale

    def _factored(
        self, kind: type[Direct], smoothing: float | Array
    ) -> tuple[Direct | None, Array | None]:
        """Return the solver, unless it broke down, and the scale that it was made with."""
        if isinstance(smoothing, float):
            solver = self.solver(kind, None)
            return solver if solver.factor(smoothing) else None, None
        scale = self._balance(smoothing)
        solver = self.solver(kind, scale, smoothing)
        return solver if solver.factor(0.0) else None, scale

    def _attempt(
        self, kind: type[Direct], values: Array, smoothing: float | Array, build: Builder
    ) -> Solution | None:
        solver, scale = self._factored(kind, smoothing)
        if solver is None:
            return None
        series = np.ascontiguousarray(values.T if scale is None else values.T * scale)
        c = solver.solve(solver.reduce(series))
        d = solver.expand(c, series)
        return self.solution(c if scale is None else c * scale, d, build)

    def solve(
        self, values: Array, smoothing: float | Array, tol: float | None, build: Builder
    ) -> Solution:
        """Fit values (sites, outputs), or raise IllConditioned."""
        least, tol = np.inf, DEFAULT_TOL if tol is None else tol
        for kind in (Cholesky, Indefinite):
            solution = self._attempt(kind, values, smoothing, build)
            least = min(least, self.misfit(solution, values, smoothing))
            if solution and least <= tol:
                return solution
        raise ill_conditioned(self.kernel, least, tol)

    def network(self, c: Array, d: Array, build: Builder) -> Network:
        """Return the network with these coefficients."""
        polynomial = self.null_space.polynomial(d.T)
        term = RadialTerm(self.kernel.name, polynomial.shift, self.W, self.centers, c.T)
        return build(polynomial, [term])

    def solution(self, c: Array, d: Array, build: Builder) -> Solution | None:
        """Return the solution with these coefficients, or None if they overflowed."""
        is_finite = first_bad_row(c) < 0 and first_bad_row(d) < 0
        return Solution(self.network(c, d, build), c, d) if is_finite else None

    def misfit(self, solution: Solution | None, values: Array, smoothing: float | Array) -> float:
        """Return the relative residual of y - f(x) = smoothing c (appendix A of the memo).

        It goes through the evaluator, so it checks the very model that the user gets. The smoothing
        broadcasts against c.
        """
        if solution is None:
            return np.inf
        reproduced = solution.network(self.points).reshape(values.shape)
        if not isinstance(smoothing, float) or smoothing:
            reproduced += (smoothing * solution.c).T
        if isinstance(smoothing, np.ndarray) and smoothing.ndim == 1:
            reproduced = values + self._balance(smoothing)[:, None] * (reproduced - values)
        return relative_misfit(values, reproduced, self.null_space.degree >= 0)

    def inverse_diagonal(self, smoothing: float | Array) -> Array:
        """Return the diagonal of the linear map from y to c."""
        solver, scale = self._factored(Cholesky, smoothing)
        if solver is None:
            raise ill_conditioned(self.kernel, np.inf, DEFAULT_TOL)
        return solver.inverse_diagonal() * (1 if scale is None else scale**2)
