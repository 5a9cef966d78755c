"""The sparse map from values to their predictions by small fits."""

import numpy as np

from cgrn._native.local import LocalFits, whiten_twice
from cgrn._native.threads import for_each, for_ranges
from cgrn._native.types import Array, Table

# A block is one thread's at a time. Their number is fixed, so that threads change no sum.
_BLOCKS, _LEAST_ROWS = 4, 10_000


class Predictions:
    """Each point's weights W on its neighbours, and the variance that they leave."""

    def __init__(self, fits: LocalFits, points: Array, features: Array, neighbors: Table) -> None:
        n, size = neighbors.shape
        self.weights, self.variances, self._neighbors = np.empty((n, size)), np.empty(n), neighbors

        def solve(start: int, stop: int) -> None:
            rows = slice(start, stop)
            self.weights[rows], signed = fits.weights(points[rows], features[rows], neighbors[rows])
            self.variances[rows] = abs(signed)

        for_ranges(solve, n, size**3 // 16 + 1, longest=1024)

    def whiten_twice(self, precisions: Array, means: Array, values: Array) -> Array:
        """Turn the values into precisions (values - W means), and return -W' times those."""
        step = max(-(-len(values) // _BLOCKS), _LEAST_ROWS)

        def block(start: int) -> Array:
            rows, loads = slice(start, start + step), np.zeros(means.shape)
            matrix = self.weights[rows], self._neighbors[rows]
            whiten_twice(*matrix, precisions[rows], means, values[rows], loads)
            return loads

        total, *others = for_each(block, range(0, len(values), step))
        for loads in others:
            total += loads
        return total

    def column_squares(self, precisions: Array) -> Array:
        """Return the diagonal of W' precisions W, if W is square."""
        columns = zip(self._neighbors.T, self.weights.T, strict=True)
        n = len(precisions)
        return np.asarray(sum(np.bincount(j.clip(0), precisions * w * w, n) for j, w in columns))
