"""`Validation`: the one way in which rows are held out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cgrn._native.types import Array
from cgrn.data.observations import Observations

Random = np.random.RandomState | np.random.Generator
Split = tuple[Observations, Observations]  # the rows held out, and those to train on


class HeldOut(NamedTuple):
    """Rows, and what was predicted for each by a fit that saw neither it nor its group."""

    rows: Observations
    predictions: Array  # (rows, outputs)


class Validation:
    """Rows in a random order that keeps each group together, so that any range is a fair sample.

    Rows with no `groups` are each their own. Errors are measured by `Observations.mean_square`.

    Attributes
    ----------
    rows : Observations
        The first `most` of that order, or all.
    order : ndarray of shape (rows,)
        Where each was among the given rows.
    """

    def __init__(self, rows: Observations, random: Random, most: int | None = None) -> None:
        if rows.groups is None:
            self._ranks, self.order = np.arange(len(rows)), random.permutation(len(rows))[:most]
        else:
            ranks = random.permutation(rows.groups.max() + 1)[rows.groups]
            self._ranks, self.order = np.sort(ranks), np.argsort(ranks, kind="stable")[:most]
        self.rows, self._ranks = rows.take(self.order), self._ranks[:most]

    def hold_out(self, n_groups: int) -> Split:
        """Return the first groups, at least one, and the others. A single row serves as both."""
        cut = int(np.searchsorted(self._ranks, max(n_groups, 1)))
        return self.rows.take(slice(cut)), self.rows.take(slice(min(cut, len(self.rows) - 1), None))

    def folds(self, count: int) -> Iterator[Split]:
        """Yield the splits of cross-validation: this many, or one for each group if fewer."""
        for k in np.unique(folds := self._ranks % count):
            held_out, training = np.flatnonzero(folds == k), np.flatnonzero(folds != k)
            yield self.rows.take(held_out), self.rows.take(training)
