"""What every solver offers, and the one rule for retrying."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from threading import RLock
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import equal_entries
from cgrn.bases.kernels import AnyKernel, KernelBasis
from cgrn.data.observations import Observations
from cgrn.errors import IllConditioned, InputError, NotConverged

Result = TypeVar("Result")
Retries = tuple[str, ...]
_FACTORS = [10.0**k for k in range(tuned.JITTER_DECADES + 1)]


def retry(
    attempt: Callable[[Any], Result], steps: Sequence[Any], label: str
) -> tuple[Result, Retries]:
    """Return the attempt at the first step that float64 can solve, and a line for each retry.

    The last step's error is raised. The label is formatted with each step that is retried with.
    """
    for count, step in enumerate(steps):
        try:
            return attempt(step), tuple(map(label.format, steps[1 : count + 1])) if count else ()
        except (IllConditioned, NotConverged):
            if count == len(steps) - 1:
                raise
    raise ValueError("There is nothing to attempt.")


def retry_tenfold(
    attempt: Callable[[float], Result], what: str, decades: int = tuned.RETRY_DECADES
) -> tuple[Result, Retries]:
    """`retry` with the factors 1, 10, 100 and so on, by which the attempt raises a diagonal."""
    return retry(attempt, _FACTORS[: decades + 1], what + " raised {:g} times")


def ill_conditioned(kernel: AnyKernel, misfit: float = np.inf, tol: float = 0) -> IllConditioned:
    """Return the error for a solve that missed its tolerance, with the remedies."""
    other = "a larger {epsilon}" if kernel.has_width else "a kernel of lower order"
    fault, remedies = "is singular or overflows", ["use more {smoothing} or " + other]
    if np.isfinite(misfit):
        fault = f"is off by {misfit:.1e} of the data's spread, and {tol:g} is allowed"
        remedies.append("if that much error will do, a larger {tol}")
    message = f"The {kernel.name} fit is too ill-conditioned for float64: it {fault}."
    return IllConditioned(message, remedies)


def not_converged(kernel: AnyKernel) -> NotConverged:
    """Return the error for iteration that stalled, with the remedies."""
    message = f"The iterative solver does not converge with the {kernel.name} kernel on this data."
    remedy = "use the thin-plate, linear or cubic spline, more {smoothing}, or fewer centres as in "
    fewer = "{RegularizationNetwork:n_centers=2000}"
    return NotConverged(message, [remedy + fewer, "use {solver:direct}"])


class Solution(NamedTuple):
    """Coefficients of the kernels, (centres, outputs), and of the polynomials, (size, outputs)."""

    c: Array
    d: Array
    retries: Retries = ()
    dof: Array | None = None  # the trace of the hat matrix, by output, if it came for free


class ScoreSetup(NamedTuple):
    """What `Solver.prepare_scores` finds."""

    floor: float  # the smoothing that is as small as the rounding of M
    lengths: Array  # of each output's b
    n_contrasts: int  # the order of M: the sites, less the polynomials


class Solver(ABC):
    """Minimises sum_i w_i (y_i - f(x_i))^2 + smoothing * penalty(f), for each output.

    Take n sites, k polynomials P, (n, k), and S = diag(sqrt(w)). Let b be S y less its projection
    on S P: it lies in the space of n - k contrasts. On that space the weighted residuals are

        S (y - f) = smoothing B b,    B = (M + smoothing I)^-1.

    M is S K S with a centre at every site, and F F' with fewer (see `least_squares`). REML and GCV
    are made from B. Variances and likelihoods read f as a Gaussian process whose covariance is the
    kernel, with a flat prior on the polynomials ([1], chapter 1).

    Nothing is computed before it is asked for. After the fit, any thread may ask.

    References
    ----------
    .. [1] G. Wahba, Spline Models for Observational Data, SIAM, 1990.
    """

    name: str  # by which a stored fit finds its solver again
    # Multiples of the floor within which a chosen smoothing stands for rounding and not for noise;
    # None if the solver cannot interpolate anyway.
    rounding_margin: float | None = None

    def __init__(self, basis: KernelBasis, sites: Observations, tol: float | None = None) -> None:
        self.basis, self.sites, self.tol = basis, sites, tol
        self._kept: dict[Any, Any] = {}
        self._lock = RLock()

    def with_sites(self, sites: Observations) -> Self:
        """Return a copy for other values or weights. Call it before any solve or score is kept."""
        other = copy(self)
        other.sites, other._kept = sites, self._kept.copy()
        return other

    def _keep(self, key: Any, make: Callable[[], Result]) -> Result:
        """Return what `make` gave, calling it only the first time."""
        with self._lock:
            if key not in self._kept:
                self._kept[key] = make()
            result: Result = self._kept[key]
        return result

    def offset(self, values: Array) -> Any:
        """Return a constant that is taken out first, lest a solve magnify its rounding."""
        return values[0] if self.basis.polynomials.degree >= 0 else 0

    def solve(self, smoothing: float | Array, values: Array | None = None) -> Solution:
        """Return the fit to the sites' values or to new ones, at one smoothing or one by output.

        Raises IllConditioned or NotConverged if the residual of the equations is above `tol`.
        """
        solve = self._solve if values is None else self._solve_again
        values = self.sites.values if values is None else values
        if isinstance(smoothing, float):
            return solve(values, smoothing)
        if len(groups := equal_entries(smoothing)) == 1:
            return solve(values, groups[0][0])
        c = np.empty((len(self.basis.centers), len(smoothing)))
        d, retries = np.empty((self.basis.polynomials.size, len(smoothing))), ()
        for value, outputs in groups:
            c[:, outputs], d[:, outputs], more, _ = solve(values.take(outputs, axis=1), value)
            retries += more  # type: ignore[assignment]
        return Solution(c, d, retries)

    def _solve(self, values: Array, smoothing: float) -> Solution:
        """Solve for these values, (sites, outputs), by the fastest way."""
        raise self._not_offered()

    def _solve_again(self, values: Array, smoothing: float) -> Solution:
        """Solve by factors that are kept for later calls."""
        raise self._not_offered()

    @abstractmethod
    def leverage_terms(self, smoothing: float, solution: Solution, outputs: Indices) -> Any:
        """Return r, (sites, outputs), and m and s, (sites, 1): y - f = s r, and leverage = 1 - s m.

        With a centre at every site, r = c, m = diag(dc/dy) and s = smoothing / w.
        For an interpolant s is 0, and r / m is still the limit of the leave-one-out residual.
        Solvers that cannot interpolate give None for s, which stands for 1.
        """

    def prepare_scores(self) -> ScoreSetup:
        """Factor M for scoring. Call it before `likelihood_terms` or `residual_terms`.

        Those two use b / |b| for each output, and `ScoreSetup.lengths` holds the |b|.
        """
        raise self._not_offered()

    def likelihood_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float] | None:
        """Return b'Bb by output, and log det(M + smoothing I); None if that is not definite."""
        raise self._not_offered()

    def residual_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float] | None:
        """Return |smoothing B b|^2 by output, and the trace of smoothing B; or None, likewise."""
        raise self._not_offered()

    def dof(self, smoothing: float) -> float:
        """Return the trace of the hat matrix, for solvers whose `Solution` does not hold it."""
        raise self._not_offered()

    def evidence_terms(self, smoothing: float, outputs: Indices, y_scales: Array) -> Any:
        """Return `likelihood_terms` in full precision for y / units, and the smoothing they had."""
        raise self._not_offered()

    def adjoint(self, smoothing: float, kernels: Array, polynomials: Array) -> Array:
        """Apply the transpose of the map from values to c and d, to columns shaped like those."""
        raise self._not_offered()

    def variance(self, smoothing: float, kernels: Array, polynomials: Array) -> Array:
        """Return the posterior variance of f at rows of the two design matrices, (rows,)."""
        raise self._not_offered()

    def _not_offered(self) -> InputError:
        message = "Deviations, dual kernels and refits are not offered with {solver:%s}."
        return InputError(message % self.name)
