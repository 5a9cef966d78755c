"""Minimising several scores at once over a grid of integers.

On a grid, rounding cannot nudge an automatic choice, and outputs that agree share their work.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array, Indices


def groups(keys: NDArray[Any]) -> list[tuple[Any, Indices]]:
    """Return each distinct key with the positions that hold it."""
    return [(key, np.flatnonzero(keys == key)) for key in sorted(set(keys.tolist()))]


class Search:
    """The best place so far for each function. ``score(place, chosen)`` evaluates some of them."""

    def __init__(self, score: Callable[[int, Indices], Array], count: int, places: range) -> None:
        self._score, self.places = score, places
        self.best = np.full(count, places[0])
        self.lowest = np.full(count, np.inf)

    def _consider(self, place: int, chosen: Indices) -> None:
        if place in self.places:
            scores = self._score(place, chosen)
            is_better = scores < self.lowest[chosen]
            self.best[chosen[is_better]], self.lowest[chosen[is_better]] = place, scores[is_better]

    def _consider_each(self, places: Indices, chosen: Indices) -> None:
        for place, members in groups(places[chosen]):
            self._consider(place, chosen[members])

    def scan(self, step: int) -> Self:
        """Try places over the whole range, for scores with local minima."""
        for place in self.places[::step]:
            self._consider(place, np.arange(len(self.best)))
        return self

    def descend(self, starts: Indices, step: int) -> Self:
        """Walk downhill from the starts, to the nearest local minima."""
        everyone = np.arange(len(self.best))
        self._consider_each(starts, everyone)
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
            for places in (self.best - step, self.best + step):
                self._consider_each(places, np.arange(len(places)))
        return self
