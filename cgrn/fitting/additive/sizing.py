"""Choosing each component's knots or centres: few at first, and more where the residuals ask."""

from dataclasses import replace

import numpy as np

from cgrn._native.scans import bounding_box
from cgrn._native.threads import for_each
from cgrn._native.types import Array, Indices
from cgrn.fitting.additive.bases import (
    SPLINE_DEGREES,
    Axis,
    ComponentBasis,
    KernelBasis,
    SplineBasis,
)
from cgrn.fitting.additive.fit import AdditiveFit, Options
from cgrn.fitting.additive.rows import Rows, read_rows
from cgrn.fitting.data.population import Population
from cgrn.fitting.data.span import Box
from cgrn.fitting.memory import require_memory

_FIRST_COUNT, _MOST_COUNT, _MOST_IN_ALL = 20, 160, 2000
_LEAST_PILOT, _PILOT_SHARE = 12_000, 16
_KEPT_LEVELS = 2048
_DEVIATIONS = 4  # by which a chi-square must exceed its mean


class _Column:
    """An input that varies, with enough of its distinct values to place any knots by."""

    def __init__(self, x: Array, column: int, box: Box, options: Options) -> None:
        self.axis = Axis(
            column, box.middle[column], box.scales[column] if options.normalize else 1.0
        )
        self._options, levels = options, np.unique(x[:, column])
        self._levels, self._ranks = self._mapped(levels), np.linspace(0, 1, len(levels))
        kept = self._spread(max(_KEPT_LEVELS, options.n_centers or 0), 0.5)
        self._levels, self._ranks = self._levels[kept], self._ranks[kept]

    def _mapped(self, values: Array) -> Array:
        return self.axis.scale * (values - self.axis.origin)

    def _spread(self, count: int, by_rank: float) -> Indices:
        """Return up to `count` of the levels: this share by rank, and the rest by distance."""
        levels = self._levels
        if len(levels) <= count:
            return np.arange(len(levels))
        shares = by_rank * self._ranks + (1 - by_rank) * (levels - levels[0]) / (
            levels[-1] - levels[0]
        )
        return np.unique(np.searchsorted(shares[:-1], np.linspace(0, 1, count)))

    def basis(self, count: int, is_first: bool) -> ComponentBasis:
        """Return a basis of about this size.

        The first guess is that the function varies evenly. Quantiles alone leave a long tail to
        one piece, but even knots miss detail where the data crowds, so later guesses mix the two.
        """
        options, ends = self._options, self._levels[[0, -1]]
        given = (
            None
            if options.centers is None
            else self._mapped(np.unique(options.centers[self.axis.column]))
        )
        if options.kernel not in SPLINE_DEGREES:
            # Evenly spaced kernels would swing between the few rows of a long tail.
            low, high = np.interp([0.05, 0.95], self._ranks, self._levels)
            ends = ends.clip(2 * low - high, 2 * high - low)
            even = (
                self._levels if len(self._levels) <= count else np.linspace(ends[0], ends[1], count)
            )
            return KernelBasis(
                self.axis, even if given is None else given, options.kernel, options.epsilon
            )
        knots = (
            self._levels[self._spread(count, 0.1 if is_first else 0.4)]
            if given is None
            else np.union1d(given, ends)
        )
        apart = knots[:-1][np.diff(knots) > 1e-8 * (knots[-1] - knots[0])]
        knots = np.concatenate([knots[:1], apart[1:], knots[-1:]])
        return SplineBasis(self.axis, knots, SPLINE_DEGREES[options.kernel])

    def wants_more(self, count: int, rows: Rows, residuals: Array) -> bool:
        """Whether the residuals have a pattern in bins finer than a basis of this size."""
        if len(self._levels) <= count:
            return False
        edges = self._levels[self._spread(3 * count, 0.4)]
        bins = np.searchsorted(edges[1:-1], self._mapped(rows.x[:, self.axis.column]))
        weights = np.ones(len(bins)) if rows.weights is None else rows.weights
        totals = np.bincount(bins, weights)
        for column in residuals.T:
            explained = np.sum(
                np.bincount(bins, weights * column)[totals > 0] ** 2 / totals[totals > 0]
            )
            variance, freedom = weights @ column**2 / rows.n_readings, np.count_nonzero(totals)
            if (
                explained
                > (freedom + _DEVIATIONS * np.sqrt(2 * freedom)) * variance + 1e-12 * totals.sum()
            ):
                return True
        return False


def fit_additive(
    x: Array,
    y: Array,
    weights: Array | None,
    options: Options,
    drop_faint: bool = False,
    population: Population | None = None,
) -> AdditiveFit:
    """Return the fit. Automatic sizes are found on a subsample, so all rows are read once.

    If the rows were drawn from a `population`, they place the knots, and it is solved for.
    """
    rows, box = read_rows(x, y, weights), Box(*bounding_box(x, drop_faint))
    columns = for_each(
        lambda j: _Column(rows.x, j, box, options), np.flatnonzero(box.scales).tolist()
    )
    first = options.n_centers or max(min(_FIRST_COUNT, _MOST_IN_ALL // x.shape[1]), 5)
    require_memory(
        64 * (len(columns) * min(first, len(x))) ** 2, "This additive fit", "Use fewer centres."
    )
    counts = [first] * len(columns)
    bases = [column.basis(first, not options.n_centers) for column in columns]

    n_distinct = (population or rows).n_distinct
    pilot, fit = rows.some(max(_LEAST_PILOT, n_distinct // _PILOT_SHARE)), None
    while not (options.n_centers or options.centers or options.is_pseudo_inverse):
        fit = AdditiveFit(pilot, box, bases, replace(options, smoothing=None))
        spreads = np.maximum(np.ptp(pilot.y, axis=0), np.finfo(float).tiny)
        residuals = (pilot.y - fit.bare_network()(pilot.x)) / spreads
        room = min(_MOST_IN_ALL, pilot.n_readings / 2) - sum(counts)
        wanting = [
            j
            for j, column in enumerate(columns)
            if counts[j] < _MOST_COUNT and column.wants_more(counts[j], pilot, residuals)
        ]
        if not wanting or sum(counts[j] for j in wanting) > room:
            break
        for j in wanting:
            counts[j] *= 2
            bases[j] = columns[j].basis(counts[j], is_first=False)
    if population is not None:
        rows = rows.drawn_from(population)
    if fit is not None and pilot is rows and options.smoothing is None:
        return fit
    return AdditiveFit(rows, box, bases, options)
