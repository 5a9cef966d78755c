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
from cgrn.algebra.arrays import EPSILON, TINY, blocks_of, product
from cgrn.bases.kernels import KernelBasis, kernel_size
from cgrn.data.observations import Observations
from cgrn.errors import NotConverged
from cgrn.solvers._banded import Banded
from cgrn.solvers.interface import ScoreSetup, Solution, Solver, ill_conditioned
from cgrn.solvers.least_squares import LeastSquaresSolver
from cgrn.solvers.row_sums import single_normal_sums, sum_kernels
from cgrn.tuned import fixed_centers as limits

# From scores, and whether they are of all the rows, to the smoothing of each output.
Rule = Callable[[Any, bool], Array]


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


def sample_size(n_rows: int, n_centers: int) -> int:
    """Return how many rows to sum the normal equations over."""
    affordable = n_rows * limits.SAMPLE_PASSES * limits.CENTERS_A_PASS // n_centers
    size = max(limits.ROWS_A_CENTER * n_centers, affordable)
    return n_rows if size > limits.LARGEST_SAMPLE * n_rows else size


def sample_rows(basis: KernelBasis, rows: Observations) -> Observations:
    """Return a sample that is weighted to stand for all the rows; or all, if they are few.

    Rows of great leverage are the likelier: the heavy ones, and the outer ones.
    """
    n, m, weights = len(rows), len(basis.centers), rows.dense_weights
    if (size := sample_size(n, m)) == n:
        return rows
    middle, radii = basis.centers.mean(axis=0), np.empty(n)
    for block in blocks_of(n, 1 << 14):
        radii[block] = np.square(basis.mapped(rows.points[block]) - middle).sum(axis=1)
    radii = np.minimum(radii, np.partition(radii, n - m)[n - m])  # or a few would take the sample
    chances = (weights + weights.mean()) * (radii + limits.INNER_SHARE * radii.mean() + TINY)
    chances = np.minimum(chances * (size / chances.sum()), 1)
    chosen = np.flatnonzero(np.random.default_rng(0).random(n) < chances)
    return replace(rows.take(chosen), weights=weights[chosen] / chances[chosen])


