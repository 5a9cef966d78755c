"""Fewer centres than sites (eq. 15 of the memo), in memory of the order of centres^2.

With S = diag(sqrt(w)), the weighted polynomials are S P = Q T, and the weighted values are
Q trend + b. F is the weighted kernels in the coordinates of `Whitening`, less their part along Q,
so that M = F F'. With F'F = V diag(e) V', the moments g = V'F'b, and |b| = 1, each smoothing costs
O(centres) [1]:

    a = g / (e + smoothing),                       the coefficients, in the basis V
    b'Bb = (1 - sum(g a)) / smoothing,             by the Woodbury identity
    dof = polynomials + sum(e / (e + smoothing)).

Q and F have a row for each site, and are only ever summed over, a chunk at a time. T and the trend
come from a tall-skinny QR over the chunks [2].

References
----------
.. [1] A. Demmler and C. Reinsch, "Oscillation matrices with spline smoothing", Numerische
   Mathematik 24, 375-382, 1975.
.. [2] J. Demmel, L. Grigori, M. Hoemmen and J. Langou, "Communication-optimal parallel and
   sequential QR and LU factorizations", SIAM J. Scientific Computing 34(1), A206-A239, 2012.
.. [3] A. Bjorck, "Stability analysis of the method of seminormal equations for linear least
   squares problems", Linear Algebra and its Applications 88/89, 31-48, 1987.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from scipy import linalg

from cgrn import tuned
from cgrn._native.types import Array, Indices
from cgrn.algebra._blas import add_gram
from cgrn.algebra.arrays import EPSILON, TINY, blocks_of, column_dots, product
from cgrn.algebra.threads import sum_blocks
from cgrn.bases.kernels import KernelBasis
from cgrn.data.observations import Observations, OneChunk, add_each
from cgrn.solvers.interface import ScoreSetup, Solution, Solver, ill_conditioned
from cgrn.solvers.whitening import Whitening

_BLOCK_NUMBERS, _LEAST_BLOCK_ROWS = 1 << 20, 2048
DetrendedChunk = tuple[Observations, Array]  # rows whose values are b, and their rows of Q


def _split(P: Array, y: Array) -> tuple[Array, tuple[Any, Array, Array]]:
    """Return Q and (T, Q'y, |y - QQ'y| by column), for the thin QR factors P = Q T."""
    Q, T = linalg.qr(P, mode="economic")
    trend = product(Q.T, y)
    return np.ascontiguousarray(Q), (T, trend, np.hypot.reduce(y - product(Q, trend)))


def _split_chunk(basis: KernelBasis, offset: Array, rows: Observations) -> Any:
    y = rows.weighted(rows.values - offset)
    return replace(rows, values=y), *_split(rows.weighted(basis.polynomials.at(rows.points)), y)


def _join_splits(first: Any, second: Any) -> Any:
    """Return T, the trend and the lengths for two chunks, from theirs [2]."""
    _, (T, trend, lengths) = _split(*(np.vstack([first[k], second[k]]) for k in (0, 1)))
    return T, trend, np.hypot(lengths, np.hypot(first[2], second[2]))


def _detrend(T: Array, trend: Array, lengths: Array, split: Any) -> DetrendedChunk:
    """Return a chunk's rows of b / |b| and of the whole table's Q, which is Q_own T_own T^-1."""
    rows, Q, (own, _, _) = split
    if not np.array_equal(own, T):
        Q = product(Q, linalg.solve_triangular(T, own.T, "T").T)
    return replace(rows, values=(rows.values - product(Q, trend)) / lengths), Q


def _sum_kernels(
    basis: KernelBasis, rows: Observations, height: int, add: Callable[[slice, Array, Array], Any]
) -> Array:
    """Return what ``add(block, its weighted kernels, sums)`` adds to sums, (height, centres)."""
    m = len(basis.centers)

    def add_block(block: slice, sums: Array) -> None:
        add(block, (some := rows.take(block)).weighted(basis.at(some.points)), sums)

    blocks = blocks_of(len(rows), max(_BLOCK_NUMBERS // m, _LEAST_BLOCK_ROWS))
    return sum_blocks(add_block, blocks, (height, m), show=len(rows) * m > 1e8)


def _normal_sums(basis: KernelBasis, whitening: Whitening | None, chunk: DetrendedChunk) -> Array:
    """Return F'F, Q'F and b'F, one above the other, for F before Q is projected out."""
    m, targets = len(basis.centers), np.hstack([chunk[1], chunk[0].values])

    def add(block: slice, kernels: Array, sums: Array) -> None:
        F = whitening.whiten(kernels) if whitening else kernels
        add_gram(F, sums[:m])
        sums[m:] += product(targets[block].T, F)

    return _sum_kernels(basis, chunk[0], m + targets.shape[1], add)


