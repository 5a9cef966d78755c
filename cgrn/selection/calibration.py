"""Scaling the predicted variances of one output so that they match its held-out errors.

A held-out error is taken to have the variance

    size(x)^2 (a signal + b noise),

where `signal` and `noise` are what a model of the errors predicts for that row. The factors a and b
are the most probable. The size follows the errors nearby, and is then scaled by the quantile of the
standardized errors, as in locally weighted conformal prediction ([1], section 5.2).

References
----------
.. [1] J. Lei, M. G'Sell, A. Rinaldo, R. J. Tibshirani and L. Wasserman, "Distribution-free
   predictive inference for regression", J. American Statistical Association 113, 1094-1111, 2018.
"""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.optimize import minimize
from scipy.spatial import KDTree

from cgrn._native.threads import for_ranges
from cgrn._native.types import Array, Indices
from cgrn.tuned import error_bars as tuned

_LEAST_VARIANCE = 1e-32  # rounding, for values of spread 1
_SPREAD_OF_SCORES = (np.pi / 2 - 1) ** 0.5  # of the size of a Gaussian error, over its mean
_LOG_RANGE = 70.0  # of a factor: from there to 1


def most_probable_factors(
    errors: Array, signal: Array, noise: Array, is_noise_known: bool
) -> tuple[float, float]:
    """Return a and b for Gaussian errors. b is at most 1, and log(a / b) has a Gaussian prior."""
    parts, squares = np.stack([signal, noise]), errors**2 + _LEAST_VARIANCE

    def objective(logs: Array) -> tuple[float, Array]:
        scaled = np.exp(logs)[:, None] * parts
        ratios = squares / (total := scaled.sum(axis=0) + _LEAST_VARIANCE)
        pull = (logs[0] - logs[1]) / tuned.SCALE_PRIOR**2
        value = np.sum(np.log(total) + ratios) + pull * (logs[0] - logs[1])
        slopes = scaled @ ((1 - ratios) / total) + np.array([2 * pull, -2 * pull])
        return value / len(errors), slopes / len(errors)

    common = np.log(np.mean(squares / (signal + noise + _LEAST_VARIANCE)))
    bounds = [(-_LOG_RANGE, _LOG_RANGE), (0 if is_noise_known else -_LOG_RANGE, 0)]
    start = np.clip(common, *np.transpose(bounds))
    a, b = np.exp(minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B").x)
    return float(a), float(b)


def tail_factor(scores: Array, n_groups: int) -> float:
    """Return the deviation of the Gaussian whose interval covers new standardized errors.

    A quantile suits any tails, but is unsteady among few errors, so Student's interval takes over.
    """
    level, weight = (1 + tuned.COVERAGE) / 2, len(scores) / (len(scores) + tuned.QUANTILE_ROWS)
    by_quantile = np.quantile(scores, tuned.COVERAGE, method="weibull")
    by_squares = np.sqrt(np.mean(scores**2)) * special.stdtrit(n_groups, level)
    return float(by_quantile**weight * by_squares ** (1 - weight) / special.ndtri(level))


class LocalSize(NamedTuple):
    """The mean of the nearest scores, whose mean over all is 1. Far from them it is 1."""

    tree: KDTree
    scores: Array
    n_neighbors: int
    reach: float  # the distance that nearly every neighbourhood among the data stays within

    def __call__(self, z: Array) -> Array:
        """Return the size at these points, (points,)."""
        sizes = np.empty(len(z))

        def average(start: int, stop: int) -> None:
            gaps, nearest = map(np.asarray, self.tree.query(z[start:stop], self.n_neighbors + 1))
            scores = self.scores.take(nearest, mode="clip")
            sizes[start:stop] = _shrunk_mean(gaps, scores, self.reach)

        for_ranges(average, len(z), 300 * self.n_neighbors)
        return sizes


def _shrunk_mean(gaps: Array, scores: Array, reach: float) -> Array:
    """Weights fall to 0 at the last neighbour, so that the mean is continuous."""
    weights = 1 - np.square(gaps / (gaps[:, -1:] + 1e-300))
    prior = 1 + np.square(gaps[:, 0] / reach)
    return np.asarray((prior + np.einsum("ik,ik->i", weights, scores)) / (prior + weights.sum(1)))


def find_local_size(z: Array, scores: Array, groups: Indices) -> tuple[LocalSize | None, Array]:
    """Return the size that best predicts other groups' scores, and its predictions of them.

    It is None if a constant does as well. Scores are absolute errors, and are judged by Laplace's
    likelihood, which a few large ones do not decide.
    """
    folds, ones = groups % tuned.SIZE_FOLDS, np.ones(len(z))
    most = min(len(z) - np.bincount(folds).max() - 1, tuned.NEIGHBOR_COUNTS[-1])
    if most < tuned.NEIGHBOR_COUNTS[0] or not scores.any():
        return None, ones
    scores, (gaps, near) = scores / scores.mean(), np.empty((2, len(z), most + 1))
    for fold in np.unique(folds):
        own = folds == fold
        gaps[own], nearest = KDTree(z[~own]).query(z[own], most + 1)
        near[own] = scores[~own][nearest]
    best, chosen = 0.0, None
    for count in (count for count in tuned.NEIGHBOR_COUNTS if count <= most):
        reach = float(np.quantile(gaps[:, count], tuned.COVERAGE)) or np.inf
        sizes = _shrunk_mean(gaps[:, : count + 1], near[:, : count + 1], reach)
        gains = np.bincount(groups, scores - np.log(sizes) - scores / sizes)
        if gains.sum() > max(best, tuned.LOCAL_MARGIN * gains.std() * np.sqrt(len(gains))):
            best, chosen = gains.sum(), (count, reach, sizes)
    if chosen is None:
        return None, ones
    return LocalSize(KDTree(z), scores, *chosen[:2]), chosen[2]


class Calibration:
    """The scales of one output, from its errors at the points z, in groups numbered from 0.

    `variances`, (3, rows), holds the signal's and the noise's parts of the function's variance, and
    what each reading adds to those. All are for values of spread 1.

    Where errors are larger in some places, nothing but replicates tells whether the noise is, or
    the model misses detail there. So only the noise of the quiet places counts as noise.

    Attributes
    ----------
    noise_factor : float
        On the variance of a reading.
    """

    def __init__(
        self,
        z: Array,
        groups: Indices,
        errors: Array,
        variances: Array,
        is_noise_known: bool,
        is_replicated: bool,
    ) -> None:
        signal, noise = variances[0], variances[1] + variances[2]

        def standardized(sizes: Array | float, is_known: bool) -> Array:
            a, b = self._factors = most_probable_factors(errors / sizes, signal, noise, is_known)
            return np.asarray(abs(errors) / np.sqrt(a * signal + b * noise + _LEAST_VARIANCE))

        scores = standardized(1, is_noise_known)
        self._size, sizes = find_local_size(z, scores, groups)
        self.noise_factor, self._reading = self._factors[1], 0.0
        if self._size:  # the factors were those of the places where errors are largest
            self._size, sizes = find_local_size(z, scores := standardized(sizes, False), groups)
        self._tail = tail_factor(scores / sizes, groups.max() + 1)
        self._quiet = 1.0
        if self._size and not is_replicated:
            # Sizes vary by chance too, as the mean of half as many scores would.
            spread = _SPREAD_OF_SCORES / np.sqrt(self._size.n_neighbors / 2)
            by_chance = 1 + special.ndtri(tuned.QUIET_SHARE) * spread
            self._quiet = min(float(np.quantile(sizes, tuned.QUIET_SHARE) / by_chance), 1)
            self._reading = self._factors[1] * float(np.median(variances[2]))
            quiet_factor = self._factors[1] * (self._tail * self._quiet) ** 2
            self.noise_factor = min(self.noise_factor, quiet_factor)

    def __call__(self, z: Array, signal: Array, noise: Array) -> Array:
        """Return the variance of the function at the points z, (points,)."""
        variance = self._factors[0] * signal + self._factors[1] * noise
        if self._size:
            squares = self._size(z) ** 2
            variance = squares * variance + self._reading * np.maximum(squares - self._quiet**2, 0)
        return np.asarray(self._tail**2 * variance)
