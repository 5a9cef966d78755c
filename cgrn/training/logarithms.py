"""Which skewed columns are better fitted as logarithms, by a small pilot fit with and without."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY, spreads
from cgrn.algebra.threads import serial_blas
from cgrn.data.observations import Observations
from cgrn.data.sampling import some_rows
from cgrn.data.sites import merge_sites
from cgrn.model.kernels import get_kernel
from cgrn.selection import leave_one_out as loo
from cgrn.training.hyperbf.blocks import leave_out
from cgrn.training.hyperbf.candidates import SiteCenters
from cgrn.training.hyperbf.tuning import score_metric
from cgrn.tuned import columns as limits


def skewed_columns(table: Array, columns: list[int]) -> dict[int, float]:
    """Return the columns whose values crowd at the low end, each with a shift for log(x + shift).

    The shift is 0 if the plain logarithm is about even. If not, it puts the median midway between
    the ends, which is exact for geometric levels that were moved, as by centring.
    """
    some = np.sort(table[:: len(table) // limits.SCREENED_ROWS + 1, columns], axis=0)
    low, middle, high = some[[0, len(some) // 2, -1]]
    shifts = {}
    for column in np.compress(middle - low < limits.SCREENED_MEDIAN * (high - low), columns):
        levels = np.unique(table[:, column])
        if len(levels) < limits.LEAST_LOG_LEVELS:
            continue
        low, middle, high = np.quantile(levels, [tuned.TAIL, 0.5, 1 - tuned.TAIL])
        if middle - low < limits.SKEWED_MEDIAN * (high - low):
            least, above, reach = levels[0], middle - levels[0], levels[-1] - levels[0]
            offset = above * (above / (reach - 2 * above)) if reach > 2 * above else reach
            is_plain = offset / limits.PLAIN_LOG[0] < least < offset * limits.PLAIN_LOG[1]
            shift = 0.0 if is_plain else float(offset - least)
            if least + shift > limits.LEAST_LOG * max(abs(shift), TINY / limits.LEAST_LOG**2):
                shifts[int(column)] = shift
    return shifts


class _Pilot(NamedTuple):
    """A Matern kernel at some sites, and its score: the lower the better."""

    score: float
    model: SiteCenters
    logged: frozenset[int]  # of the inputs


class _Trials:
    """Pilot fits to one table of values, under any choice of logarithms of the inputs."""

    def __init__(self, sites: Observations, shifts: dict[int, float], by_axis: bool) -> None:
        self._sites, self._shifts, self._by_axis = sites, shifts, by_axis
        self._scales = np.maximum(spreads(sites.values), TINY)
        self._values = (sites.values - sites.values.mean(axis=0)) / self._scales

    def _rows(self, logged: frozenset[int]) -> Observations:
        x = self._sites.points.copy()
        for column in logged:
            x[:, column] = np.log(x[:, column] + self._shifts[column])
        deviations = spreads(x)
        x = (x - x.mean(axis=0)) / np.where(deviations > 0, deviations, np.inf)
        return Observations(x, self._values)

    def tune(self, logged: frozenset[int], start: SiteCenters | None, steps: int) -> _Pilot:
        """Return the pilot after so many steps of tuning its scales and its smoothing."""
        n, d = (rows := self._rows(logged)).points.shape
        W = np.eye(d) * tuned.FIRST_RADIUS / np.sqrt(d)
        has_trend = n > tuned.ROOM_FOR_TREND[0] * d  # or a line would seem to want logarithms
        model = start or SiteCenters(get_kernel("matern52"), "diagonal", W, has_trend=has_trend)
        size = d if self._by_axis else 1

        def score(smoothing: float, p: Array) -> tuple[float, float, Array, _Pilot]:
            trial = model._replace(W=np.exp(p)[:, None] * model.W, smoothing=smoothing)
            value, by_smoothing, by_W, _ = score_metric(trial, limits.LIKELIHOOD_WEIGHT, rows)
            by_p = np.sum(by_W * trial.W, axis=1).reshape(size, -1).sum(axis=1)
            return value / n, by_smoothing / n, by_p / n, _Pilot(value, trial, logged)

        prior, stops = tuned.METRIC_PRIORS["diagonal"] / n, (*limits.PILOT_LIMITS, steps)
        found = loo.minimize_score(score, model.smoothing, size, prior, stops)
        return found or _Pilot(np.inf, model, logged)

    def choose(self) -> _Pilot:
        """Compare no logarithm with all of them, and then change one column at a time."""

        def priced(pilot: _Pilot) -> float:
            price = limits.CLEAR_LOG_GAIN + tuned.CLEARLY_BETTER * (len(pilot.logged) - 1)
            return pilot.score + price * bool(pilot.logged)

        ends = {frozenset(), frozenset(self._shifts)}
        best = min((self.tune(end, None, limits.PILOT_STEPS) for end in ends), key=priced)
        if 1 < len(self._shifts) <= limits.MOST_SINGLE_LOGS:
            for column in self._shifts:
                best = min(best, self.tune(best.logged ^ {column}, best.model, 1), key=priced)
        return best

    def errors(self, pilot: _Pilot) -> Array:
        """Return the leave-one-out predictions less the values, (sites, outputs)."""
        rows = self._rows(pilot.logged)
        return leave_out(pilot.model, rows, [np.arange(len(rows))]).errors * self._scales


def _pilot_sites(rows: Observations, by_axis: bool) -> Observations:
    """Return a few distinct points that depend on neither the rows' order nor their weights."""
    rows = some_rows(rows, limits.MERGED_FOR_PILOT)
    sites = merge_sites(replace(rows, gradients=None, groups=None), False)
    count = np.clip(
        len(sites) // limits.SITES_OVER_PILOT,
        limits.LEAST_PILOT_SITES,
        limits.MOST_PILOT_SITES[by_axis],
    )
    return sites.take(np.random.default_rng(0).permutation(len(sites))[:count])


