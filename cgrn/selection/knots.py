"""Choosing each component's knots or centres: few at first, and more where the residuals ask."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.scans import bounding_box
from cgrn._native.threads import for_each
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY
from cgrn.bases.additive import (
    SPLINE_DEGREES,
    Component,
    kernel_component,
    levels_component,
    spline_component,
)
from cgrn.data.observations import Observations
from cgrn.data.sites import are_true_replicates
from cgrn.data.span import Box, find_box, find_span, settle_rounding
from cgrn.memory import require_memory
from cgrn.model.network import Network
from cgrn.model.parts import Domain
from cgrn.selection.additive import AdditiveFit
from cgrn.selection.detail import Detail, fit_detail, has_detail
from cgrn.tuned import columns as limits


@dataclass(frozen=True)
class AdditiveOptions:
    """The checked options of `AdditiveNetwork`. None stands for "choose"."""

    kernel: str
    n_centers: int | None = None
    smoothing: Array | None = None  # (inputs, outputs)
    epsilon: float | None = None
    centers: list[Array] | None = None
    normalize: bool = True
    has_constant: bool = True
    is_pseudo_inverse: bool = False
    cycles: dict[int, tuple[float, float]] = field(
        default_factory=dict
    )  # by column: a period's ends
    categories: dict[int, int] = field(default_factory=dict)  # by column of codes: the levels


class _Input:
    """An input that varies, with enough of its distinct values to place any knots by."""

    def __init__(self, x: Array, box: Box, options: AdditiveOptions, column: int) -> None:
        self._axis = column, box.middle[column], box.scales[column] if options.normalize else 1.0
        self._options, levels = options, np.unique(x[:, column])
        if column in options.cycles:
            levels = np.union1d(levels, options.cycles[column])
        self._levels = self._mapped(levels)
        self._ranks = np.linspace(0, 1, len(self._levels))
        kept = self._spread(max(tuned.KEPT_LEVELS, options.n_centers or 0), 0.5)
        self._levels, self._ranks = self._levels[kept], self._ranks[kept]

    def _mapped(self, values: Array) -> Array:
        return np.asarray(self._axis[2] * (values - self._axis[1]))

    def _spread(self, count: int, by_rank: float) -> Indices:
        """Return up to `count` levels, even in by_rank * quantile + (1 - by_rank) * position."""
        if len(levels := self._levels) <= count:
            return np.arange(len(levels))
        places = by_rank * self._ranks + (1 - by_rank) * (levels - levels[0]) / np.ptp(levels)
        return np.unique(np.searchsorted(places[:-1], np.linspace(0, 1, count)))

    def component(self, count: int, by_rank: float) -> Component:
        """Return a component of about this size."""
        options, ends, given = self._options, self._levels[[0, -1]], None
        if (column := self._axis[0]) in options.categories:
            return levels_component(column, options.categories[column])
        is_cyclic = column in options.cycles
        if options.centers is not None:
            given = self._mapped(np.unique(options.centers[column]))
        if options.kernel not in SPLINE_DEGREES and not is_cyclic:
            # Evenly spaced kernels would swing between the few rows of a long tail.
            low, high = np.interp([tuned.TAIL, 1 - tuned.TAIL], self._ranks, self._levels)
            first, last = ends.clip(2 * low - high, 2 * high - low)
            even = self._levels if len(self._levels) <= count else np.linspace(first, last, count)
            centers = even if given is None else given
            return kernel_component(options.kernel, self._axis, centers, options.epsilon)
        knots = self._levels[self._spread(count, by_rank)]
        knots = knots if given is None else np.union1d(given, ends)
        apart = knots[:-1][np.diff(knots) > tuned.CLOSEST_KNOTS * np.ptp(knots)]
        knots = np.r_[knots[0], apart[1:], knots[-1]]
        if is_cyclic and len(knots) < 4:
            knots = np.linspace(ends[0], ends[1], 4)
        name = options.kernel if options.kernel in SPLINE_DEGREES else "cubic"
        return spline_component(name, self._axis, knots, is_cyclic)

    def may_have_detail(self, count: int) -> bool:
        """Whether it has more values than a component of this size could follow."""
        options, column = self._options, self._axis[0]
        is_line = column not in options.cycles and column not in options.categories
        return is_line and options.kernel == "cubic" and len(self._levels) > count

    def wants_more(self, count: int, residuals: Observations, n_readings: float) -> bool:
        """Whether a chi-square test finds a pattern in bins finer than a basis of this size.

        The statistic is n_readings * (the sum of squares that bin means explain) / (the total). It
        must exceed dof + `PATTERN_DEVIATIONS` sqrt(2 dof), for dof bins that hold a row.
        """
        is_category = self._axis[0] in self._options.categories
        if is_category or len(self._levels) <= count or count >= tuned.MOST_KNOTS:
            return False
        edges = self._levels[self._spread(tuned.BINS_PER_KNOT * count, tuned.LATER_BY_RANK)]
        bins = np.searchsorted(edges[1:-1], self._mapped(residuals.points[:, self._axis[0]]))
        weights = residuals.dense_weights
        dof = np.count_nonzero(is_held := (totals := np.bincount(bins, weights)) > 0)
        limit = (dof + tuned.PATTERN_DEVIATIONS * np.sqrt(2 * dof)) / n_readings
        sums = np.array([np.bincount(bins, weights * r)[is_held] for r in residuals.values.T])
        explained, squares = sums**2 @ (1 / totals[is_held]), weights @ residuals.values**2
        return bool(np.any(explained > limit * squares + 1e-12 * totals.sum()))


def _keys(table: Array, random: np.random.Generator) -> Array:
    """Return numbers that are equal for equal rows, and otherwise as good as random."""
    _, _, middle, scales = bounding_box(table, False)
    return project(table, middle, scales * random.uniform(1, 2, (1, len(scales))))[:, 0]


def _count(keys: Array) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


def _rows_and_pilot(rows: Observations) -> list[tuple[Observations, float]]:
    """Return the rows and a subsample to choose sizes on, each with its number of readings.

    That counts the distinct rows, unless `are_true_replicates`. Rows are told apart without copying
    them, but a small table comes back merged and in an order of its own: it may leave the equations
    barely determined, and then even the order of their sums would show.
    """
    random = np.random.default_rng(0)
    site_keys, value_keys = _keys(rows.points, random), _keys(rows.values, random)
    n, total = _count(keys := site_keys + value_keys), rows.dense_weights.sum()
    each = total / n if total > n and are_true_replicates(value_keys, n, _count(site_keys)) else 1
    if n <= tuned.MERGED_ROWS:
        table = np.hstack([rows.points, rows.values])
        _, first, copies = np.unique(table, return_index=True, return_inverse=True, axis=0)
        weights: Any = np.bincount(copies.ravel(), rows.dense_weights)
        rows, keys = replace(rows.take(first), weights=weights, source=rows.source), keys[first]
    n_all = rows.n_distinct if rows.source else n
    # frac(9973 key) is a uniform hash, so the pilot does not depend on the order of the rows.
    count, keys = max(tuned.LEAST_PILOT_ROWS, n_all // tuned.ROWS_OVER_PILOT), 9973 * keys
    if count < n and len(kept := np.flatnonzero(keys - np.floor(keys) < count / n)) >= count / 4:
        return [(rows, each * n_all), (rows.take(kept), each * _count(keys[kept]))]
    return [(rows, each * n_all), (replace(rows, source=None) if rows.source else rows, each * n)]


def fit_additive(rows: Observations, options: AdditiveOptions, box: Box) -> AdditiveFit:
    """Return the fit. Automatic sizes are found on a subsample, so all the rows are read once."""
    (rows, n_readings), (pilot, n_pilot) = _rows_and_pilot(rows)
    columns, (fewest, most) = np.flatnonzero(box.scales).tolist(), tuned.FIRST_KNOTS
    read = partial(_Input, rows.points, box, options)
    inputs = for_each(read, columns) if pilot is not rows else list(map(read, columns))
    count = options.n_centers or max(min(tuned.KNOTS_IN_ALL // len(box.scales), most), fewest)
    is_automatic = not (options.n_centers or options.centers or options.is_pseudo_inverse)
    # In a wide table every input starts as a shrunk slope, and bends only on evidence.
    is_wide = len(inputs) > limits.WIDE_INPUTS and (
        len(inputs) * fewest > tuned.KNOTS_IN_ALL
        or len(inputs) * limits.ROWS_PER_FREE_SLOPE > n_readings
    )
    if is_wide := is_wide and is_automatic and options.smoothing is None:
        count = 2
    size = len(inputs) * min(count, len(rows)) + sum(options.categories.values())
    require_memory(64 * size**2, "This additive fit", "use fewer centres")
    by_rank = tuned.LATER_BY_RANK if options.n_centers else tuned.FIRST_BY_RANK
    components = [one.component(count, by_rank) for one in inputs]
    components = [one._replace(is_shrunk=True) for one in components] if is_wide else components

    def solve(rows: Observations, n_readings: float, smoothing: Array | None) -> AdditiveFit:
        fit = AdditiveFit.of_mean(rows, np.array(box[:3]))
        fit.components, fit.has_constant = list(components), options.has_constant or not inputs
        if options.is_pseudo_inverse and inputs and smoothing is not None:
            fit.solve_by_svd(rows, smoothing[0])
        else:
            fit.solve(rows, n_readings, smoothing)
        return fit

    if not is_automatic:
        return solve(rows, n_readings, options.smoothing)
    counts, y_scales = np.full(len(inputs), count), np.maximum(np.ptp(pilot.values, 0), TINY)
    room = min(tuned.KNOTS_IN_ALL, n_pilot / tuned.ROWS_PER_KNOT) + is_wide * counts.sum()
    while True:
        errors = _less(fit := solve(pilot, n_pilot, None), pilot)
        errors = replace(errors, values=errors.values / y_scales)
        errors = errors.clip_weights((0, tuned.HEAVIEST_IN_ADDITIVE))
        more = [j for j, one in enumerate(inputs) if one.wants_more(counts[j], errors, n_pilot)]
        if not more or counts.sum() + counts[more].sum() > room:
            break
        counts[more] = np.maximum(2 * counts[more], fewest)
        for j in more:
            components[j] = inputs[j].component(counts[j], tuned.LATER_BY_RANK)
    if pilot is not rows or options.smoothing is not None:
        fit = solve(rows, n_readings, options.smoothing)
    if options.smoothing is not None or errors.mean_square(errors.values) < limits.NO_DETAIL**2:
        return fit
    fine = [
        j for j, one, size in zip(columns, inputs, counts, strict=True) if one.may_have_detail(size)
    ]
    fine = [j for j in fine if has_detail(errors, j)]
    if fine and pilot is not rows:  # a chance pattern of the pilot is not worth a search
        errors = _less(fit, replace(rows, source=None))
        errors = replace(errors, values=errors.values / y_scales)
        fine = [j for j in fine if has_detail(errors, j)]
    return _with_details(fit, rows, fine, n_readings, solve) if fine else fit


def _less(fit: AdditiveFit, rows: Observations) -> Observations:
    """Return the rows, with the fit's residuals for values."""
    return rows.mapped(partial(_residuals, fit.network()))


