"""Fewer centres than sites (eq. 15 of the memo), in memory of the order of centres^2.

With S = diag(sqrt(w)), the weighted polynomials are S P = Q T, and the weighted values are
Q trend + b. F is the weighted kernels in the coordinates of `Whitening`, less their part along Q,
so that M = F F'. With F'F = V diag(e) V', the moments g = V'F'b, and |b| = 1, each smoothing costs
O(centres) [1]:

    a = g / (e + smoothing),                       the coefficients, in the basis V
    b'Bb = (1 - sum(g a)) / smoothing,             by the Woodbury identity
    dof = polynomials + sum(e / (e + smoothing)).

Q and F have a row for each site, and are only ever summed over, a chunk at a time (`row_sums`).

References
----------
.. [1] A. Demmler and C. Reinsch, "Oscillation matrices with spline smoothing", Numerische
   Mathematik 24, 375-382, 1975.
.. [2] A. Bjorck, "Stability analysis of the method of seminormal equations for linear least
   squares problems", Linear Algebra and its Applications 88/89, 31-48, 1987.
"""

from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from scipy import linalg

from cgrn import tuned
from cgrn._native.types import Array, Indices
from cgrn.algebra._blas import add_gram
from cgrn.algebra.arrays import EPSILON, TINY, column_dots, product
from cgrn.data.observations import OneChunk, add_each
from cgrn.solvers.interface import ScoreSetup, Solution, Solver, ill_conditioned
from cgrn.solvers.row_sums import (
    DetrendedChunk,
    detrend,
    join_splits,
    normal_sums,
    residual_sums,
    split_chunk,
    sum_kernels,
)
from cgrn.solvers.whitening import Whitening


