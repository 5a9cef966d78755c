"""`Sites`: observations merged by point. Fitting them is exactly the weighted fit of their rows.

Merging comes before any subsampling or splitting, and puts the sites in an order of their own. So
shuffling rows, or trading repeats for weights, changes nothing: not even an automatic choice.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import compose
from cgrn.data.clusters import find_groups
from cgrn.data.grouping import Grouping, group_rows, join_copies
from cgrn.data.observations import Observations
from cgrn.data.span import Fit, Span, find_box, find_span, settle_rounding
from cgrn.tuned.validation import FEW_REPLICATED_SITES


class PureError(NamedTuple):
    """The pure error of a lack-of-fit test: the scatter of replicates, each (sites, outputs).

    Rows that agree count as one reading, as does a row of weight 2: a copy is no evidence.
    `are_true_replicates` has the exception.
    """

    lengths: Array  # the root of the weighted sum of squares about the site's mean
    dof: Array  # the number of different values, less one


@dataclass(kw_only=True, eq=False)
class Sites(Observations):
    """Distinct points, each with the weighted mean and the total weight of its rows.

    Attributes
    ----------
    rows : Observations
        The rows as they were given, but for their points, which are not kept.
    grouping : Grouping
    span : Span
    share : float
        The part of a time budget that a fit may take, if these have a rival: see `fit_on_sites`.
    """

    rows: Observations
    grouping: Grouping
    span: Span
    share: float = 1.0

    @cached_property
    def clusters(self) -> Indices | None:
        """The groups to hold out: those that were given, or else those that the points show."""
        return find_groups(self.points) if self.groups is None else self.groups

    def grouped(self) -> Observations:
        """Return the sites as rows that are numbered from 0, with `clusters` as their groups."""
        rows = self.take(slice(None))
        rows.numbers, rows.groups = np.arange(len(self)), self.clusters
        return rows

    @cached_property
    def pure_error(self) -> PureError | None:
        """The scatter within sites, or None if each has one row."""
        if self.grouping.starts is None:
            return None
        site, ranges = self.grouping.site_of_row(), _ranges(self.rows.values)
        offsets = (self.rows.values - self.values[site]) / ranges
        squares = self.grouping.total(self.rows.weighted(offsets) ** 2)
        dof, shared = np.zeros_like(squares), np.flatnonzero(np.bincount(site)[site] > 1)
        for column, values, counts in zip(offsets.T, self.rows.values.T, dof.T, strict=True):
            rows = shared[np.lexsort((column[shared], site[shared]))]
            is_new = (np.diff(site[rows]) == 0) & (np.diff(column[rows]) > tuned.AGREEMENT)
            counts[:] = np.bincount(site[rows[1:]][is_new], minlength=len(self))
            if are_true_replicates(values, int(counts.sum()) + len(self), len(self)):
                counts[:] = np.maximum(counts, self.dense_weights - 1)
        return PureError(np.where(dof > 0, np.sqrt(squares) * ranges, 0), dof)

    @property
    def is_replicated(self) -> bool:
        """Whether the sites have several different readings each, on average."""
        return bool(self.pure_error and self.pure_error.dof.mean(axis=0).max() >= 1)

    @cached_property
    def has_only_flags(self) -> bool:
        """Whether no input has values in between, so that new rows come at known levels."""
        return bool(((self.points == 0) | (self.points == 1)).all())

    @property
    def is_closed(self) -> bool:
        """Whether a new row is one more reading at a known site. Then rows are held out singly."""
        return self.groups is None and self.is_replicated and self.has_only_flags

    @property
    def knows_its_sites(self) -> bool:
        """Whether a model must follow the sites' means, as holding out so few could not show.

        That is so of a few replicated sites, and of a single category's levels.
        """
        is_one_category = self.has_only_flags and (self.points.sum(axis=1) == 1).all()
        return bool(is_one_category or (len(self) <= FEW_REPLICATED_SITES and self.is_replicated))

    def unmerged(self) -> "Sites":
        """Return each row as a site of its own, in no group."""
        site = self.grouping.site_of_row()
        order = np.lexsort((self.rows.values[:, 0], site))
        rows, grouping = self.rows.take(order), Grouping(order, None)
        fields = self.points[site[order]], rows.values, rows.weights
        single = Sites(*fields, rows=self.rows, grouping=grouping, span=self.span)
        single.clusters = None
        return single

    def row_fractions(self) -> tuple[Indices, Array]:
        """Return each row's site, (rows,), and its fraction of that site's weight, (rows, 1)."""
        site = self.grouping.site_of_row()
        return site, (self.rows.dense_weights / self.dense_weights[site])[:, None]

    def conflicting_rows(self, is_exact: Any) -> Indices:
        """Return the rows that disagree at a site, in the entries of y where `is_exact`."""
        site, values = self.grouping.site_of_row(), self.rows.values
        is_exact = np.broadcast_to(is_exact, values.shape)
        differs = is_exact & (abs(values - self.values[site]) > tuned.AGREEMENT * _ranges(values))
        return np.flatnonzero(np.isin(site, site[differs.any(axis=1)]) & is_exact.any(axis=1))


def merge_sites(
    rows: Observations,
    same_units: bool,
    metric: Array | None = None,
    extent: float = np.inf,
    is_noisy: bool = False,
    to_rounding: bool = False,
) -> Sites:
    """Return the sites of these rows.

    Parameters
    ----------
    same_units
        The axes share one scale in deciding what is close and what is constant.
    metric
        A map that the model sees the inputs through: rows that it maps together are one site, and
        polynomials are in its coordinates.
    extent
        With `same_units`, rows merge within `MERGE_RADIUS` of half this length, at most.
    is_noisy
        The noise is to be estimated, so near copies of a row are one site too.
    to_rounding
        As in `find_box`.
    """
    if metric is None:
        seen, box = rows.points, find_box(rows.points, same_units, to_rounding)
    else:
        outer = find_span(rows.points, find_box(rows.points))
        seen = project(rows.points, outer.box.middle, metric)
        box = find_box(seen, True)
    scales = box.scales
    if same_units:  # on lists, since small fits would feel NumPy's calls
        common = max(min(filter(None, scales.tolist()), default=0.0), 2 / extent)
        scales = np.array([common * bool(scale) for scale in scales.tolist()])
    grouping = group_rows(seen, box.middle, scales)
    values, weights = _means(grouping, rows)
    if is_noisy:
        tolerance = tuned.AGREEMENT * _ranges(values)
        if (joined := join_copies(grouping.first(seen), values, tolerance, scales)) is not None:
            grouping = group_rows(joined[grouping.site_of_row()], box.middle, scales)
            values, weights = _means(grouping, rows)
    points = grouping.first(rows.points)
    span = find_span(points if metric is None else grouping.first(seen), box)
    if metric is not None:
        span = Span(*outer[:2], points.mean(axis=0), compose(span.W, metric), None, metric)
    given = Observations(np.empty((len(rows), 0)), rows.values, rows.weights, rows.numbers)
    groups = None if rows.groups is None else _shared_groups(grouping, rows.groups)
    return Sites(
        points, values, weights, None, groups, rows.source, rows=given, grouping=grouping, span=span
    )


def fit_on_sites(
    rows: Observations, fit: Callable[[Sites], Fit], error: Callable[[Fit], Array], **how: Any
) -> Fit:
    """Merge the rows as `merge_sites` does, and fit them as `settle_rounding` does."""
    sites = merge_sites(rows, **how, to_rounding=True)
    finer = None

    # Where only a direction as thin as rounding tells different values apart, it was meant.
    if not how.get("is_noisy") and sites.span.directions is not None and sites.pure_error:
        finer = merge_sites(rows, **how)
        if len(finer.conflicting_rows(True)) < len(sites.conflicting_rows(True)):
            return fit(finer)

    def attempt(to_rounding: bool, share: float) -> Fit:
        own = sites if to_rounding else finer or merge_sites(rows, **how)
        own.share = share
        return fit(own)

    return settle_rounding(rows.points, sites.span, attempt, error)


def _means(grouping: Grouping, rows: Observations) -> tuple[Array, Array | None]:
    """Return each site's weighted mean, and its total weight."""
    means = grouping.first(rows.values)
    if grouping.starts is None:
        return means, None if rows.weights is None else grouping.first(rows.weights)
    weights, site = rows.dense_weights, grouping.site_of_row()
    totals = grouping.total(weights)
    # As a correction to the first value, so that rows which agree give exactly their value.
    means += grouping.total((weights / totals[site])[:, None] * (rows.values - means[site]))
    return means, totals


def _shared_groups(grouping: Grouping, groups: Indices) -> Indices:
    """Return a group for each site. Where groups cross, joining them would leave only one."""
    labels = groups[grouping.order]
    if grouping.starts is not None:
        labels = np.minimum.reduceat(labels, grouping.starts)
    return np.unique(labels, return_inverse=True)[1]


def _ranges(values: Array) -> Array:
    return np.where((ranges := np.ptp(values, axis=0)) > 0, ranges, 1)


def are_true_replicates(values: Array, n_distinct_rows: int, n_sites: int) -> bool:
    """Whether identical rows are independent replicates, as with ratings or counts, or copies.

    That is so when sites hold several values, and the values have few levels: then they must often
    coincide. Weights are then numbers of readings.
    """
    has_several = n_distinct_rows >= tuned.TALLY_VALUES * n_sites
    return has_several and tuned.TALLY_ROWS * len(np.unique(values)) <= n_distinct_rows
