"""`Validation`: the one way in which rows are held out; and the predictions made for them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites, merge_sites
from cgrn.tuned import validation as tuned

Random = np.random.RandomState | np.random.Generator
Split = tuple[Observations, Observations]  # the rows held out, and those to train on
Refit = Callable[[Observations], Callable[[Array], Array]]  # from rows to a function fitted to them


class HeldOut(NamedTuple):
    """Rows, and what was predicted for each by a fit that saw neither it nor its group."""

    rows: Observations
    predictions: Array  # (rows, outputs)

    def error(self) -> Array:
        """Return the weighted root mean square error, (outputs,). NaN if there are no rows."""
        if not len(self.rows):
            return np.full(self.predictions.shape[1], np.nan)
        lengths = np.hypot.reduce(self.rows.weighted(abs(self.predictions - self.rows.values)))
        return np.asarray(lengths / np.sqrt(self.rows.dense_weights.sum()))


class Validation:
    """Rows in a random order that keeps each group together.

    A group that is an input's lowest or highest level is never held out, since the region that the
    data covers ends there. Rows with no `groups` are each their own. Errors are measured by
    `Observations.mean_square`.

    Attributes
    ----------
    rows : Observations
        A random `most` of the rows, or all, in that order.
    order : ndarray of shape (rows,)
        Where each was among the given rows.
    n_groups : int
    """

    def __init__(self, rows: Observations, random: Random, most: int | None = None) -> None:
        self.order = random.permutation(len(rows))[:most]
        self._ranks = self._shuffled = np.arange(len(self.order))
        self.n_groups = self._n_inner = len(self.order)
        if rows.groups is not None:
            labels, groups = np.unique(rows.groups[self.order], return_inverse=True)
            if len(labels) > 1:  # a single group leaves nothing to train on
                is_outer = _outer_levels(rows.points[self.order], groups)
                ranks = (
                    (random.permutation(len(labels)) + len(labels) * is_outer)
                    .argsort()
                    .argsort()[groups]
                )
                self.n_groups, self._n_inner = len(labels), int(np.count_nonzero(~is_outer))
                by_rank = np.argsort(ranks, kind="stable")
                self.order, self._ranks = self.order[by_rank], ranks[by_rank]
                self._shuffled = np.argsort(by_rank)
        self.rows = rows.take(self.order)

    def sample(self, count: int | None = None) -> Indices:
        """Return the places in `rows` of a random sample, from all the groups."""
        return self._shuffled[:count]

    def hold_out(self, n_rows: int) -> Split:
        """Return the first groups that have so many rows, and the others in a random order.

        Each side has at least one group. A single row serves as both.
        """
        wanted = self._ranks[min(max(n_rows, 1), len(self.rows)) - 1] + 1
        n_groups = min(wanted, self._n_inner, self.n_groups - 1)
        if not (cut := int(np.searchsorted(self._ranks, n_groups))):
            return self.rows, self.rows
        return self.rows.take(slice(cut)), self.rows.take(self._shuffled[self._shuffled >= cut])

    def folds(self, count: int) -> Iterator[Split]:
        """Yield the splits of cross-validation: this many, or one for each group if fewer."""
        ranks = self._ranks[self._shuffled]
        folds = np.where(ranks < self._n_inner, ranks % count, -1)
        for k in range(folds.max() + 1):
            held_out, training = self._shuffled[folds == k], self._shuffled[folds != k]
            yield self.rows.take(held_out), self.rows.take(training)


def _outer_levels(points: Array, groups: Indices) -> NDArray[np.bool_]:
    """Return whether each group lies wholly at an end of some input; False if all of them do."""
    is_outer = np.zeros(groups.max() + 1, bool)
    sizes = np.bincount(groups)
    for column in points.T:
        ends = column == column.min(), column == column.max()
        if not (ends[0] | ends[1]).all():  # a flag has no inside
            for is_at_end in ends:
                is_outer |= np.bincount(groups[is_at_end], minlength=len(sizes)) == sizes
    return np.asarray(is_outer & (sizes > 1) & ~is_outer.all())


def is_clear_gain(gains: Array, groups: Indices | None, n_errors: float) -> bool:
    """Whether held-out rows gain on average by more than so many standard errors: a paired test.

    The rows of a group gain or lose together, and so count as one.
    """
    if groups is not None and np.ptp(groups):
        gains = np.bincount(np.unique(groups, return_inverse=True)[1], gains).astype(float)
    return bool(gains.mean() * np.sqrt(len(gains)) > n_errors * gains.std())


def cross_validate(
    rows: Observations, refit: Refit, folds: int = tuned.FOLDS, enough: int = tuned.ENOUGH_ROWS
) -> HeldOut:
    """Return predictions for whole groups of sites, each by a fit to the others.

    Folds are taken only until `enough` sites are held out, so a large table costs one fit. The same
    rows always get the same folds. A fold without which there is no fit is passed over.
    """
    sites = rows if isinstance(rows, Sites) else merge_sites(rows, False, is_noisy=True)
    if is_closed := sites.is_closed:
        sites = sites.unmerged()
    validation = Validation(sites.grouped(), np.random.default_rng(0))
    places, predictions = [np.empty(0, np.intp)], [sites.values[:0]]
    n_sites = n_groups = 0
    with progress("estimating the error", folds, show=len(sites) > enough) as report:
        for held_out, training in validation.folds(folds) if len(sites) > 1 else ():
            try:
                predict = refit(merge_sites(training, False) if is_closed else training)
            except ValueError:
                continue
            places.append(np.asarray(held_out.numbers))
            predictions.append(predict(held_out.points).reshape(held_out.values.shape))
            n_sites += len(held_out)
            n_groups += len(held_out if held_out.groups is None else np.unique(held_out.groups))
            if n_sites >= enough and n_groups >= tuned.ENOUGH_GROUPS:
                break
            report(len(places) - 1)
    return at_rows(sites, np.concatenate(places), np.concatenate(predictions))


def at_rows(sites: Sites, places: Indices, predictions: Array) -> HeldOut:
    """Return predictions at some sites as those of their rows, whose scatter is error too."""
    place_of_site = np.full(len(sites), -1)
    place_of_site[places] = np.arange(len(places))
    site = sites.grouping.site_of_row()
    kept = np.flatnonzero(place_of_site[site] >= 0)
    rows, site = sites.rows.take(kept), site[kept]
    rows.points, rows.numbers = sites.points[site], sites.rows.row_numbers(kept)
    rows.groups = None if sites.clusters is None else sites.clusters[site]
    return HeldOut(rows, predictions[place_of_site[site]])