class LeastSquaresSolver(Solver):
    """See `Solver`. If the sites are a sample, `solve` and the scores are for all their source.

    Whitening each block of rows doubles the work. Whitening the sums instead, with `whitens_rows`
    false, magnifies their rounding, which refinement removes if the least eigenvalue is larger.
    """

    name = "least_squares"
    whitens_rows = True

    @property
    def whitening(self) -> Whitening:
        """The coordinates of the coefficients."""
        return self._keep("whitening", lambda: Whitening(self.basis))

    @property
    def least_refinable_smoothing(self) -> float:
        """The smoothing above which refinement removes the rounding of whitened sums.

        Summing K'SSK rounds by about eps * (total weight) * mean(K^2) * sqrt(m), and whitening
        divides that by the penalty's least eigenvalue. The result must be well below the least
        eigenvalue of F'F + smoothing I.
        """

        def estimate() -> float:
            sites, m = self.sites, len(self.basis.centers)
            weights = sites.clip_weights((0, tuned.HEAVIEST_IN_LEAST_SQUARES)).dense_weights
            weight, penalty = weights.mean() * sites.n_distinct, self.whitening.least_penalty()
            typical = np.square(self.basis.at(sites.points[:: len(sites) // 200 + 1].copy())).mean()
            rounding = EPSILON * weight * typical * np.sqrt(m) / penalty
            return float(rounding / tuned.REFINABLE - weight / m * penalty)

        return self._keep("refinable", estimate)

    def attempts(self, least_smoothing: float) -> list[Solver]:
        """Return this solver, after one that whitens the sums if that pays and may succeed."""
        work = self.sites.n_distinct * len(self.basis.centers) ** 2
        may_pay = self.basis.points is not None and work >= tuned.WHITENED_SUMS_WORK
        if not (may_pay and least_smoothing > self.least_refinable_smoothing):
            return [self]
        (quick := self.with_sites(self.sites)).whitens_rows = False
        return [quick, self]

    def prepare_scores(self) -> ScoreSetup:
        """Sum the normal equations, and find their eigenvectors."""
        return self._keep("scale", self._decompose)

    def _detrend_rows(self) -> None:
        """Find T, the trend and the lengths of b, and the chunks that hold b and Q."""
        chunks = self.sites.chunks(tuned.HEAVIEST_IN_LEAST_SQUARES)
        splits = chunks.map(partial(split_chunk, self.basis, self.offset(self.sites.values)))
        self._T, self._trend, lengths = splits.reduce(itemgetter(2), join_splits)
        self._lengths, self._is_explained = np.maximum(lengths, TINY), lengths < TINY
        self._chunks: Any = splits.map(partial(detrend, self._T, self._trend, self._lengths))

    def _normal_sums(self) -> Array:
        """Return F'F, Q'F and b'F, one above the other, for F before Q is projected out."""
        whitening, m = self.whitening, len(self.basis.centers)
        task = partial(normal_sums, self.basis, whitening if self.whitens_rows else None)
        sums: Array = self._chunks.reduce(task, np.add)
        if not self.whitens_rows:
            sums[:m], sums[m:] = whitening.whiten_gram(sums[:m]), whitening.whiten(sums[m:])
        return sums

    def _normal_equations(self) -> tuple[Array, Array, ScoreSetup]:
        """Return the upper triangle of F'F, and b'F, and keep Q'F from before Q was taken out."""
        self._detrend_rows()
        gram, cross = np.split(self._normal_sums(), [len(self.basis.centers)])
        self._along, moments = np.split(cross, [len(self._T)])
        floor = tuned.SMOOTHING_FLOOR * max(gram.trace(), 1e-100)
        if len(self._T):
            add_gram(self._along, gram, -1)
        return gram, moments, ScoreSetup(floor, self._lengths, self.sites.n_distinct - len(self._T))

    def _decompose(self) -> ScoreSetup:
        gram, moments, setup = self._normal_equations()
        eigenvalues, self._V = linalg.eigh(gram, lower=False, overwrite_a=True, driver="evd")
        self._eigenvalues = np.maximum(eigenvalues, 0)[:, None]
        self._moments, self._floor = product(self._V.T, moments.T), setup.floor
        self._n_zeros = setup.n_contrasts - len(gram)  # eigenvalues of M that F'F does not have
        return setup

    def _gains(self, smoothing: Any) -> Array:
        """Return the shifted eigenvalues' inverses, with no less smoothing than rounding."""
        self.prepare_scores()
        return np.asarray(1 / (self._eigenvalues + np.maximum(smoothing, self._floor)))

    def _unexplained(self, gains: Array, outputs: Indices) -> Array:
        # The difference is only known down to the rounding of its terms.
        rest = abs(1 - (gains * self._moments[:, outputs] ** 2).sum(axis=0)) + 16 * EPSILON
        return np.where(self._is_explained[outputs], 0, rest)

    def likelihood_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float]:
        """See `Solver`."""
        shifted = self._eigenvalues + smoothing
        log_determinant = np.log(shifted).sum() + self._n_zeros * np.log(smoothing)
        return self._unexplained(1 / shifted, outputs) / smoothing, log_determinant

    def residual_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float]:
        """See `Solver`."""
        shifted = self._eigenvalues + smoothing
        squares = self._unexplained((1 + smoothing / shifted) / shifted, outputs)
        return squares, self._n_zeros + (smoothing / shifted).sum()

    def _coefficients(self, a: Array) -> tuple[Array, Array]:
        """Return c, and the kernels' part along Q, for coordinates a in the eigenvectors."""
        return self._unwhitened(product(self._V, a))

    def _unwhitened(self, whitened: Array) -> tuple[Array, Array]:
        return self.whitening.coefficients(whitened), product(self._along, whitened)

    def _residuals(self, whitened: Array) -> tuple[Array, Array, Array]:
        """Return F'r, Q'r and r'r for the true residuals r, in one pass. Q'r is rounding."""
        task = partial(residual_sums, self.basis, *self._unwhitened(whitened))
        gradient, missed, squares = self._chunks.reduce(task, add_each)
        gradient = self.whitening.whiten(gradient).T - product(self._along.T, missed)
        return gradient, missed, np.maximum(squares - column_dots(missed, missed), 0)

    def _solution(self, whitened: Array, missed: Array) -> Solution:
        c, along = self._unwhitened(whitened)
        trend = self._trend - (along - missed) * self._lengths
        d = self._polynomial(trend, self.offset(self.sites.values))
        return Solution(c * self._lengths, d, self.whitening.retries)

    def _polynomial(self, along: Array, offset: Any) -> Array:
        d = np.asarray(np.linalg.solve(self._T, along), np.float64)
        d[:1] += offset
        return d

    def solve(self, smoothing: float | Array, values: Array | None = None) -> Solution:
        """See `Solver`. Each step of refinement [2] takes the true residuals, in one pass."""
        if values is not None:
            return super().solve(smoothing, values)
        gains = self._gains(np.full(self.sites.values.shape[1], smoothing))
        a, tol = gains * self._moments, self.tol or tuned.DEFAULT_TOL
        # Corrected seminormal equations: a += (V'F'r - smoothing a) / (e + smoothing), for the true
        # residuals r. `corrections` is |F V step|, the change in the fit.
        for _ in range(tuned.MOST_REFINEMENTS):
            gradient, missed, squares = self._residuals(product(self._V, a))
            a += (step := gains * (product(self._V.T, gradient) - smoothing * a))
            if np.all((corrections := np.sqrt((self._eigenvalues * step**2).sum(axis=0))) <= tol):
                break
        residuals = np.sqrt(squares)
        misfit = np.max(corrections * (corrections > tuned.NEGLIGIBLE_CORRECTION * residuals))
        if not misfit <= tol:
            raise ill_conditioned(self.basis.kernel, misfit, tol)
        dof = len(self._T) + (self._eigenvalues * gains).sum(axis=0)
        return self._solution(product(self._V, a), missed)._replace(dof=dof)

    def _only_chunk(self) -> DetrendedChunk:
        self.prepare_scores()
        assert isinstance(self._chunks, OneChunk), "reports need the rows in memory"
        return self._chunks.item  # type: ignore[no-any-return]

    def _solve_again(self, values: Array, smoothing: float) -> Solution:
        (rows, Q), offset = self._only_chunk(), self.offset(values)
        trend = product(Q.T, y := rows.weighted(values - offset))
        b = y - product(Q, trend)

        def add(block: slice, kernels: Array, sums: Array) -> None:
            sums += b[block].T @ kernels

        moments = self._V.T @ self.whitening.whiten(sum_kernels(self.basis, rows, len(b.T), add)).T
        c, along = self._coefficients(self._gains(smoothing) * moments)
        return Solution(c, self._polynomial(trend - along, offset))

    def _features(self, kernels: Array, Q: Array) -> Array:
        """Return rows of F V, from those of the kernels, which it overwrites, and of Q."""
        return np.asarray((self.whitening.whiten(kernels) - Q @ self._along) @ self._V)

    def leverage_terms(self, smoothing: float, solution: Solution, outputs: Indices) -> Any:
        """See `Solver`. The centres stay where they are."""
        (rows, Q), gains = self._only_chunk(), self._gains(smoothing)
        freedom = 1 - np.square(Q).sum(axis=1, keepdims=True)

        def subtract(block: slice, kernels: Array, _: Array) -> None:
            freedom[block] -= self._features(kernels, Q[block]) ** 2 @ gains

        sum_kernels(self.basis, rows, 0, subtract)
        fitted = self.basis.evaluate(rows.points, solution.c[:, outputs], solution.d[:, outputs])
        return self.sites.values[:, outputs] - fitted, freedom, None

    def dof(self, smoothing: float) -> float:
        """See `Solver`."""
        gains = self._gains(smoothing)
        return len(self._T) + float((self._eigenvalues * gains).sum())

    def evidence_terms(self, smoothing: float, outputs: Indices, y_scales: Array) -> Any:
        """See `Solver`."""
        smoothing = max(smoothing, self.prepare_scores().floor)
        form, log_determinant = self.likelihood_terms(smoothing, outputs)
        return form * (self._lengths[outputs] / y_scales) ** 2, log_determinant, smoothing

    def adjoint(self, smoothing: float, kernels: Array, polynomials: Array) -> Array:
        """See `Solver`."""
        (rows, Q), gains = self._only_chunk(), self._gains(smoothing)
        trend: Any = np.linalg.solve(self._T.T, polynomials)
        c, along = self._coefficients(gains * self._features(kernels.T.copy(), trend.T).T)
        fitted = self.basis.evaluate(rows.points, c, np.zeros_like(trend))
        return rows.weighted(Q @ (trend - along) + rows.weighted(fitted))

    def variance(self, smoothing: float, kernels: Array, polynomials: Array) -> Array:
        """Return the variance that the uncertainty of the coefficients gives."""
        gains = self._gains(smoothing)[:, 0]
        Q: Any = np.linalg.solve(self._T.T, polynomials.T).T
        squares = np.square(Q).sum(axis=1) + self._features(kernels.copy(), Q) ** 2 @ gains
        return np.asarray(max(smoothing, self._floor) * squares)
