"""A centre at every site (eq. 3 of the memo), by factoring the saddle-point system

    (K + diag(smoothing / w)) c + P d = y,    P'c = 0,

for K the kernel matrix, (n, n), and P the polynomials at the sites, (n, k).
"""

from typing import Any, TypeVar

import numpy as np
from scipy.linalg import lapack

from cgrn import tuned
from cgrn._native.scans import first_bad_row, relative_misfit
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, blocks_of, column_dots, equal_entries
from cgrn.bases.kernels import kernel_product, kernel_size, kernel_triangle, kernel_values
from cgrn.memory import has_memory, require_memory
from cgrn.solvers._banded import Banded
from cgrn.solvers._projected import Cholesky, Projected
from cgrn.solvers.interface import ScoreSetup, Solution, Solver, ill_conditioned

Factors = TypeVar("Factors", bound=Projected)

_EXACT = 1e200  # the weight of a point that is to be interpolated


def weights_of(smoothing: Array) -> Array:
    """Return the weights under which a smoothing of 1 is this one at each site."""
    return 1 / np.where(abs(smoothing) > 1 / _EXACT, smoothing, 1 / _EXACT)


def equilibration(kernel_size: float, noise: Array) -> Array:
    """Return row scales under which a site of huge noise drowns no other in its rounding.

    `noise` is smoothing / w, and the scales are sqrt(min(s) / s), for s = kernel_size + |noise|.
    """
    sizes = kernel_size + abs(noise)
    return np.asarray(np.sqrt(sizes.min() / sizes))


def has_matrix_memory(n_sites: int) -> bool:
    """Whether there is room for the one matrix of a dense solve."""
    return has_memory(8 * n_sites**2)


def require_matrix_memory(n_sites: int) -> None:
    """Raise MemoryError if there is not."""
    if not has_matrix_memory(n_sites):
        remedy = "use fewer centres, as in {RegularizationNetwork:n_centers=1000}"
        require_memory(8 * n_sites**2, f"An exact fit of {n_sites:,} distinct points", remedy)


class SaddleLU:
    """The LU factors of the whole system. If it is singular, they give NaN.

    They take twice the time of Cholesky's, but need no definiteness, and keep small entries apart
    from large ones, which projecting out the polynomials mixes: that matters on several scales.
    """

    def __init__(self, solver: "DenseSolver", smoothing: float) -> None:
        kernel, centers, (n, k) = solver.basis.kernel, solver.basis.centers, solver.P.shape
        require_matrix_memory(n)
        matrix, self._n = np.zeros((n + k, n + k)), n
        for rows in blocks_of(n, 128):
            matrix[rows, :n] = kernel_values(kernel, centers[rows], centers)
        matrix[:n, n:], matrix[n:, :n] = solver.P, solver.P.T
        matrix[np.diag_indices(n)] += solver.sites.noise_diagonal(smoothing)
        self.lu, self.pivots, _ = lapack.dgetrf(matrix.T, overwrite_a=True)

    def solve(self, columns: Array) -> tuple[Array, Array]:
        """Return c and d for right-hand sides, which are padded with zeros."""
        padded = np.pad(columns.T, [(0, 0), (0, len(self.lu) - len(columns))]).T
        # SciPy shifts the pivots in place while it works, so each call needs its own.
        solutions = lapack.dgetrs(self.lu, self.pivots.copy(), padded, overwrite_b=True)[0]
        return solutions[: self._n], solutions[self._n :]


