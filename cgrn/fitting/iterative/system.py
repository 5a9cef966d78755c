"""A solve to a tolerance, checked by sums that owe nothing to the iteration."""

from typing import Any

import numpy as np

from cgrn._native.progress import progress
from cgrn._native.types import Array
from cgrn.fitting.blas_threads import serial_blas
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.exact.system import Solution, System
from cgrn.fitting.expansion import AnyKernel
from cgrn.fitting.iterative.equations import Equations, Matrix, least_residuals, rms
from cgrn.fitting.outcome import DEFAULT_TOL, Builder, ill_conditioned, not_converged
from cgrn.model.kernels import Kernel

AIM = 1e-9  # the relative residual that the default `tol` iterates to, if float64 allows
_COARSEST = 1e-3  # the most that the default accepts, where rounding allows no better
_MOST_STEPS, _RESTARTS = 300, 4
_CHECKED_SITES = 256


class IterativeSystem(System):
    """A `System` of one radial kernel, in up to three dimensions, that solves with no matrix.

    A `budget` of steps says that a direct solve stands by. Then nothing short of the aim will do.
    """

    kernel: Kernel

    def __init__(
        self, kernel: AnyKernel, points: Array, W: Array, null_space: NullSpace, budget: int = 0
    ) -> None:
        super().__init__(kernel, points, W, null_space)
        self._budget = budget
        self._matrix: Matrix | None = None

    def matrix(self, tol: float | None) -> Matrix:
        """Return the tree and the neighbourhoods. They are made once, to suit the first `tol`."""
        if self._matrix is None:
            self._matrix = Matrix(
                self.kernel,
                self.centers,
                self.null_space,
                tol or AIM,
                min(self._budget or _MOST_STEPS, _MOST_STEPS),
            )
        return self._matrix

    def forget(self) -> None:
        """Free those, which are many times the size of the data. No direct solve stands by now."""
        self._matrix, self._budget = None, 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_matrix": None}

    @serial_blas()
    def solve(
        self, values: Array, smoothing: float | Array, tol: float | None, build: Builder
    ) -> Solution:
        """Fit values (sites, outputs), or raise IllConditioned or NotConverged."""
        equations = Equations(self.matrix(tol), smoothing)
        return self.solve_with(equations, values, smoothing, tol, build)

    def solve_with(
        self,
        equations: Equations,
        values: Array,
        smoothing: float | Array,
        tol: float | None,
        build: Builder,
    ) -> Solution:
        """Solve on equations that have been prepared for this smoothing."""
        series = self.series(values).T
        units = np.maximum(abs(series).max(axis=0), np.finfo(float).tiny)
        y = np.ascontiguousarray(series / units)
        spreads = rms(y - y.mean(axis=0) * (self.null_space.degree >= 0))
        # As in a direct solve, a misfit of a few roundings of the values counts as none.
        grain = 8 * np.finfo(float).eps * abs(values).max(axis=0) / units
        spreads[spreads == 0] = 1
        c, d, residuals = _iterate(equations, y, (tol or AIM) * spreads)
        shares = np.reshape(smoothing, (-1, 1))
        residuals = equations.scale * (residuals + (equations.smoothing - shares) * c)
        misfits = rms(residuals)

        solution = self.solution((c * units).T.copy(), (d * units).T.copy(), values, build)
        if solution is not None:
            # Through the evaluator, so that this checks the very model that the user gets.
            some = np.linspace(0, len(y) - 1, min(len(y), _CHECKED_SITES), dtype=np.intp)
            fitted = solution.network(self.points[some]).reshape(len(some), -1)
            smoothed = np.broadcast_to(shares, (len(y), 1))[some] * c[some]
            exact = equations.scale[some] * ((values[some] - fitted) / units - smoothed)
            # The sample measures how far the fast sums are off; they measure all the sites.
            misfits = np.hypot(misfits, rms(exact - residuals[some]))
        misfit = float(np.max(np.where(misfits <= grain, 0, misfits / spreads)))
        floor = 8 * float(np.nan_to_num(equations.matrix.rounding(c) / spreads).max())
        tol = tol or float(np.clip(floor, 10 * AIM if self._budget else DEFAULT_TOL, _COARSEST))
        if solution is None or not misfit <= tol:
            is_rounding = solution is None or misfit <= 8 * floor
            raise (
                ill_conditioned(self.kernel, misfit, tol)
                if is_rounding
                else not_converged(self.kernel)
            )
        return solution


def _iterate(equations: Equations, y: Array, goal: Array) -> tuple[Array, Array, Array]:
    """Return c, d and the true residuals, which meet the goal if they can."""
    c, residuals, rounding = np.zeros_like(y), y, equations.matrix.rounding
    excess, decades = np.inf, -np.log10(min(goal.min(), 0.1))
    with progress("solving", decades, show=y.size > 50_000) as report:
        for _ in range(_RESTARTS):
            steps = equations.steps(residuals, np.maximum(goal, rounding(c)))
            for change, sizes in least_residuals(steps):
                # Short of the goal, since the true residual also holds the errors of the sums.
                left = (sizes / np.maximum(0.8 * goal, rounding(c + change) / 2)).max()
                if left <= 1:
                    break
                report(np.nan_to_num(np.clip(decades - np.log10(left), 0, decades)))
            c = c + change
            d, residuals = equations.polynomial(equations.residuals(y, c, goal / 4))
            sizes, before = rms(equations.scale * residuals), excess
            excess = (sizes / np.maximum(0.9 * goal, 2 * rounding(c))).max()
            if not 1 < excess < before / 2 or left > 100:
                break
    return c, d, residuals