def _residuals(network: Network, rows: Observations) -> Observations:
    return replace(rows, values=rows.values - network(rows.points))


def _with_details(
    fit: AdditiveFit, rows: Observations, columns: list[int], n_readings: float, solve: Any
) -> AdditiveFit:
    """Return the fit with the detail along these inputs, by backfitting."""
    details: dict[int, Detail] = {}
    for _ in range(limits.DETAIL_ROUNDS):
        for column in columns:
            fit.details = [one for one in details.values() if one.column != column]
            if found := fit_detail(_less(fit, rows), column, n_readings):
                details[column] = found
        if not (columns := list(details)):
            return fit
        alone = replace(
            fit, components=[], raw=[], means=fit.means[:0], details=[*details.values()]
        )
        alone.intercept = 0 * fit.intercept
        dof = sum(one.dof.max() for one in details.values())
        fit = solve(_less(alone, rows), max(n_readings - dof, fit.dof.sum(axis=0).max() + 2), None)
    zeros = rows.mapped(lambda chunk: replace(chunk, values=0 * chunk.values))
    fit.details = list(details.values())
    for one in fit.details:
        fit.dof[one.column] += one.dof
        mean = AdditiveFit.of_mean(_less(replace(alone, details=[one]), zeros), fit.box).intercept
        fit.means[[c.column for c in fit.components].index(one.column)] -= mean
        fit.intercept = fit.intercept - mean
    return fit


