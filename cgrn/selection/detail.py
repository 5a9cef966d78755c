"""Structure along one input that is too fine for a dense basis, such as a daily cycle over years.

It is a cubic spline on even knots whose coefficients c have the prior of a Matern process,
exp(-smoothing |(decay^2 + T) c|^2 / 2) for T the second difference [1]. Its equations are banded,
so it may have a knot at every reading. The spacing and the smoothing maximise the likelihood.

References
----------
.. [1] F. Lindgren, H. Rue and J. Lindstrom, "An explicit link between Gaussian fields and Gaussian
   Markov random fields", Journal of the Royal Statistical Society B 73(4), 423-498, 2011.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.algebra.arrays import column_dots, spreads
from cgrn.data.observations import Observations, add_each
from cgrn.model.parts import SplineTerm
from cgrn.tuned import columns as limits

# The four B-splines of a piece, by powers of its own coordinate from 0 to 1.
_POWERS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_STEP = 0.01  # of a finite difference in the log smoothing


class Detail(NamedTuple):
    """A spline in z = (x[column] - start) / spacing, with knots at the whole numbers."""

    column: int
    start: float
    spacing: float
    c: Array  # (B-splines, outputs); the first is centred at z = -1
    variances: Array  # likewise: the posterior's at each centre, over that of the noise
    dof: Array  # (outputs,)

    def term(self, origin: Array, row: Array) -> SplineTerm:
        """Return it for an input row @ (x - origin). Three knots beyond the data, it is 0."""
        shifted = origin + self.start * row / (row @ row)
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(self.c, [(4, 4), (0, 0)]), 4, 0)
        pieces = (windows @ _POWERS.T).transpose(0, 2, 1).reshape(-1, len(self.dof))
        knots = np.arange(-3.0, len(self.c) + 1)[:, None]
        return SplineTerm("spline", shifted, row[None] / self.spacing, knots, pieces)

    def variance(self, x: Array) -> Array:
        """Return `variances` at values of its input, (rows, outputs)."""
        z, centers = (x - self.start) / self.spacing, np.arange(-1, len(self.c) - 1)
        return np.column_stack([np.interp(z, centers, one) for one in self.variances.T])


def has_detail(residuals: Observations, column: int) -> bool:
    """Whether residuals that are neighbours along an input are alike, by von Neumann's ratio.

    Along survey lines they are alike whatever the input. So only neighbours from different tracks
    count, unless the rows form one track, along which this input runs.
    """
    order = residuals.points[:, column].argsort()
    gaps = np.diff(residuals.points[order, column])
    first, second = order[:-1][gaps > 0], order[1:][gaps > 0]

    def are_alike(pairs: Any) -> bool:
        products = residuals.values[first[pairs]] * residuals.values[second[pairs]]
        limit = limits.SERIAL_DEVIATIONS * np.sqrt(column_dots(products, products))
        return bool(np.any(products.sum(axis=0) > limit))

    if len(first) < limits.LEAST_DETAIL_KNOTS or not are_alike(slice(None)):
        return False
    others = np.delete(residuals.points, column, axis=1)
    if not (is_varying := (deviations := spreads(others)) > 0).any():
        return True
    steps = (others[first] - others[second])[:, is_varying] / deviations[is_varying]
    is_crossing = np.square(steps).mean(axis=1) > 2 * limits.OTHER_TRACK**2
    if is_crossing.mean() >= limits.LEAST_CROSSINGS:
        return are_alike(is_crossing)
    return bool(np.minimum(gaps, 4 * np.median(gaps)).sum() > limits.LEAST_COVERAGE * gaps.sum())


def fit_detail(residuals: Observations, column: int, n_readings: float) -> Detail | None:
    """Return the likeliest spline for the residuals, or None unless it clearly beats noise."""
    levels = np.unique(residuals.points[:, column])
    extent = levels[-1] - levels[0]
    count = min(extent / np.median(np.diff(levels)), 2 * len(levels), limits.MOST_DETAIL_KNOTS)
    best: Any = None
    while (pieces := round(count)) >= limits.LEAST_DETAIL_KNOTS:
        equations = _Equations(residuals, column, levels[0], extent / pieces, pieces, n_readings)
        found = [equations.best(k) for k in range(residuals.values.shape[1])]
        score = sum(min(score, 0) for score, _ in found)
        if best and score > best[0] + limits.DETAIL_GAIN:
            break
        if not best or score < best[0] + tuned.CLEARLY_BETTER:
            best = score, equations, found
        count /= np.sqrt(2)
    if not best or min(best[2])[0] > -limits.DETAIL_GAIN:
        return None
    return best[1].solve([None if score > -limits.DETAIL_GAIN else s for score, s in best[2]])  # type: ignore[no-any-return]


def _sums(column: int, start: float, spacing: float, pieces: int, rows: Observations) -> Any:
    """Return B'B as LAPACK's lower band, B'y and y'y, for B the weighted B-splines."""
    z = (rows.points[:, column] - start) / spacing
    piece, y = z.astype(np.intp).clip(0, pieces - 1), rows.weighted(rows.values)
    B = rows.weighted(np.vander(z - piece, 4, increasing=True) @ _POWERS).T
    gram, moments = np.zeros((4, pieces + 3)), np.zeros((y.shape[1], pieces + 3))
    for a in range(4):
        for b in range(a, 4):
            gram[b - a, a : a + pieces] += np.bincount(piece, B[a] * B[b], pieces)
        moments[:, a : a + pieces] += [np.bincount(piece, B[a] * one, pieces) for one in y.T]
    return gram, moments, np.square(y).sum(axis=0)


class _Equations:
    """(B'B + smoothing Q) c = B'y, for Q = (decay^2 + T)^2."""

    def __init__(
        self, rows: Observations, column: int, start: float, spacing: float, pieces: int, n: float
    ) -> None:
        self._axis, self._n, size = (column, start, spacing), n, pieces + 3
        sums = partial(_sums, column, start, spacing, pieces)
        chunks = rows.chunks(tuned.HEAVIEST_IN_ADDITIVE)
        self._gram, self._moments, self._squares = chunks.reduce(sums, add_each)
        middle, unit = 2 + limits.DETAIL_DECAY**2, self._gram[0].mean()
        self._penalty = np.outer([middle**2 + 2, -2 * middle, 1, 0], np.full(size, unit))
        self._penalty[0, [0, -1]] -= unit
        eigenvalues = middle - 2 * np.cos(np.pi * np.arange(1, size + 1) / (size + 1))
        self._penalty_logs = np.log(unit * eigenvalues**2).sum()

    def _factor(self, log_smoothing: float) -> tuple[Array, bool]:
        band = self._gram + np.exp(log_smoothing) * self._penalty
        return linalg.cholesky_banded(band, lower=True, check_finite=False), True

    def best(self, output: int) -> tuple[float, float]:
        """Return the least -2 log likelihood, less that of noise, and its log smoothing."""
        moments, squares = self._moments[output], max(self._squares[output], 1e-300)

        def score(log_smoothing: float) -> float:
            factor = self._factor(log_smoothing)
            left = 1 - moments @ linalg.cho_solve_banded(factor, moments) / squares
            logs = 2 * np.log(factor[0][0]).sum() - len(moments) * log_smoothing
            return float(self._n * np.log(max(left, 1e-12)) + logs - self._penalty_logs)

        found = optimize.minimize_scalar(
            score, bounds=limits.DETAIL_LOG_SMOOTHING, method="bounded", options={"xatol": 0.3}
        )
        return float(found.fun), float(found.x)

    def solve(self, log_smoothings: list[float | None]) -> Detail:
        """Return the spline. An output with no smoothing has no detail."""
        (c, variances), dof = np.zeros((2, *self._moments.T.shape)), np.zeros(len(self._moments))
        places, period = np.arange(len(c)), limits.VARIANCE_COMB
        # The B-splines at every so many knots, summed: one solve gives the variance at them all.
        tooth = np.roll(np.pad(_POWERS[0], (0, period - 4)), -1)
        combs = tooth[(places[:, None] - range(period)) % period]
        for k, log_smoothing in enumerate(log_smoothings):
            if log_smoothing is None:
                continue
            factor = self._factor(log_smoothing)
            c[:, k] = linalg.cho_solve_banded(factor, self._moments[k])
            solved = np.pad(linalg.cho_solve_banded(factor, combs), [(1, 2), (0, 0)])
            variances[:, k] = _POWERS[0] @ solved[places + np.c_[0:4], places % period]
            # The penalty takes d log det / d log smoothing of the degrees of freedom.
            later = self._factor(log_smoothing + _STEP)
            dof[k] = len(c) - 2 * np.log(later[0][0] / factor[0][0]).sum() / _STEP
        return Detail(*self._axis, c, variances, dof)
