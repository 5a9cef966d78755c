"""The equations of a network with a centre at every site (eq. 3 of the memo):

(K + diag(smoothing)) c + P d = y,    P'c = 0.

Here the smoothing is one number or one for each site: a site of weight w has 1/w of it.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.scans import first_bad_row, relative_misfit
from cgrn._native.types import Array
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.exact._projected import Cholesky, Projected
from cgrn.fitting.exact.saddle import Saddle
from cgrn.fitting.expansion import AnyKernel, Expansion, kernel_triangle, kernel_values
from cgrn.fitting.memory import has_memory, require_memory
from cgrn.fitting.outcome import DEFAULT_TOL, Builder, ill_conditioned
from cgrn.model.network import Network

Solver = TypeVar("Solver", bound=Projected)

# A residual above this is worth a second attempt, even if it is within the tolerance.
_SATISFYING = 1e-7
_EXACT = 1e200  # the weight of a point that is to be interpolated


class Solution(NamedTuple):
    """A network, with its coefficients as (outputs, centres) and (outputs, basis)."""

    network: Network
    c: Array
    d: Array


def weights_of(smoothing: Array) -> Array:
    """Return the weights under which a smoothing of 1 is this one at each site."""
    return 1 / np.where(abs(smoothing) > 1 / _EXACT, smoothing, 1 / _EXACT)


def balance(kernel_size: float, smoothing: Array) -> Array:
    """Return a scale under which a site of huge smoothing drowns no other in its rounding."""
    sizes = kernel_size + abs(smoothing)
    return np.asarray(np.sqrt(sizes.min() / sizes))


def has_matrix_memory(n_sites: int) -> bool:
    """Whether there is room for the one matrix of a direct solve."""
    return has_memory(8 * n_sites**2)


def require_matrix_memory(n_sites: int) -> None:
    """Raise MemoryError if there is no room for that matrix."""
    require_memory(
        8 * n_sites**2,
        f"An exact fit of {n_sites:,} distinct points",
        "Use fewer centres, as in RegularizationNetwork(n_centers=1000).",
    )


class System(Expansion):
    """The equations for one kernel and metric at a set of sites, for any values and smoothing."""

    def __init__(self, kernel: AnyKernel, points: Array, W: Array, null_space: NullSpace) -> None:
        super().__init__(kernel, null_space.shift, W, project(points, null_space.shift, W))
        self.points, self.null_space = points, null_space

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
        typical = abs(kernel_values(self.kernel, self.centers[:1], self.centers)).max()
        return balance(typical or 1, smoothing)

    def _cholesky(self, smoothing: float | Array) -> tuple[Cholesky | None, Array | None]:
        """Return the solver, unless it broke down, and the scale that it was made with."""
        if isinstance(smoothing, float):
            solver = self.solver(Cholesky, None)
            return solver if solver.factor(smoothing) else None, None
        scale = self._balance(smoothing)
        solver = self.solver(Cholesky, scale, smoothing)
        return solver if solver.factor(0.0) else None, scale

    def _saddle(self, smoothing: float | Array) -> Saddle:
        return Saddle(self.kernel, self.centers, self.null_space.values, smoothing)

    def _solve_by_cholesky(
        self, series: Array, smoothing: float | Array
    ) -> tuple[Array, Array] | None:
        solver, scale = self._cholesky(smoothing)
        if solver is None:
            return None
        series = series if scale is None else series * scale
        c = solver.solve(solver.reduce(series))
        d = solver.expand(c, series)
        return c if scale is None else c * scale, d

    def solve(
        self, values: Array, smoothing: float | Array, tol: float | None, build: Builder
    ) -> Solution:
        """Fit values (sites, outputs), or raise IllConditioned."""
        tol, series = DEFAULT_TOL if tol is None else tol, self.series(values)
        coefficients = self._solve_by_cholesky(series, smoothing)
        solution = coefficients and self.solution(*coefficients, values, build)
        misfit = self.misfit(solution, values, smoothing)
        if misfit > min(tol, _SATISFYING):
            other = self.solution(*self._saddle(smoothing).solve(series), values, build)
            if (other_misfit := self.misfit(other, values, smoothing)) < misfit:
                solution, misfit = other, other_misfit
        if solution is None or misfit > tol:
            raise ill_conditioned(self.kernel, misfit, tol)
        return solution

    def series(self, values: Array) -> Array:
        """Return the values as rows, less their first if the polynomial can put it back.

        An ill-conditioned solve would magnify the rounding of a large constant.
        """
        return np.ascontiguousarray(
            (values - values[0] if self.null_space.degree >= 0 else values).T
        )

    def network(self, c: Array, d: Array, build: Builder) -> Network:
        """Return the network with these coefficients."""
        return build(self.null_space.polynomial(d.T), self.terms(c.T))

    def solution(self, c: Array, d: Array, values: Array, build: Builder) -> Solution | None:
        """Return the solution from the coefficients for `series`, or None if they overflowed."""
        if self.null_space.degree >= 0:
            constants = d[:, 0]
            constants += values[0]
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
        require_matrix_memory(len(self.points))
        solver, scale = self._cholesky(smoothing)
        if solver is None:
            return self._saddle(smoothing).inverse_diagonal()
        return solver.inverse_diagonal() * (1 if scale is None else scale**2)
