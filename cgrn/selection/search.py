"""Minimising several scores at once over a grid of integers.

On a grid, rounding cannot nudge an automatic choice, and outputs that agree share their work.
"""

from collections.abc import Callable
from typing import Self

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import equal_entries


def geometric_counts(first: int, last: int, ratio: float) -> list[int]:
    """Return counts that rise by about this ratio: all their fits cost a few times the last."""
    counts = [min(first, last)]
    while counts[-1] < last:
        counts.append(min(max(int(ratio * counts[-1]), counts[-1] + 1), last))
    return counts


class GridSearch:
    """Minimises `count` functions of an integer grid index, called a place.

    ``score(place, chosen)`` returns the values of the functions numbered in `chosen`. `best` and
    `lowest`, (count,), hold each function's best place so far, and its value there.
    """

    def __init__(self, score: Callable[[int, Indices], Array], count: int, places: range) -> None:
        self._score, self.places = score, places
        self.best, self.lowest = np.full(count, places[0]), np.full(count, np.inf)

    def _consider(self, place: int, chosen: Indices) -> None:
        if place not in self.places:
            return
        scores = self._score(place, chosen)
        if len(chosen) > 1:
            is_better = scores < self.lowest[chosen]
            self.best[chosen[is_better]], self.lowest[chosen[is_better]] = place, scores[is_better]
        elif scores[0] < self.lowest[only := chosen[0]]:  # small fits would feel NumPy's calls
            self.best[only], self.lowest[only] = place, scores[0]

    def _consider_each(self, places: Indices, chosen: Indices) -> None:
        if len(chosen) < 2:
            return self._consider(int(places[chosen[0]]), chosen) if len(chosen) else None
        for place, members in equal_entries(places[chosen]):
            self._consider(place, chosen[members])

    def scan(self, step: int, bound: Callable[[], Array] | None = None) -> Self:
        """Try places over the whole range, for scores with local minima.

        ``bound()`` returns what each function is at least, beyond the last place tried.
        """
        everything = np.arange(len(self.best))
        for place in self.places[::step]:
            self._consider(place, everything)
            if bound and (bound() > self.lowest).all():
                break
        return self

    def descend(self, starts: Indices, step: int) -> Self:
        """Walk downhill from the starts, to the nearest local minima."""
        self._consider_each(starts, np.arange(len(starts)))
        for stride in (step, -step):
            places, moving = starts, np.flatnonzero(self.best == starts)
            while len(moving):
                places = places + stride
                self._consider_each(places, moving)
                moving = np.flatnonzero(self.best == places)
        return self

    def refine(self, step: int, finest: int = 1) -> Self:
        """Halve the step around the best places, down to `finest`."""
        while (step := step // 2) >= finest:
            middles = self.best.copy()
            self._consider_each(middles - step, np.arange(len(middles)))
            # Where one side is lower, the other is higher.
            self._consider_each(middles + step, (self.best == middles).nonzero()[0])
        return self