def _residual_sums(basis: KernelBasis, c: Array, along: Array, chunk: DetrendedChunk) -> Any:
    """Return the products of a chunk's residuals with the kernels, with Q and with themselves."""
    # The polynomial that the sums call for goes first, so that the residual is small.
    residuals = chunk[0].values + product(chunk[1], along)

    def add(block: slice, kernels: Array, sums: Array) -> None:
        residuals[block] -= product(kernels, c)
        sums += product(residuals[block].T, kernels)

    gradient = _sum_kernels(basis, chunk[0], c.shape[1], add)
    return gradient, product(chunk[1].T, residuals), column_dots(residuals, residuals)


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

    def attempts(self, least_smoothing: float) -> list[Solver]:
        """Return this solver, after one that whitens the sums if that pays and may succeed."""
        sites, m = self.sites, len(self.basis.centers)
        if self.basis.points is None or sites.n_distinct * m * m < tuned.WHITENED_SUMS_WORK:
            return [self]
        weights = sites.clip_weights((0, tuned.HEAVIEST_IN_LEAST_SQUARES)).dense_weights
        weight, penalty = weights.mean() * sites.n_distinct, self.whitening.least_penalty()
        typical = np.square(self.basis.at(sites.points[:: len(sites) // 200 + 1].copy())).mean()
        # Summing K'SSK rounds by about eps * (total weight) * mean(K^2) * sqrt(m), and whitening
        # divides that by the penalty's least eigenvalue. Refinement converges only if the result is
        # well below the least eigenvalue of F'F + smoothing I, which is estimated next.
        rounding = EPSILON * weight * typical * np.sqrt(m) / penalty
        (quick := self.with_sites(sites)).whitens_rows = False
        least_eigenvalue = weight / m * penalty + least_smoothing
        return [quick, self] if rounding < tuned.REFINABLE * least_eigenvalue else [self]

    def prepare_scores(self) -> ScoreSetup:
        """Sum the normal equations, and find their eigenvectors."""
        return self._keep("scale", self._decompose)

    def _decompose(self) -> ScoreSetup:
        basis, whiten, offset = self.basis, self.whitening.whiten, self.offset(self.sites.values)
        chunks = self.sites.chunks(tuned.HEAVIEST_IN_LEAST_SQUARES)
        splits = chunks.map(partial(_split_chunk, basis, offset))
        self._T, self._trend, lengths = splits.reduce(itemgetter(2), _join_splits)
        self._lengths, self._is_explained = np.maximum(lengths, TINY), lengths < TINY
        self._chunks: Any = splits.map(partial(_detrend, self._T, self._trend, self._lengths))

        task = partial(_normal_sums, basis, self.whitening if self.whitens_rows else None)
        gram, cross = np.split(self._chunks.reduce(task, np.add), [len(basis.centers)])
        if not self.whitens_rows:
            gram += np.triu(gram, 1).T
            gram, cross = whiten(whiten(gram).T), whiten(cross)
        self._along, moments = np.split(cross, [len(self._T)])  # Q'F, and b'F
        self._floor = tuned.SMOOTHING_FLOOR * max(gram.trace(), 1e-100)
        gram -= product(self._along.T, self._along)
        eigenvalues, self._V = linalg.eigh(gram, lower=False, overwrite_a=True, driver="evd")
        self._eigenvalues = np.maximum(eigenvalues, 0)[:, None]
        self._moments = product(self._V.T, moments.T)
        n_contrasts = self.sites.n_distinct - len(self._T)
        self._n_zeros = n_contrasts - len(gram)  # eigenvalues of M that F'F does not have
        return ScoreSetup(self._floor, self._lengths, n_contrasts)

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
        whitened = product(self._V, a)
        return self.whitening.coefficients(whitened), product(self._along, whitened)

    def _polynomial(self, along: Array, offset: Any) -> Array:
        d = np.asarray(np.linalg.solve(self._T, along), np.float64)
        d[:1] += offset
        return d

    def solve(self, smoothing: float | Array, values: Array | None = None) -> Solution:
        """See `Solver`. Each step of refinement [3] takes the true residuals, in one pass."""
        if values is not None:
            return super().solve(smoothing, values)
        gains = self._gains(np.full(self.sites.values.shape[1], smoothing))
        a, tol = gains * self._moments, self.tol or tuned.DEFAULT_TOL
        # Corrected seminormal equations: a += (V'F'r - smoothing a) / (e + smoothing), for the true
        # residuals r. `missed` is Q'r, and `corrections` is |F V step|, the change in the fit.
        for _ in range(tuned.MOST_REFINEMENTS):
            task = partial(_residual_sums, self.basis, *self._coefficients(a))
            gradient, missed, squares = self._chunks.reduce(task, add_each)
            gradient = self.whitening.whiten(gradient).T - product(self._along.T, missed)
            a += (step := gains * (product(self._V.T, gradient) - smoothing * a))
            if np.all((corrections := np.sqrt((self._eigenvalues * step**2).sum(axis=0))) <= tol):
                break
        residuals = np.sqrt(np.maximum(squares - column_dots(missed, missed), 0))
        misfit = np.max(corrections * (corrections > tuned.NEGLIGIBLE_CORRECTION * residuals))
        if not misfit <= tol:
            raise ill_conditioned(self.basis.kernel, misfit, tol)
        c, along = self._coefficients(a)
        trend = self._trend - (along - missed) * self._lengths
        d = self._polynomial(trend, self.offset(self.sites.values))
        dof = len(d) + (self._eigenvalues * gains).sum(axis=0)
        return Solution(c * self._lengths, d, self.whitening.retries, dof)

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

        moments = self._V.T @ self.whitening.whiten(_sum_kernels(self.basis, rows, len(b.T), add)).T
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

        _sum_kernels(self.basis, rows, 0, subtract)
        fitted = self.basis.evaluate(rows.points, solution.c[:, outputs], solution.d[:, outputs])
        return self.sites.values[:, outputs] - fitted, freedom, None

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
