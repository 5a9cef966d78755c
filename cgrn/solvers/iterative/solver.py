"""Solves to a tolerance, checked by sums that owe nothing to the iteration; and estimated scores.

References
----------
.. [1] D. A. Girard, "A fast 'Monte-Carlo cross-validation' procedure for large least squares
   problems with noisy data", Numerische Mathematik 56, 1-23, 1989.
.. [2] M. F. Hutchinson, "A stochastic estimator of the trace of the influence matrix for Laplacian
   smoothing splines", Communications in Statistics B 18(3), 1059-1076, 1989.
"""

from typing import Any

import numpy as np

from cgrn import tuned
from cgrn._native.progress import Report, ignore
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import EPSILON, TINY, column_dots
from cgrn.algebra.threads import serial_blas
from cgrn.solvers.dense import DenseSolver
from cgrn.solvers.interface import ScoreSetup, Solution, ill_conditioned, not_converged
from cgrn.solvers.iterative.equations import Equations, KernelOperator, rms
from cgrn.solvers.iterative.preconditioner import Preconditioner


class IterativeSolver(DenseSolver):
    """See `Solver`. It takes one radial kernel. Only `adjoint` and `variance` form a matrix.

    Log determinants and leverages are the preconditioner's. trace(B) is estimated as the mean of
    z'Bz over fixed vectors z of random signs [1, 2]. A nonzero `budget` caps the steps, and means
    that a dense solver is the fallback: the default tolerance then starts from `FALLBACK_TOL`.
    """

    name = "iterative"
    rounding_margin = tuned.ROUNDING_MARGINS["iterative"]
    budget = _n_trials = 0
    on_trial: Report = staticmethod(ignore)  # told how many smoothings have been scored

    def _operator(self, tol: float) -> KernelOperator:
        """Return the tree and the neighbourhoods. They are made once, to suit the first `tol`."""
        kernel: Any = self.basis.kernel
        fixed = kernel, self.basis.centers, self.P, self.basis.polynomials.degree
        return self._keep("operator", lambda: KernelOperator(*fixed, tol))

    def _equations(self, smoothing: float) -> Equations:
        K, steps = self._operator(self.tol or tuned.ITERATION_TOL), tuned.MOST_STEPS
        return Equations(K, self.sites.noise_diagonal(smoothing), min(self.budget or steps, steps))

    def _kept_equations(self, smoothing: float) -> Equations:
        return self._keep(("equations", smoothing), lambda: self._equations(smoothing))

    def _solve_again(self, values: Array, smoothing: float) -> Solution:
        with self._lock:  # the fast sums extend their matrices as they go
            return self._solve(values, smoothing, self._kept_equations(smoothing))

    @serial_blas()
    def _solve(self, values: Array, smoothing: float, kept: Equations | None = None) -> Solution:
        equations, offset = kept or self._equations(smoothing), self.offset(values)
        y_scales = np.maximum(abs(values - offset).max(axis=0), TINY)
        y = np.ascontiguousarray((values - offset) / y_scales)
        spreads = rms(y - y.mean(axis=0) * (self.basis.polynomials.degree >= 0))
        spreads[spreads == 0] = 1
        c, d, residuals = equations.solve(y, (self.tol or tuned.ITERATION_TOL) * spreads)
        noise = np.full(len(y), self.sites.noise_diagonal(smoothing))[:, None]
        residuals = equations.scale * (residuals + (equations.noise - noise) * c)

        # Exact sums at a sample measure how far the fast sums are off; those measure all the sites.
        some = np.linspace(0, len(y) - 1, min(len(y), tuned.CHECKED_SITES), dtype=np.intp)
        exact = y[some] - self.basis.evaluate(self.sites.points[some], c, d) - noise[some] * c[some]
        misfits = np.hypot(rms(residuals), rms(equations.scale[some] * exact - residuals[some]))
        # As in a dense solve, a misfit of a few roundings of the values counts as none.
        misfits[misfits <= tuned.FEW_ROUNDINGS * EPSILON * abs(values).max(axis=0) / y_scales] = 0
        floor = tuned.FEW_ROUNDINGS * float(np.nan_to_num(equations.K.rounding(c) / spreads).max())
        finest = tuned.FALLBACK_TOL if self.budget else tuned.DEFAULT_TOL
        tol = self.tol or float(np.clip(floor, finest, tuned.COARSEST_TOL))
        c, d = c * y_scales, d * y_scales
        if not (misfit := np.max(misfits / spreads) if np.isfinite(c).all() else np.inf) <= tol:
            is_stalled = tuned.FEW_ROUNDINGS * floor < misfit < np.inf
            kernel = self.basis.kernel
            raise not_converged(kernel) if is_stalled else ill_conditioned(kernel, misfit, tol)
        d[:1] += offset
        return Solution(c, d)

    def _signs(self, count: int) -> Array:
        """Return random signs over the roots of the weights, the same for every fit."""
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(self.P), count))
        return np.asarray(signs / np.sqrt(self.sites.dense_weights)[:, None])

    @serial_blas()
    def _solve_roughly(self, smoothing: float, values: Array, signs: Array) -> tuple[Array, float]:
        """Return the values' coefficients to a few digits, and the trace of B from the signs'."""
        equations, columns = self._equations(smoothing), np.hstack([values, signs])
        sizes, accuracy = rms(equations.preconditioner(columns)), tuned.SCORE_ACCURACY
        # Only the rough part of a residual matters to the coefficients, and signs are all rough.
        tolerance = accuracy * np.maximum(sizes / sizes[-1] * rms(signs)[-1], 1e-100)
        for step in equations.steps(columns, tolerance):
            if (rms(step.error) <= tuned.SCORE_GOAL * rms(step.c)).all():
                break
        if not (rms(step.error) <= tuned.SCORE_TOL * rms(step.c)).all():
            raise not_converged(self.basis.kernel)
        c, answers = np.hsplit(step.c + step.error, [values.shape[1]])
        return c, float(column_dots(signs, answers).mean())

    def prepare_scores(self) -> ScoreSetup:
        """See `Solver`."""
        sites, (n, k), K = self.sites, self.P.shape, self._operator(tuned.SCORE_ACCURACY**2)
        b, Q = sites.weighted(sites.values - self.offset(sites.values)), sites.weighted(self.P)
        b = b - (Q := np.linalg.qr(Q).Q) @ (Q.T @ b)
        lengths = np.maximum(np.hypot.reduce(b), TINY)
        self._b = np.ascontiguousarray(b / lengths / np.sqrt(sites.dense_weights)[:, None])
        self._probes = self._signs(
            int(np.clip(tuned.TRACE_SIGNS // n, 1, tuned.MOST_TRACE_VECTORS))
        )
        floor = tuned.SMOOTHING_FLOOR * K.size * float(sites.dense_weights.sum()) / 4
        return ScoreSetup(floor, lengths, n - k)

    def _count_trial(self) -> None:
        self._n_trials += 1
        self.on_trial(self._n_trials)

    def approximate_inverse(self, smoothing: float) -> Preconditioner:
        """Return the preconditioner alone, which takes no solve."""
        self._count_trial()
        noise = smoothing / self.sites.dense_weights
        return Preconditioner(self._operator(tuned.ITERATION_TOL).orderings, noise)

    def likelihood_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float]:
        """See `Solver`. These are the preconditioner's, which find the right decade."""
        inverse, b = self.approximate_inverse(smoothing), self._b.take(outputs, axis=1)
        return np.maximum(column_dots(b, inverse(b)), 0), inverse.log_determinant

    def true_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, Array, float]:
        """Return b'Bb and |Bb|^2 by output, and the trace of B, from a solve that is made once."""

        def solve() -> tuple[Array, Array, float]:
            self._count_trial()
            c, trace = self._solve_roughly(smoothing, b := self._b.take(outputs, 1), self._probes)
            return column_dots(b, c), column_dots(c, c / self.sites.dense_weights[:, None]), trace

        return self._keep((smoothing, outputs.tobytes()), solve)

    def residual_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float]:
        """See `Solver`."""
        _, squares, trace = self.true_terms(smoothing, outputs)
        return smoothing**2 * squares, smoothing * trace

    def _inverse_diagonal(self, smoothing: float) -> Array:
        return self._kept_equations(smoothing).preconditioner.diagonal()

    def dof(self, smoothing: float) -> float:
        """Estimate the trace of the hat matrix."""
        (n, k), signs = self.P.shape, self._signs(tuned.DOF_TRACE_VECTORS)
        with self._lock:
            trace = self._solve_roughly(smoothing, signs[:, :0], signs)[1] if smoothing else 0
        return float(np.clip(n - smoothing * trace, k, n))

    def _saddle_terms(self, smoothing: float, values: Array) -> tuple[Array, float]:
        inverse = self._kept_equations(smoothing).preconditioner
        return self._solve_again(values, smoothing).c, inverse.log_determinant
