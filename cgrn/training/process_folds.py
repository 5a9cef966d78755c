"""What a process estimates at a model's held-out rows, when it has not seen them either."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.types import Array, Indices
from cgrn.selection.validation import HeldOut
from cgrn.solvers.kriging import Estimate
from cgrn.training.process import Process, tuned_fit
from cgrn.tuned import COPY_RADIUS
from cgrn.tuned import error_bars as tuned


class ProcessFolds:
    """Held-out rows, in an order and in groups that do not depend on the order of the table.

    Attributes
    ----------
    held_out : HeldOut
    groups : ndarray of shape (rows,)
        Numbered from 0, at random.
    """

    def __init__(self, process: Process, held_out: HeldOut) -> None:
        (rows, predictions), z = held_out, process.basis.mapped(process.sites.points)
        tree = KDTree(z, balanced_tree=False)
        gaps, site = map(np.asarray, tree.query(process.basis.mapped(rows.points)))
        order = np.lexsort((rows.values[:, 0], predictions[:, 0], site))
        order = order[np.isfinite(predictions[order]).all(axis=1)]
        rows, predictions = self.held_out = HeldOut(rows.take(order), predictions[order])
        self._process, self._site = process, site[order]
        # A process may have only a sample of a large table.
        self._is_seen = gaps[order] <= COPY_RADIUS * np.ptp(z, axis=0).max(initial=0)
        if rows.groups is None:
            # The rows of a site were held out together if they were predicted so.
            is_new = np.diff(np.stack([self._site, predictions[:, 0]]), prepend=-1).any(axis=0)
            groups = is_new.cumsum() - 1
        else:
            _, first, groups = np.unique(rows.groups, return_index=True, return_inverse=True)
            groups = first.argsort().argsort()[groups]
        self.groups = np.random.default_rng(0).permutation(groups.max(initial=-1) + 1)[groups]

    def _folds(self, count: int, most: int) -> Iterator[tuple[Indices, Process]]:
        """Yield some of the rows, and the process without them: about one site in `count`."""
        share = len(np.unique(self._site)) / len(self._process.sites)
        folds = self.groups % max(int(np.ceil(count * share)), 1)
        for fold in np.unique(folds)[:most]:
            seen = np.flatnonzero((folds == fold) & self._is_seen)
            rest = self._process.without(self.held_out.rows.take(seen), self._site[seen])
            if len(rest.sites) >= max(rest.basis.polynomials.size, 1):
                yield np.flatnonzero(folds == fold), rest

    def estimates(self) -> tuple[Indices, Estimate]:
        """Return as many of the rows as can be afforded, and the estimates there."""
        (rows, predictions), most = self.held_out, self._process.affordable_folds
        parts = np.full((3, *predictions.shape), np.nan)
        step = -(-len(rows) * min(most, tuned.FOLDS) // (tuned.FOLDS * tuned.MOST_SCORED_ROWS))
        for places, rest in self._folds(tuned.FOLDS, most):
            parts[:, places[::step]] = rest.at(rows.points[places[::step]])
        places = np.flatnonzero(np.isfinite(parts).all(axis=(0, 2)))
        return places, Estimate(*parts[:, places])

    def retuned_means(self) -> Array:
        """Return the means, (rows, outputs), with the kernel tuned afresh in each fold; or NaN."""
        means = np.full_like(self.held_out.predictions, np.nan)
        for places, rest in self._folds(tuned.RETUNED_FOLDS, tuned.RETUNED_FOLDS):
            with suppress(ValueError):  # there is no fit without this fold
                means[places] = tuned_fit(rest.sites).at(self.held_out.rows.points[places])
        return means
