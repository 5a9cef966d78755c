"""Thousands of centres: the normal equations of a sample of the rows precondition those of all.

In the notation of `least_squares`, the coefficients solve (F'F + smoothing I) a = F'b. Summing F'F
takes rows x centres^2 operations, and a product with it only rows x centres. So F'F is summed over
a sample, whose solution is the start, and passes over all the rows then correct it [1]. Each step
is the best in the span of all before it, as in conjugate gradients, but the smoothing may change
between steps.

References
----------
.. [1] V. Rokhlin and M. Tygert, "A fast randomized algorithm for overdetermined linear
   least-squares regression", Proceedings of the National Academy of Sciences 105(36), 13212-13217,
   2008.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import EPSILON, product
from cgrn.data.observations import Observations
from cgrn.errors import NotConverged
from cgrn.solvers._banded import Banded
from cgrn.solvers.interface import ScoreSetup, Solution, Solver, ill_conditioned
from cgrn.solvers.least_squares import LeastSquaresSolver
from cgrn.solvers.row_sums import sum_kernels
from cgrn.tuned import fixed_centers as limits


class Iterate(NamedTuple):
    """Coefficients, and what their residuals r give. Each field has a first axis of outputs."""

    a: Array  # (outputs, centres), in the coordinates of the band
    gradient: Array  # F'r, likewise
    squares: Array  # r'r


class Expansion:
    """A solver's scores, exact at an iterate, with the sample's F'F for the way from there."""

    def __init__(self, sites: Observations, band: Banded, at: Iterate, setup: ScoreSetup) -> None:
        self.sites, self._band, self._at, self._setup = sites, band, at, setup
        self._n_zeros = setup.n_contrasts - band.n

    def prepare_scores(self) -> ScoreSetup:
        """See `Solver`."""
        return self._setup

    def _minimum(self, smoothing: float, outputs: Indices) -> tuple[Array, Array]:
        """Return the least r'r + smoothing a'a, and its r'r, for a band that is factored."""
        a, gradient, squares = (field[outputs] for field in self._at)
        step = self._band.solve(slope := gradient - smoothing * a)
        before = squares + smoothing * np.vecdot(a, a)
        # The differences are only known down to the rounding of their terms.
        rounding = 16 * EPSILON * before
        least = abs(before - np.vecdot(slope, step)) + rounding
        return least, abs(least - smoothing * np.vecdot(a + step, a + step)) + rounding

    def likelihood_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float] | None:
        """See `Solver`."""
        if not self._band.factor(smoothing):
            return None
        log_determinant = self._band.log_determinant() + self._n_zeros * np.log(smoothing)
        return self._minimum(smoothing, outputs)[0] / smoothing, log_determinant

    def residual_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float] | None:
        """See `Solver`."""
        if not self._band.factor(smoothing):
            return None
        trace = self._n_zeros + smoothing * self._band.inverse_trace()
        return self._minimum(smoothing, outputs)[1], trace


def best_combination(iterates: list[Iterate], smoothing: Array) -> Iterate:
    """Return the least r'r + smoothing a'a on the affine span of the iterates, for each output."""
    a, gradient, squares = (field.copy() for field in iterates[-1])
    for k in range(len(a) if len(iterates) > 1 else 0):
        steps = np.array([one.a[k] for one in iterates[:-1]]) - a[k]
        images = gradient[k] - np.array([one.gradient[k] for one in iterates[:-1]])  # F'F steps
        curvature = steps @ (images + smoothing[k] * steps).T
        scales = 1 / np.sqrt(abs(curvature.diagonal()) + 1e-300)
        slopes = scales * (steps @ (gradient[k] - smoothing[k] * a[k]))
        shares = scales * np.linalg.lstsq(curvature * np.outer(scales, scales), slopes, 1e-12)[0]
        step, image = shares @ steps, shares @ images
        squares[k] = abs(squares[k] - step @ (2 * gradient[k] - image))
        a[k] += step
        gradient[k] -= image
    return Iterate(a, gradient, squares)


def sample_rows(rows: Observations, n_centers: int) -> Observations:
    """Return rows drawn in proportion to their weights, weighted to stand for all; or all."""
    affordable = len(rows) * limits.SAMPLE_PASSES * limits.CENTERS_A_PASS // n_centers
    if (size := max(limits.ROWS_A_CENTER * n_centers, affordable)) > limits.LARGEST_SAMPLE * len(
        rows
    ):
        return rows
    weights = rows.dense_weights
    # Light rows keep a share of the sample, since they may be alone in their part of the space.
    chances = np.minimum(size / 2 * (weights / weights.sum() + 1 / len(rows)), 1)
    chosen = np.flatnonzero(np.random.default_rng(0).random(len(rows)) < chances)
    return replace(rows.take(chosen), weights=weights[chosen] / chances[chosen])