class SampledSolver(LeastSquaresSolver):
    """Solves once, for rows in memory. Later reports come from a `LeastSquaresSolver`.

    A sample only preconditions, so its sums may be in float32. That rounds F'F by eps32^2 where
    whitening the sums does by eps64 sqrt(m), which is about as much: the same smoothing hides it.
    """

    _is_single, _least_single = False, 0.0  # whether they are, and the smoothing that it takes

    @classmethod
    def before(cls, other: Any, smoothing: float | None) -> list[Solver]:
        """Return one to try before a `LeastSquaresSolver`, if it is likely to be faster.

        The smoothing is the least of those given, or None if it is to be chosen.
        """
        basis, sites = other.basis, other.sites
        m, (n, n_outputs) = len(basis.centers), sites.values.shape
        is_large = limits.LEAST_CENTERS <= m <= n // 2
        if sites.source or n_outputs > limits.MOST_OUTPUTS or not is_large:
            return []
        solver = cls(basis, sites)
        solver._kept["whitening"], solver.whitens_rows = other.whitening, other.whitens_rows
        if basis.points is not None and sample_size(n, m) < n:
            if smoothing is None:
                size = kernel_size(basis.kernel, basis.centers) * np.median(sites.dense_weights)
                smoothing = limits.LIKELY_SMOOTHING * size
            # A sample errs by a factor of two anyway, so it needs none of refinement's margin.
            solver._least_single = tuned.REFINABLE * other.least_refinable_smoothing
            solver._is_single = smoothing > solver._least_single
        return [solver]

    def _normal_sums(self) -> Array:
        if self._is_single:
            return single_normal_sums(self.basis, self.whitening, self._chunks.item)
        return super()._normal_sums()

    def solve(self, smoothing: float | Array, values: Array | None = None) -> Solution:
        """See `Solver`."""
        if values is not None:
            return super().solve(smoothing, values)
        return self.choose_and_solve(np.full(self.sites.values.shape[1], smoothing))[1]

    def choose_and_solve(self, rule: Array | Rule) -> tuple[Array, Solution]:
        """Return the smoothing of each output, given or by a rule, and the solution."""
        sites = self.sites.clip_weights((0, tuned.HEAVIEST_IN_LEAST_SQUARES))
        is_whole = (some := sample_rows(self.basis, sites)) is sites
        sample = self if is_whole else self.with_sites(some)
        gram, moments, setup = sample._normal_equations()
        self._band = band = Banded(np.ascontiguousarray(gram), np.empty((len(gram), 0)))
        least = self._least_single if self._is_single else 0
        self._floor = max(setup.floor, least)
        best = Iterate(np.zeros_like(moments), band.reduce(moments), np.ones(len(moments)))
        # The sample's weights are too large for its noise, by as much as it is smaller.
        scores, share = Expansion(some, band, best, setup), len(some) / len(sites)
        smoothing = share * rule(scores, is_whole) if callable(rule) else rule
        smoothing = np.maximum(smoothing, least)
        if not is_whole:
            self._project_out_polynomials()
        trial = self._step(best, smoothing)[0] * (setup.lengths / self._lengths)[:, None]
        setup = ScoreSetup(setup.floor, self._lengths, len(sites) - len(self._T))

        iterates = []
        for _ in range(limits.SPARE_PASSES + band.n // limits.CENTERS_A_PASS * (not is_whole)):
            gradient, missed, squares = self._residuals(self._unrotated(trial))
            iterates.append(Iterate(trial, band.reduce(np.ascontiguousarray(gradient.T)), squares))
            best = best_combination(iterates, np.maximum(smoothing, setup.floor))
            step, errors = self._step(best, smoothing)
            is_near = all(errors <= limits.CHOOSING_ERROR * np.sqrt(best.squares))
            if callable(rule) and is_near and not is_whole:
                wanted = rule(Expansion(sites, band, best, setup), True)
                if wanted.min() < least:
                    self._is_single = False
                    return self.choose_and_solve(rule)
                if all(abs(np.log(wanted / smoothing)) <= np.log(limits.SAME_SMOOTHING)):
                    rule = smoothing
                else:
                    best = best_combination(iterates, smoothing := wanted)
                    step, errors = self._step(best, smoothing)
            if all(errors <= self._allowed(best, smoothing)):
                # With every row in the sample, the step is exact but for rounding.
                return smoothing, self._solution(self._unrotated(best.a + step * is_whole), missed)
            trial = best.a + step
        raise NotConverged("The sample does not stand for all the rows.")

    def _allowed(self, at: Iterate, smoothing: Array) -> Array:
        """Return the error to stop at: `tol`, or by default a small part of the sampling error.

        Noise moves a fit of d degrees of freedom by about sqrt(d / rows) of its residual.
        """
        if self.tol:
            return np.full(len(smoothing), self.tol)
        self._band.factor(most := max(smoothing.max(), self._floor))
        dof = max(self._band.n - most * self._band.inverse_trace(), 1)
        by_chance = np.sqrt(at.squares * dof / len(self.sites))
        return np.maximum(limits.OF_SAMPLING_ERROR * by_chance, tuned.DEFAULT_TOL)

    def _project_out_polynomials(self) -> None:
        """Find b, and the kernels' part along Q, over all the rows."""
        self._detrend_rows()
        rows, Q = self._chunks.item

        def add(tile: slice, kernels: Array, sums: Array) -> None:
            sums += product(Q[tile].T, kernels)

        self._along = np.empty((0, len(self.basis.centers)))
        if Q.size:
            self._along = self.whitening.whiten(sum_kernels(self.basis, rows, len(Q.T), add, True))

    def _step(self, at: Iterate, smoothing: Array) -> tuple[Array, Array]:
        """Return the sample's way to the minimum, and by how much that would change the fit."""
        smoothing = np.maximum(smoothing, self._floor)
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