def choose_logarithms(
    rows: Observations, inputs: list[int], outputs: list[int], by_axis: bool
) -> tuple[dict[int, float], list[int]]:
    """Return which of these inputs want a logarithm, with their shifts, and which outputs do.

    An output's must fit the noise better, by the likelihood with its Jacobian [1], and also predict
    no worse in the user's units. With `by_axis`, the pilot learns a scale for each input.

    References
    ----------
    .. [1] G. E. P. Box and D. R. Cox, "An analysis of transformations", Journal of the Royal
       Statistical Society B 26(2), 211-252, 1964.
    """
    shifts = skewed_columns(rows.points, inputs)
    outputs = [k for k in skewed_columns(rows.values, outputs) if rows.values[:, k].min() > TINY]
    if (
        not (shifts or outputs)
        or len(sites := _pilot_sites(rows, by_axis)) < limits.LEAST_LOG_LEVELS
    ):
        return {}, []
    trials = partial(_Trials, shifts=shifts, by_axis=by_axis)
    with serial_blas():
        best = (plain := trials(sites)).choose()
        if outputs:
            y, logs = sites.values[:, outputs], np.log(sites.values[:, outputs])
            other = (logged := trials(replace(sites, values=logs))).choose()
            errors, log_errors = plain.errors(best)[:, outputs], logged.errors(other)
            sizes, log_sizes = (np.hypot.reduce(one) + TINY for one in (errors, log_errors))
            gain = 2 * len(y) * (np.log(sizes) - np.log(log_sizes) - logs.mean(axis=0))
            ratios = np.exp(log_errors.clip(-50, 50))
            is_no_worse = np.hypot.reduce(y * (ratios * np.mean(1 / ratios, axis=0) - 1)) <= sizes
            outputs = np.compress(is_no_worse & (gain > limits.CLEAR_LOG_GAIN), outputs).tolist()
            best = other if outputs else best
    return {column: shifts[column] for column in sorted(best.logged)}, outputs
