"""Leave-one-out residuals, and tuning a kernel by their gradient.

With a centre at every site and B the map from y to c, the residual without site i is c_i / B_ii
[1], and those without a group g are B_gg^-1 c_g [3]. Unlike the marginal likelihood, this error
stays a good guide when no kernel quite suits the function; but it is easier to overfit, so scarce
data leans on the likelihood ([2], section 5.4).

References
----------
.. [1] S. Rippa, "An algorithm for selecting a good value for the parameter c in radial basis
   function interpolation", Advances in Computational Mathematics 11, 193-210, 1999.
.. [2] C. E. Rasmussen and C. K. I. Williams, Gaussian Processes for Machine Learning, MIT Press,
   2006.
.. [3] S. An, W. Liu and S. Venkatesh, "Fast cross-validation algorithms for least squares support
   vector machine and kernel ridge regression", Pattern Recognition 40(8), 2154-2162, 2007.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array

from cgrn import tuned
from cgrn._native.types import Array, Indices
from cgrn.algebra._blas import add_gram
from cgrn.algebra._triangles import mirror, upper
from cgrn.algebra.arrays import EPSILON, TINY, apply_map, product, spreads
from cgrn.algebra.threads import serial_blas
from cgrn.bases.kernels import AnyKernel, KernelSum, kernel_triangle, kernel_values
from cgrn.data.observations import Observations
from cgrn.errors import IllConditioned
from cgrn.selection.criteria import restricted_likelihood
from cgrn.solvers._projected import Cholesky
from cgrn.solvers.interface import ill_conditioned
from cgrn.tuned.hyperbf import SMOOTHING_UNIT

# From the coefficients c, (sites, outputs), to a term of a score and its gradient by them.
Penalty = Callable[[Array], tuple[float, Array]]


def loo_residuals(r: Array, m: Array, s: Any = None, fraction: Any = 1, offset: Any = 0) -> Array:
    """Return residual / (1 - leverage) for each row, from its site's `Solver.leverage_terms`.

    That is (offset + s r) / (1 - fraction (1 - s m)), of shape (rows, outputs), where `fraction`
    is the row's part of its site's weight, and `offset` is its value less the site's mean. It is
    NaN where the model is not determined without the row.
    """
    least = tuned.LEAST_FREEDOM if s is None else 0
    s = 1 if s is None else np.where(fraction == 1, 1, s)  # it cancels for a row alone at its site
    freedom = 1 - fraction + fraction * s * m
    return np.asarray((offset + s * r) / np.where(abs(freedom) > least, freedom, np.nan))


def group_residuals(B: Array, c: Array, groups: Indices) -> Array:
    """Return B_gg^-1 c_g at the sites of each group g, for B, (n, n), and c, (n, outputs)."""
    order, sizes, residuals = np.argsort(groups, kind="stable"), np.bincount(groups), c.copy()
    for size in np.unique(sizes[sizes > 0]):
        members = order[sizes[groups[order]] == size].reshape(-1, size)
        blocks = B[members[:, :, None], members[:, None]]
        # A group that alone determines part of the polynomial has a singular block.
        blocks += np.eye(size) * (EPSILON * abs(blocks).max(axis=(1, 2), keepdims=True) + 1e-100)
        residuals[members] = np.linalg.solve(blocks, c[members])
    return residuals


def full_inverse(factors: Cholesky, matrix: Array) -> Array:
    """Return B, with both triangles, in the matrix of these factors, which it uses up."""
    factors.invert()
    mirror(matrix)
    np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), 1e-100))
    return matrix


def factor_block(
    kernel: AnyKernel, z: Array, P: Array, rows: Observations, smoothing: float
) -> tuple[Cholesky, Array, Array]:
    """Factor S K S + smoothing I, for the rows at z with polynomials P, and S = diag(sqrt(w)).

    Return the factors, the matrix that they are in, and the coefficients for S y.
    """
    matrix = kernel_triangle(kernel, z, np.sqrt(rows.dense_weights))
    if not (factors := Cholesky(matrix, rows.weighted(P))).factor(smoothing):
        raise ill_conditioned(kernel)
    series = np.ascontiguousarray(rows.weighted(rows.values).T)
    return factors, matrix, factors.solve(factors.reduce(series)).T


class BlockScore(NamedTuple):
    """A score, on the scale of minus twice a log likelihood, and its derivatives.

    d(value)/dK = symmetric + left @ right.T, for `symmetric`, (n, n), given as its upper triangle,
    and `left` and `right`, (n, outputs). `right` is the coefficients.
    """

    value: float
    errors: Array  # at sites left out, times the roots of their weights, (n, outputs)
    likelihood: float
    by_smoothing: float
    symmetric: Array
    left: Array
    right: Array


def likelihood_weight(n_rows: int, n_parameters: int) -> float:
    """Return the likelihood's part of the score, which falls as rows per parameter grow."""
    plenty = n_rows / (tuned.ROWS_PER_TUNED_PARAMETER * n_parameters)
    return max(1 / (1 + plenty**2), tuned.LEAST_LIKELIHOOD_WEIGHT)


