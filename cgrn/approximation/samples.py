"""`Samples`: every value that a function has given, and a quick way to find one again."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgrn._native.types import Array, Indices
from cgrn.data.observations import Observations
from cgrn.data.sampling import row_hashes
from cgrn.errors import InputError
from cgrn.model.inputs import finite_array


class Samples:
    """Points at which a function was called, and what it returned. It can be pickled.

    Given one as `samples`, `approximate` starts from it and adds to it. It unpacks as
    ``points, values = samples``.

    Parameters
    ----------
    points : array_like of shape (n, inputs), optional
    values : array_like of shape (n,) or (n, outputs), optional
    gradients : array_like of shape (n, inputs) or (n, outputs, inputs), optional
        NaN where they are unknown.
    """

    def __init__(
        self,
        points: ArrayLike | None = None,
        values: ArrayLike | None = None,
        gradients: ArrayLike | None = None,
    ) -> None:
        self._gradients: Array | None = None
        self._points, self._values, self._count = np.empty((0, 0)), np.empty(0), 0
        # Sorted hashes and their rows, in runs that each at least halve, so adding stays cheap.
        self._runs: list[tuple[NDArray[np.uint64], Indices]] = []
        if points is None and values is None:
            return
        x, y = finite_array(np.asarray(points), "samples"), np.array(values, np.float64)
        if x.ndim != 2 or y.ndim not in (1, 2) or len(x) != len(y):
            raise InputError(
                "{samples} must be points of shape (n, inputs) and values of shape (n,) or "
                f"(n, outputs); got {x.shape} and {y.shape}."
            )
        slopes = None if gradients is None else np.array(gradients, np.float64)
        if slopes is not None and slopes.shape != (shape := (*y.shape, x.shape[1])):
            message = f"The gradients of {{samples}} must have shape {shape}; got {slopes.shape}."
            raise InputError(message)
        self.add(x, y, slopes)

    @property
    def points(self) -> Array:
        """The points, (n, inputs), in the order of the calls."""
        return _read_only(self._points[: self._count])

    @property
    def values(self) -> Array:
        """The values, (n,) or (n, outputs). They may hold NaN."""
        return _read_only(self._values[: self._count])

    @property
    def gradients(self) -> Array | None:
        """The gradients, (n, inputs) or (n, outputs, inputs), with NaN where unknown; or None."""
        return None if self._gradients is None else _read_only(self._gradients[: self._count])

    def __iter__(self) -> Iterator[Array]:
        return iter((self.points, self.values))

    def __reduce__(self) -> tuple[Any, ...]:
        return Samples, (*self, self.gradients)

    def __repr__(self) -> str:
        return f"<cgrn.Samples: {self._count:,} points>"

    def add(self, points: Array, values: Array, gradients: Array | None = None) -> None:
        """Keep a copy of more points, (n, inputs), with their values and any gradients."""
        start, stop = self._count, self._count + len(points)
        if start == stop:
            return
        if stop > len(self._values):
            self._points = _with_room(self.points, points, stop)
            self._values = _with_room(self.values, values, stop)
        if gradients is not None or self._gradients is not None:
            if self._gradients is None or len(self._gradients) < stop:
                grown = np.full((*self._values.shape, points.shape[1]), np.nan)
                grown[:start] = np.nan if self._gradients is None else self.gradients
                self._gradients = grown
            self._gradients[start:stop] = np.nan if gradients is None else gradients
        self._points[start:stop], self._values[start:stop], self._count = points, values, stop
        runs, hashes, rows = list(self._runs), _hashes(points), np.arange(start, stop)
        order = np.argsort(hashes)
        hashes, rows = hashes[order], rows[order]
        while runs and len(runs[-1][0]) < 2 * len(hashes):
            older, older_rows = runs.pop()
            hashes, rows = np.r_[older, hashes], np.r_[older_rows, rows]
            order = np.argsort(hashes, kind="stable")  # which merges sorted runs in linear time
            hashes, rows = hashes[order], rows[order]
        self._runs = [*runs, (hashes, rows)]

    def keep(self, rows: Any) -> None:
        """Forget all but these rows."""
        kept, gradients = Samples(), self.gradients
        kept.add(
            self.points[rows], self.values[rows], None if gradients is None else gradients[rows]
        )
        vars(self).update(vars(kept))

    def find(self, points: Array) -> tuple[Indices, Indices]:
        """Return the row of each point, or -1; and where each lacking one is in `points`, once."""
        hashes = _hashes(points)
        order = np.argsort(hashes)
        hashes, found = hashes[order], np.full(len(points), -1)
        for run, rows in self._runs:
            at = np.searchsorted(run, hashes).clip(max=len(run) - 1)
            is_hit = run[at] == hashes
            found[order[is_hit]] = rows[at[is_hit]]
        is_first = np.r_[True, hashes[1:] != hashes[:-1]][: len(hashes)]
        return found, np.sort(order[is_first & (found[order] < 0)])


def _hashes(points: Array) -> NDArray[np.uint64]:
    """Of ten million points, two share a hash once in 400,000 runs; the test then sees a miss."""
    return row_hashes(Observations(points, points[:, :0]))


def _with_room(kept: Array, like: Array, count: int) -> Array:
    grown = np.empty((count + len(kept) // 2, *like.shape[1:]))
    if len(kept):
        grown[: len(kept)] = kept
    return grown


def _read_only(view: Array) -> Array:
    view.flags.writeable = False
    return view
