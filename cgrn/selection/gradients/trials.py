"""One solve on values and slopes, and its errors at runs that are held out whole.

For the hat matrix H and the residuals r, a fit without the rows g misses them by
(I - H_gg)^-1 r_g [1]_. Here g is every value and slope of a site, or of a group of sites.

References
----------
.. [1] R. D. Cook and S. Weisberg, Residuals and Influence in Regression, Chapman and Hall, 1982.
"""

from typing import NamedTuple

import numpy as np

from cgrn import tuned as shared
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import EPSILON, TINY, product
from cgrn.bases.kernels import KernelBasis
from cgrn.bases.slopes import polynomials_for
from cgrn.data.gradients import Equations
from cgrn.data.observations import Observations
from cgrn.selection.criteria import Criteria
from cgrn.selection.gradients.noise import pooled_variances, sum_by_column
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.rounding_noise import rounding_noise
from cgrn.solvers.interface import Solution, retry_tenfold
from cgrn.solvers.slopes import SlopeSolver
from cgrn.tuned import gradients as tuned
from cgrn.tuned.hyperbf import LEAST_RAISE, MOST_RAISES, MOST_ROUNDING_NOISE


class Solved(NamedTuple):
    """A fit of some outputs that share their weights. Its polynomial is in monomials."""

    outputs: Indices
    factors: Array  # on the weights of the values, which is 1, and of each column's slopes
    smoothing: Array
    is_limited: bool  # whether rounding asked for much more smoothing than the data
    solution: Solution
    misses: Array  # the values held out less their predictions, (scored sites, outputs)
    errors: Array  # the geometric mean of those held out, of values and of slopes, (outputs,)
    variances: Array  # of the residuals, shaped as `factors`, which they should replace


def solve_outputs(
    basis: KernelBasis,
    sites: Observations,
    outputs: Indices,
    factors: Array,
    smoothing: Array | str,
    n_scored: int,
) -> Solved:
    """Fit these outputs of standardized sites, and hold out each of the first `n_scored` sites."""
    equations = Equations.of(sites, outputs)
    polynomials = polynomials_for(equations.rows.points, basis.polynomials.degree)
    basis = basis._replace(polynomials=polynomials)
    solver = SlopeSolver(basis, equations.weighted(factors))
    least = tuned.LEAST_SMOOTHING * (criteria := Criteria(solver)).floor
    is_chosen = isinstance(smoothing, str)
    wanted = criteria.choose(smoothing) if isinstance(smoothing, str) else smoothing[outputs]

    def attempt(factor: float) -> tuple[Array, Solution]:
        return (raised := np.maximum(wanted, factor * least)), solver.solve(raised)

    (chosen, solution), retries = retry_tenfold(attempt, "smoothing")
    own = Observations(sites.points, sites.values[:, outputs])
    for _ in range(MOST_RAISES * is_chosen):
        fit = LinearFit(basis, own, solver.name, None, chosen, solution)
        if not ((excess := rounding_noise(fit) / MOST_ROUNDING_NOISE) > 1).any():
            break
        chosen = chosen * np.where(excess > 1, np.maximum(excess, LEAST_RAISE), 1)
        solution = solver.solve(chosen)

    scores = _hold_out(solver, equations, sites, chosen, solution, n_scored, factors)
    d = solution.d if polynomials.mixing is None else polynomials.mixing @ solution.d
    solution = solution._replace(d=d, retries=retries + solution.retries)
    is_limited = bool(np.any(chosen > shared.FORCED_SMOOTHING * np.maximum(wanted, least)))
    return Solved(outputs, factors, chosen, is_limited, solution, *scores)


def _hold_out(
    solver: SlopeSolver,
    equations: Equations,
    sites: Observations,
    smoothing: Array,
    solution: Solution,
    n_scored: int,
    factors: Array,
) -> tuple[Array, Array, Array]:
    """Return the `misses`, `errors` and `variances` of `Solved`."""
    count = int(np.searchsorted(equations.site, n_scored))
    site, column = equations.site[:count], equations.column[:count]
    groups = site if sites.groups is None else sites.groups[site]
    residuals, features = solver.influence(solution, count)
    misses, freedom = np.empty((2, *residuals.shape))
    for output, gains in enumerate(solver.gains(smoothing).T):
        freedom[:, output] = 1 - np.einsum("ij,ij,j->i", features, features, gains)
        for rows in np.split(np.arange(count), np.flatnonzero(np.diff(groups)) + 1):
            misses[rows, output] = _without(
                features[rows] * np.sqrt(gains), residuals[rows, output]
            )

    # Where a row alone determines part of the polynomial, there is no fit without it.
    trend = features[:, : solver.basis.polynomials.size]
    is_free = 1 - np.square(trend).sum(axis=1) > shared.LEAST_FREEDOM
    misses /= np.sqrt(factors[column])[:, None]
    kinds = [rows for rows in (is_free & (column == 0), is_free & (column > 0)) if rows.any()]
    errors = np.ones(misses.shape[1])
    for rows in kinds:
        errors *= (np.square(misses[rows]).mean(axis=0) + tuned.EXACT_ERROR**2) ** (
            0.5 / len(kinds)
        )
    misses[~is_free] = np.nan
    squares = np.square(residuals) / factors[column, None]
    squares /= np.maximum(squares.mean(axis=0), TINY)
    terms = squares.mean(axis=1), abs(freedom).mean(axis=1), None
    variances = pooled_variances(*(sum_by_column(column, one, len(factors)) for one in terms))
    values = misses[column == 0] / np.sqrt(sites.dense_weights[:n_scored, None])
    return values, errors, variances


def _without(L: Array, r: Array) -> Array:
    """Return (I - LL')^-1 r, by the smaller of two systems."""
    if len(L) <= L.shape[1]:
        return np.asarray(np.linalg.solve((1 + 8 * EPSILON) * np.eye(len(L)) - L @ L.T, r))
    return r + L @ _without(L.T, product(L.T, r[:, None])[:, 0])