class DenseSolver(Solver):
    """See `Solver`. M is S K S on the vectors that no polynomial reaches, for S = diag(sqrt(w)).

    One smoothing is solved by `Cholesky`, many are scored by `Banded`, and `SaddleLU` takes over
    where Cholesky's factor loses digits, and for the reports.
    """

    name = "direct"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.P = self.basis.polynomials.at(self.sites.points)

    @property
    def rounding_margin(self) -> float:  # type: ignore[override]
        """See `Solver`."""
        return tuned.ROUNDING_MARGINS["width" if self.basis.kernel.has_width else "spline"]

    def _project(self, kind: type[Factors], scale: Array | None, more: Any = None) -> Factors:
        """Return the factors of S K S + diag(more) and S P, where S = diag(scale)."""
        matrix = kernel_triangle(self.basis.kernel, self.basis.centers, scale)
        if more is not None:
            matrix.reshape(-1)[:: len(matrix) + 1] += more
        return kind(matrix, self.P if scale is None else self.P * scale[:, None])

    def _row_scales(self, smoothing: float) -> Array | None:
        """Return the `equilibration`, or None if all sites have the same noise."""
        if isinstance(noise := self.sites.noise_diagonal(smoothing), float):
            return None
        return equilibration(kernel_size(self.basis.kernel, self.basis.centers), noise)

    def _cholesky(self, smoothing: float) -> tuple[Cholesky | None, Array | None]:
        """Return the factors, unless they broke down, and the scales that they were made with."""
        scale = self._row_scales(smoothing)
        diagonal = None if scale is None else self.sites.noise_diagonal(smoothing) * scale**2
        factors = self._project(Cholesky, scale, diagonal)
        return factors if factors.factor(smoothing if scale is None else 0) else None, scale

    def _solve_by_cholesky(self, values: Array, smoothing: float) -> tuple[Solution, float]:
        factors, scale = self._cholesky(smoothing)
        if factors is None:
            return Solution(values, values), np.inf
        series = np.ascontiguousarray((values - self.offset(values)).T)
        series = series if scale is None else series * scale
        c = factors.solve(factors.reduce(series))
        d = factors.expand(c, series)
        del factors  # so that the check adds nothing to the peak of memory
        return self._check(values, (c if scale is None else c * scale).T, d.T, smoothing, scale)

    def _solve_by_lu(self, lu: SaddleLU, values: Array, smoothing: float) -> tuple[Solution, float]:
        c, d = lu.solve(values - self.offset(values))
        return self._check(values, c, d, smoothing, self._row_scales(smoothing))

    def _check(
        self, y: Array, c: Array, d: Array, smoothing: Any, scale: Any = None
    ) -> tuple[Solution, float]:
        """Return the solution, with the offset put back, and its misfit.

        That is the residual of w (y - f(x)) = smoothing c (appendix A of the memo), with the rows
        scaled, relative to the spread of y.
        """
        basis, weights, y = self.basis, self.sites.weights, np.ascontiguousarray(y)
        d[:1] += self.offset(y)
        if first_bad_row(np.ascontiguousarray(c.T)) >= 0:
            return Solution(c, d), np.inf
        fitted = self.P @ d + kernel_product(basis.kernel, basis.centers, c)
        if not isinstance(smoothing, float) or smoothing:
            fitted += smoothing * c if weights is None else smoothing / weights[:, None] * c
        fitted = fitted if scale is None else y + scale[:, None] * (fitted - y)
        has_constant = basis.polynomials.degree >= 0
        return Solution(c, d), relative_misfit(y, np.ascontiguousarray(fitted), has_constant)

    def _accept(self, solution: Solution, misfit: float) -> Solution:
        if not misfit <= (tol := self.tol or tuned.DEFAULT_TOL) or misfit == np.inf:
            raise ill_conditioned(self.basis.kernel, misfit, tol)
        return solution

    def _solve(self, values: Array, smoothing: float) -> Solution:
        solution, misfit = self._solve_by_cholesky(values, smoothing)
        if misfit > min(self.tol or 1, tuned.SATISFYING_MISFIT):
            other, its = self._solve_by_lu(SaddleLU(self, smoothing), values, smoothing)
            solution = (other if its < misfit else solution)._replace(retries=("LU factors",))
            misfit = min(misfit, its)
        return self._accept(solution, misfit)

    def _lu(self, smoothing: float) -> SaddleLU:
        return self._keep(smoothing, lambda: SaddleLU(self, smoothing))

    def _solve_again(self, values: Array, smoothing: float) -> Solution:
        return self._accept(*self._solve_by_lu(self._lu(smoothing), values, smoothing))

    def prepare_scores(self) -> ScoreSetup:
        """Reduce M to a band, on which each smoothing costs little."""
        weights, values = self.sites.weights, self.sites.values
        self._roots = None if weights is None else np.sqrt(weights)
        self._band = self._kept["band"] = self._project(Banded, self._roots)
        self._series = np.ascontiguousarray(self.sites.weighted(values - self.offset(values)).T)
        b = self._band.reduce(self._series)
        self._lengths = np.maximum(np.hypot.reduce(b, axis=1), TINY)
        self._b = b / self._lengths[:, None]
        floor = tuned.SMOOTHING_FLOOR * self._band.size
        return ScoreSetup(floor, self._lengths, len(self.P) - self.P.shape[1])

    def likelihood_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float] | None:
        """See `Solver`."""
        if not self._band.factor(smoothing):
            return None
        b = self._b[outputs]
        return column_dots(b.T, self._band.solve(b).T), self._band.log_determinant()

    def residual_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float] | None:
        """See `Solver`."""
        if not self._band.factor(smoothing):
            return None
        residuals = smoothing * self._band.solve(self._b[outputs])
        return np.square(residuals).sum(axis=1), smoothing * self._band.inverse_trace()

    def solve(self, smoothing: float | Array, values: Array | None = None) -> Solution:
        """See `Solver`. The band serves, if `scale` has made it."""
        if values is not None or "band" not in self._kept:
            return super().solve(smoothing, values)
        c, dof, band = np.full_like(self._b, np.nan), np.empty(len(self._b)), self._band
        for value, outputs in equal_entries(np.full(len(c), smoothing)):
            if band.factor(value):
                c[outputs] = band.solve(self._b[outputs]) * self._lengths[outputs, None]
                dof[outputs] = band.n - value * band.inverse_trace()
        d = band.expand(c, self._series)
        solution, misfit = self._check(self.sites.values, self.sites.weighted(c.T), d.T, smoothing)
        return self._accept(solution._replace(dof=dof), misfit)

    def _inverse_diagonal(self, smoothing: float) -> Array:
        """Return the diagonal of the map from y to c."""
        require_matrix_memory(n := len(self.P))
        factors, scale = self._cholesky(smoothing)
        if factors is not None:
            return np.asarray(factors.inverse_diagonal() * (1 if scale is None else scale**2))
        lu = SaddleLU(self, smoothing)
        inverse = lapack.dgetri(lu.lu, lu.pivots, lwork=64 * n, overwrite_lu=True)[0]
        return np.array(inverse.diagonal()[:n])

    def leverage_terms(self, smoothing: float, solution: Solution, outputs: Indices) -> Any:
        """See `Solver`. Here r is c, m the diagonal of the map from y to c, and s the noise."""
        # Without a site that alone determines part of the polynomial, the model is another one.
        is_essential = np.square(np.linalg.qr(self.P).Q).sum(axis=1) > 1 - tuned.LEAST_FREEDOM
        diagonal = np.where(is_essential, 0, self._inverse_diagonal(smoothing))[:, None]
        noise = np.full(len(self.P), self.sites.noise_diagonal(smoothing))[:, None]
        return solution.c[:, outputs], diagonal, noise

    def dof(self, smoothing: float) -> float:
        """Return the trace of the hat matrix."""
        noise = self.sites.noise_diagonal(smoothing)
        return len(self.P) - (np.sum(noise * self._inverse_diagonal(smoothing)) if smoothing else 0)

    def _saddle_terms(self, smoothing: float, values: Array) -> tuple[Array, float]:
        """Return c for these values, and the log of the whole system's absolute determinant."""
        lu = self._lu(smoothing)
        return lu.solve(values)[0], np.log(np.maximum(abs(lu.lu.diagonal()), 1e-300)).sum()

    def evidence_terms(self, smoothing: float, outputs: Indices, y_scales: Array) -> Any:
        """See `Solver`. det(M + smoothing I) is that determinant, times det(S)^2 / det(P'SSP)."""
        values = self.sites.values[:, outputs]
        values = (values - self.offset(values)) / y_scales
        c, log_determinant = self._saddle_terms(smoothing, values)
        log_determinant += np.log(self.sites.dense_weights).sum()
        triangle = np.linalg.qr(self.sites.weighted(self.P)).R
        log_determinant -= 2 * np.log(abs(triangle.diagonal())).sum()
        return column_dots(values, c), log_determinant, smoothing

    def adjoint(self, smoothing: float, kernels: Array, polynomials: Array) -> Array:
        """See `Solver`. The system is symmetric, so its solve is its own adjoint."""
        return self._lu(smoothing).solve(np.vstack([kernels, polynomials]))[0]

    def kriging(self, smoothing: float, kernels: Array, polynomials: Array) -> tuple[Array, Array]:
        """Return the weights of universal kriging, (sites, rows), and its variance, (rows,).

        That is G(0) - [k; p]' A^-1 [k; p], for A the whole system.
        """
        b, mu = self._lu(smoothing).solve(np.hstack([kernels, polynomials]).T)
        prior = kernel_values(self.basis.kernel, *[self.basis.centers[:1]] * 2)[0, 0]
        return b, prior - column_dots(b, kernels.T) - column_dots(mu, polynomials.T)

    def variance(self, smoothing: float, kernels: Array, polynomials: Array) -> Array:
        """See `Solver`."""
        return self.kriging(smoothing, kernels, polynomials)[1]
