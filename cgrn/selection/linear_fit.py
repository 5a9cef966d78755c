"""A fit on fixed centres: solving it, and its reading as a linear map and as a Gaussian process.

The function has covariance signal^2 G, a row of weight w has noise of variance
smoothing signal^2 / w, and the polynomial has a flat prior (section 5 of the memo).
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from cgrn import tuned
from cgrn._native.progress import progress
from cgrn._native.scans import relative_misfit
from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY, blocks_of, equal_entries
from cgrn.bases.kernels import KernelBasis
from cgrn.data.observations import Observations
from cgrn.errors import IllConditioned
from cgrn.model.parts import Polynomial, Term
from cgrn.selection.criteria import Criteria, IterativeCriteria, pooled, restricted_likelihood
from cgrn.selection.leave_one_out import loo_residuals
from cgrn.solvers.choice import SOLVERS, choose_solvers
from cgrn.solvers.interface import Retries, Solution, Solver, retry, retry_tenfold
from cgrn.solvers.iterative.solver import IterativeSolver
from cgrn.solvers.sampled import SampledSolver

_BLOCK_NUMBERS = 1 << 21


class Evidence(NamedTuple):
    """For each output, the most likely scales, and the log of the restricted likelihood there."""

    signal: Array
    noise: Array
    log_likelihood: Array


@dataclass(eq=False)
class LinearFit:
    """A solution, with what it was solved from. Its reports need `Sites`, and are thread-safe.

    The first report that needs factors makes them, once for each smoothing, and they are kept.
    """

    basis: KernelBasis
    sites: Any
    method: str  # the name of the solver that makes the reports
    tol: float | None
    smoothing: Array  # (outputs,)
    solution: Solution
    _made: list[Solver] = field(default_factory=list, init=False)
    _lock: Lock = field(default_factory=Lock, init=False)

    @property
    def has_every_site(self) -> bool:
        """Whether there is a centre at each site, so that the fit is its process's mean."""
        return self.basis.points is not None and np.array_equal(
            self.basis.points, self.sites.points
        )

    def at(self, points: Array) -> Array:
        """Return the fitted function at these points, (points, outputs)."""
        return self.basis.evaluate(points, *self.solution[:2])

    def parts(self) -> tuple[Polynomial, list[Term]]:
        """Return it as the parts of a network."""
        return self.basis.parts(*self.solution[:2])

    def with_retries(self, retries: Retries) -> "LinearFit":
        """Put these retries before its own, and return it."""
        if retries:
            self.solution = self.solution._replace(retries=retries + self.solution.retries)
        return self

    def __reduce__(self) -> tuple[Any, ...]:  # for Dask's workers, which make their own factors
        return LinearFit, tuple(getattr(self, one.name) for one in fields(self) if one.init)

    @property
    def _solver(self) -> Any:
        with self._lock:
            if not self._made:
                sites = replace(self.sites, source=None)
                self._made.append(SOLVERS[self.method](self.basis, sites, self.tol))
        return self._made[0]

    def _by_output(self, report: Any, *shape: int) -> Array:
        """Gather ``report(smoothing, outputs)``, of this shape for each output, on a last axis."""
        result = np.empty((*shape, len(self.smoothing)))
        for smoothing, outputs in equal_entries(self.smoothing):
            result[..., outputs] = report(smoothing, outputs)
        return result

    @cached_property
    def effective_dof(self) -> Array:
        """The trace of the map from values to fitted values, (outputs,)."""
        dof = self.solution.dof
        return self._by_output(lambda value, _: self._solver.dof(value)) if dof is None else dof

    def loo_residuals(self) -> Array:
        """Return each row's value less the prediction of the same fit without that row."""
        site, fraction = self.sites.row_fractions()
        offsets = self.sites.rows.values - self.sites.values[site]

        def report(smoothing: float, outputs: Any) -> Array:
            r, m, s = self._solver.leverage_terms(smoothing, self.solution, outputs)
            s = None if s is None else s[site]
            return loo_residuals(r[site], m[site], s, fraction, offsets[:, outputs])

        return self._by_output(report, len(site))

    def loo_error(self) -> Array:
        """Return the weighted root mean square of those that exist, (outputs,)."""
        rows = self.sites.rows
        lengths = np.hypot.reduce(rows.weighted(np.nan_to_num(self.loo_residuals())))
        return np.asarray(lengths / np.sqrt(rows.dense_weights.sum()))

    @cached_property
    def evidence(self) -> Evidence:
        """The scales and the likelihood, in which the pure error of replicates counts too."""
        values, n_contrasts = self.sites.values, len(self.sites) - self.basis.polynomials.size
        sizes = np.maximum(abs(values - self._solver.offset(values)).max(axis=0), TINY)
        y_scales, pure_error = pooled(self.sites.pure_error, sizes)

        def report(smoothing: float, outputs: Any) -> Any:
            scale = y_scales[outputs]
            form, logs, smoothing = self._solver.evidence_terms(smoothing, outputs, scale)
            pure = pure_error[:, outputs] * bool(smoothing)
            terms = np.maximum(form, 1e-300), logs, n_contrasts, smoothing or 1, pure
            score, form = restricted_likelihood(*terms)
            count = np.where(n_contrasts + pure[1] >= 1, n_contrasts + pure[1], np.nan)
            # What the score leaves out, since it does not depend on the smoothing.
            rest = 1 + np.log(2 * np.pi / count) + 2 * np.log(scale)
            signal = np.sqrt(form / count) * scale
            return signal, signal * np.sqrt(smoothing), -(score + count * rest) / 2

        return Evidence(*self._by_output(report, 3))

    @cached_property
    def _averaging(self) -> sparse.csr_array:
        """The map from the rows' values to their sites' means."""
        site, fraction = self.sites.row_fractions()
        return sparse.csr_array((fraction[:, 0], (site, np.arange(len(site)))))

    def _designs(self, points: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Yield some of the points at a time, with the kernels and the polynomials at them."""
        m = len(self.basis.centers)
        with progress("solving", len(points), show=len(points) * m * m > 1e10) as report:
            for rows in blocks_of(len(points), max(_BLOCK_NUMBERS // m, 64)):
                yield rows, self.basis.at(points[rows]), self.basis.polynomials.at(points[rows])
                report(rows.stop)

    def refit(self, values: Array, smoothing: Array) -> tuple[Polynomial, list[Term]]:
        """Return the parts for new values at the rows, with one smoothing for each output."""
        return self.basis.parts(*self._solver.solve(smoothing, self._averaging @ values)[:2])

    def transposed(self, points: Array, loads: Array, smoothing: float) -> Array:
        """Return L' @ loads, (rows, columns), for f(points) = L y and loads, (points, columns)."""
        kernels = np.zeros((len(self.basis.centers), loads.shape[1]))
        polynomials = np.zeros((self.basis.polynomials.size, loads.shape[1]))
        for rows, k, p in self._designs(points):
            kernels += k.T @ loads[rows]
            polynomials += p.T @ loads[rows]
        return np.asarray(self._averaging.T @ self._solver.adjoint(smoothing, kernels, polynomials))

    def dual_kernels(self, points: Array, smoothing: float, out: Array) -> None:
        """Store the equivalent kernels L, with f(points) = L y, in `out`, (points, rows)."""
        for rows, k, p in self._designs(points):
            block = self._averaging.T @ self._solver.adjoint(smoothing, k.T, p.T)
            out[rows, self.sites.rows.numbers] = block.T

    def deviations(self, points: Array) -> Array:
        """Return the posterior standard deviation of the function, (points, outputs)."""
        variances = np.empty((len(points), len(self.smoothing)))
        for rows, k, p in self._designs(points):
            for smoothing, outputs in equal_entries(self.smoothing):
                variances[rows, outputs] = self._solver.variance(smoothing, k, p)[:, None]
        return np.asarray(np.sqrt(np.maximum(variances, 0)) * self.evidence.signal)


def fit_linear(
    basis: KernelBasis,
    sites: Observations,
    smoothing: Any,
    tol: float | None = None,
    method: str = "auto",
    dense_tol: float = tuned.DEFAULT_TOL,
) -> LinearFit:
    """Solve for the sites, at one smoothing, one for each output, or those of a criterion.

    `dense_tol` is the default of `tol` for the dense solver.
    """

    def attempt(solver: Solver) -> LinearFit:
        solver.tol = tol or (dense_tol if solver.name == "direct" else None)
        if isinstance(smoothing, str):
            chosen, solution = _choose_and_solve(solver, smoothing)
        else:
            chosen, solution = np.full(sites.values.shape[1], smoothing), solver.solve(smoothing)
        is_small = solver.name == "iterative" and len(sites) <= tuned.MOST_FACTORED_SITES
        name = "direct" if is_small else solver.name
        # Later values may be rougher than the first, so a fine `tol` is not asked of LU factors.
        later_tol = max(tol or 0, tuned.DEFAULT_TOL) if name == "direct" else tol
        return LinearFit(basis, sites, name, later_tol, chosen, solution)

    solvers = choose_solvers(basis, sites, smoothing, method)
    fit, retries = retry(attempt, solvers, "{0.name} solver")
    return fit.with_retries(retries)


def _choose_and_solve(solver: Solver, criterion: str) -> tuple[Array, Solution]:
    """Return each output's smoothing and the solution. The least is raised if float64 needs it."""
    sites, margin = solver.sites, solver.rounding_margin
    # A source's rows are not merged into sites, so their pure error is among the residuals.
    pure_error = None if sites.source else getattr(sites, "pure_error", None)
    if isinstance(solver, SampledSolver):
        return solver.choose_and_solve(
            lambda scores, is_whole: Criteria(scores, pure_error if is_whole else None).choose(
                criterion
            )
        )
    if margin is None:
        return (wanted := Criteria(solver, pure_error).choose(criterion)), solver.solve(wanted)
    scorer = solver if (clipped := sites.clip_weights()) is sites else solver.with_sites(clipped)
    kind = IterativeCriteria if isinstance(solver, IterativeSolver) else Criteria
    wanted = (criteria := kind(scorer, pure_error)).choose(criterion)

    def attempt(factor: float) -> tuple[Array, Solution]:
        return (smoothing := np.maximum(wanted, factor * wanted.min())), solver.solve(smoothing)

    may_help = wanted.min() <= tuned.ROUNDING_REACH * criteria.floor
    decades = tuned.RETRY_DECADES if may_help else 0
    (smoothing, solution), retries = retry_tenfold(attempt, "smoothing", decades)
    # If the data asks for no more smoothing than rounding gives, what is smoothed away is signal.
    at_floor = (wanted <= margin * criteria.floor) | (smoothing > tuned.FORCED_SMOOTHING * wanted)
    # y - f = smoothing c / w. Clipped weights keep nearly weightless rows out of the misfit.
    fitted = sites.values - smoothing * solution.c / scorer.sites.dense_weights[:, None]
    lost = relative_misfit(sites.values.compress(at_floor, 1), fitted.compress(at_floor, 1), True)
    if lost > tuned.MOST_LOST:
        raise IllConditioned(
            f"In float64, the {solver.basis.kernel.name} kernel cannot follow this data: the least "
            f"smoothing that solves still misses it by {lost:.0%} of its spread. Its points may "
            "lie on very different scales, or {epsilon} may be too small.",
            ["drop stray rows, take logarithms of skewed inputs", "try {smoothing:0} or {HyperBF}"],
        )
    return smoothing, solution._replace(retries=retries + solution.retries)