def refit_additive(fit: AdditiveFit, rows: Observations) -> AdditiveFit:
    """Return the fit to other rows, with the same components and their smoothing."""

    def solve(rows: Observations, n_readings: float, _: None = None) -> AdditiveFit:
        other = AdditiveFit.of_mean(rows, fit.box)
        other.components, other.has_constant = fit.components, fit.has_constant
        if fit.equations is None and fit.components:
            other.solve_by_svd(rows, fit.smoothing[0])
        else:
            other.solve(
                rows, n_readings, fit.smoothing * rows.dense_weights.sum() / fit.total_weight
            )
        return other

    other, fine = solve(rows, len(rows)), [detail.column for detail in fit.details]
    return _with_details(other, rows, fine, len(rows), solve) if fine else other


def fit_in_span(rows: Observations, options: AdditiveOptions) -> tuple[AdditiveFit, Domain]:
    """Return the fit, without inputs that are only rounding, and the rows' domain."""
    x, box = rows.points, find_box(rows.points, to_rounding=True)
    span = find_span(x[:: len(x) // 5000 + 1].copy(), box)  # if some fill their space, so do all
    span = span if span.directions is None else find_span(x, box)

    def fit(to_rounding: bool, _: float) -> tuple[AdditiveFit, Domain]:
        own = span if to_rounding else find_span(x, find_box(x))
        return fit_additive(rows, options, own.box), own.domain

    return settle_rounding(x, span, fit, lambda done: done[0].noise)