def score_block(
    kernel: AnyKernel,
    z: Array,
    P: Array,
    rows: Observations,
    smoothing: float,
    weight: float,
    penalty: Penalty | None = None,
) -> BlockScore:
    """Return (1 - weight) n log(sum of squared errors) + weight REML + penalty.

    The values have a spread of about 1. Rows are left out one at a time, or by their `groups`.
    """
    factors, matrix, c = factor_block(kernel, z, P, rows, smoothing)
    n, form = len(c), abs(np.sum(c * rows.weighted(rows.values))) + 1e-30
    likelihood, _ = restricted_likelihood(form, factors.log_determinant(), count := n - len(P.T))
    B, groups = full_inverse(factors, matrix), rows.groups
    diagonal = B.diagonal()[:, None].copy()
    errors = c / diagonal if groups is None else group_residuals(B, c, groups)
    total = np.square(errors).sum() + c.size * tuned.EXACT_LOO_ERROR**2
    more, by_c = penalty(rows.weighted(c)) if penalty else (0, 0 * c)

    # For A = S K S + smoothing I, dB = -B dA B and dc = -B dA c. With e_g = B_gg^-1 c_g, and
    # u_g = B_gg^-1 e_g 2 (1 - weight) n / total, d(value)/dA = symmetric + left c', where
    #     symmetric = weight B + sum_g (B_:g u_g) (B_:g e_g)', made symmetric,
    #     left = -B (u + d(penalty)/dc) - weight (count / b'Bb) c.
    u = errors / diagonal if groups is None else group_residuals(B, errors, groups)
    u *= 2 * (1 - weight) * n / total
    left = -product(B, u + rows.weighted(by_c)) - weight * count / form * c
    symmetric = upper(B, weight)
    if groups is None:
        B *= np.sqrt(np.sum(u * errors, axis=1, keepdims=True))
        add_gram(B, symmetric)
    else:
        for pair in zip(u.T, errors.T, strict=True):
            first, second = (csr_array((v, (groups, np.arange(n)))) @ B for v in pair)
            symmetric += upper((both := product(first.T, second)) + both.T, 0.5)
    value = (1 - weight) * n * np.log(total) + weight * likelihood + more
    by_smoothing = symmetric.trace() + np.sum(left * c)
    derivatives = rows.weighted(rows.weighted(symmetric).T).T, *map(rows.weighted, (left, c))
    return BlockScore(value, errors, float(likelihood), by_smoothing, *derivatives)


@serial_blas()
def minimize_score(
    score: Callable[[float, Array], tuple[float, float, Array, Any]],
    smoothing: float,
    n_parameters: int,
    prior: float,
    limits: tuple[float, float, int],
    has_time: Callable[[], bool] = lambda: True,
) -> Any:
    """Minimise score + prior |p|^2 over log(smoothing) and p, by L-BFGS-B from p = 0.

    ``score(smoothing, p)`` returns a score divided by its number of rows, its derivatives with
    respect to smoothing and p, and a result. The best trial's result is returned; None if all fail.
    `limits` holds the bound on each |p_i|, SciPy's ``ftol``, and the most evaluations.
    """
    bound, gain, most = limits
    trials: list[tuple[Any, Any]] = []

    def objective(vector: Array) -> tuple[float, Array]:
        if len(trials) == most or (trials and not has_time()):
            raise StopIteration
        smoothing, p = float(np.exp(vector[0])), vector[1:]
        try:
            value, by_smoothing, by_p, kept = score(smoothing, p)
        except IllConditioned:
            trials.append((np.inf, None))
            return 100.0, np.zeros_like(vector)  # above any true score, so L-BFGS steps back
        trials.append((value + prior * p @ p, kept))
        return trials[-1][0], np.append(by_smoothing * smoothing, by_p + 2 * prior * p)

    # L-BFGS-B's first step is the gradient itself, and it takes all variables to be alike. But the
    # smoothing has many decades to go, where a scale has one.
    first = objective(start := np.append(np.log(smoothing), np.zeros(n_parameters)))
    units = np.append(SMOOTHING_UNIT, np.ones(n_parameters))
    units /= max(float(np.linalg.norm(units * first[1])), 1) ** 0.5

    def in_units(steps: Array) -> tuple[float, Array]:
        value, gradient = objective(start + units * steps) if steps.any() else first
        return value, units * gradient

    ends = np.array([np.log(tuned.TUNED_SMOOTHING_RANGE)] + [(-bound, bound)] * n_parameters)
    bounds = Bounds(*(ends.T - start) / units)
    with suppress(StopIteration):
        minimize(in_units, 0 * start, (), "L-BFGS-B", True, bounds=bounds, options={"ftol": gain})
    return min(trials, key=lambda trial: trial[0])[1]


def choose_theta(kernel: KernelSum, sites: Observations, z: Array, P: Array) -> KernelSum:
    """Return the sum of kernels with the best weights of mean 1, for some sites that are at z."""
    n, count, weights = len(z), len(kernel.summands), sites.dense_weights
    y = sites.values - sites.values[0] * bool(P.size)
    rows = Observations(z, y / np.maximum(spreads(y), TINY), weights / weights.mean())
    summands = [(G, apply_map(A, z)) for G, A in kernel.summands]

    def score(smoothing: float, logs: Array) -> tuple[float, float, Array, Array]:
        trial = kernel._replace(theta=(theta := np.exp(logs)))
        block = score_block(trial, z, P, rows, smoothing, likelihood_weight(n, count))
        by_K = block.symmetric + np.triu(block.symmetric, 1).T + block.left @ block.right.T
        by_theta = np.array([np.vdot(by_K, kernel_values(G, u, u)) for G, u in summands])
        return block.value / n, block.by_smoothing / n, by_theta * theta / n, theta / theta.mean()

    prior = tuned.THETA_PRIOR / n
    theta = minimize_score(score, tuned.FIRST_SMOOTHING, count, prior, tuned.THETA_LIMITS)
    return kernel if theta is None else kernel._replace(theta=theta)