class SampledSolver(LeastSquaresSolver):
    """Solves once, for rows in memory. Later reports come from a `LeastSquaresSolver`."""

    @classmethod
    def before(cls, other: Any) -> list[Solver]:
        """Return one to try before a `LeastSquaresSolver`, if it is likely to be faster."""
        m, (n, n_outputs) = len(other.basis.centers), other.sites.values.shape
        if (
            other.sites.source
            or n_outputs > limits.MOST_OUTPUTS
            or not limits.LEAST_CENTERS <= m <= n // 2
        ):
            return []
        solver = cls(other.basis, other.sites)
        solver._kept["whitening"], solver.whitens_rows = other.whitening, other.whitens_rows
        return [solver]

    def solve(self, smoothing: float | Array, values: Array | None = None) -> Solution:
        """See `Solver`."""
        if values is not None:
            return super().solve(smoothing, values)
        return self.choose_and_solve(np.full(self.sites.values.shape[1], smoothing))[1]

    def choose_and_solve(
        self, rule: Array | Callable[[Any, bool], Array]
    ) -> tuple[Array, Solution]:
        """Return the smoothing of each output, and the solution.

        The rule is that smoothing, or gives it for some scores and whether those are of all rows.
        """
        sites, m = (
            self.sites.clip_weights((0, tuned.HEAVIEST_IN_LEAST_SQUARES)),
            len(self.basis.centers),
        )
        sample = self.with_sites(sample_rows(sites, m))
        is_whole = sample.sites is sites
        gram, moments, setup = sample._normal_equations()
        self._band = band = Banded(np.ascontiguousarray(gram), np.empty((m, 0)))
        best = Iterate(np.zeros_like(moments), band.reduce(moments), np.ones(len(moments)))
        smoothing = rule
        if callable(smoothing):
            # The sample's weights are too large for its noise, by as much as it is smaller.
            share = len(sample.sites) / len(sites)
            smoothing = share * smoothing(Expansion(sample.sites, band, best, setup), is_whole)
        if is_whole:
            vars(self).update(vars(sample))
        else:
            self._project_out_polynomials()
        trial = (
            self._step(best, smoothing, setup.floor)[0] * (setup.lengths / self._lengths)[:, None]
        )
        setup = ScoreSetup(setup.floor, self._lengths, len(sites) - len(self._T))

        iterates, tol = [], self.tol or tuned.DEFAULT_TOL
        for _ in range(limits.SPARE_PASSES + m // limits.CENTERS_A_PASS * (not is_whole)):
            gradient, missed, squares = self._residuals(self._unrotated(trial))
            iterates.append(Iterate(trial, band.reduce(np.ascontiguousarray(gradient.T)), squares))
            best = best_combination(iterates, np.maximum(smoothing, setup.floor))
            step, errors = self._step(best, smoothing, setup.floor)
            residuals = np.sqrt(best.squares)
            if callable(rule) and not is_whole and all(errors <= limits.CHOOSING_ERROR * residuals):
                wanted = rule(Expansion(sites, band, best, setup), True)
                if any(abs(np.log(wanted / smoothing)) > np.log(limits.SAME_SMOOTHING)):
                    best = best_combination(iterates, smoothing := wanted)
                    step, errors = self._step(best, smoothing, setup.floor)
                else:
                    rule = smoothing
            if all(
                errors <= np.maximum(tol, tuned.NEGLIGIBLE_CORRECTION * residuals * (not self.tol))
            ):
                a = self._unrotated(best.a + step * is_whole)
                return smoothing, self._solution(a, missed)
            trial = best.a + step
        raise NotConverged("The sample does not stand for all the rows.")

    def _project_out_polynomials(self) -> None:
        """Find b, and the kernels' part along Q, over all the rows."""
        self._detrend_rows()
        rows, Q = self._chunks.item

        def add(tile: slice, kernels: Array, sums: Array) -> None:
            sums += product(Q[tile].T, kernels)

        self._along = np.empty((0, len(self.basis.centers)))
        if Q.size:
            self._along = self.whitening.whiten(sum_kernels(self.basis, rows, len(Q.T), add, True))

    def _step(self, at: Iterate, smoothing: Array, floor: float) -> tuple[Array, Array]:
        """Return the sample's way to the minimum, and by how much that would change the fit."""
        smoothing = np.maximum(smoothing, floor)
        slopes, steps = at.gradient - smoothing[:, None] * at.a, np.empty_like(at.a)
        for k, value in enumerate(smoothing):
            if not self._band.factor(value):
                raise ill_conditioned(self.basis.kernel)
            steps[k] = self._band.solve(slopes[k, None])
        return steps, np.sqrt(abs(np.vecdot(steps, slopes)))

    def _unrotated(self, a: Array) -> Array:
        """Return whitened coefficients, (centres, outputs), from those of the band."""
        self._band.expand(a := a.copy(), a)
        return a.T
