"""The sparse map from values to their predictions by small fits."""

import numpy as np
from scipy import sparse

from cgrn._native.local import LocalFits
from cgrn._native.threads import for_each, for_ranges
from cgrn._native.types import Array, Table

# A block is one thread's at a time. Their number is fixed, so that threads change no sum.
_BLOCKS, _LEAST_ROWS, _MOST_ROWS = 4, 20_000, 1 << 22


class Predictions:
    """Each point's weights on its neighbours among `n_values`, and the variance that is left."""

    def __init__(
        self, fits: LocalFits, points: Array, features: Array, neighbors: Table, n_values: int
    ) -> None:
        n, size = neighbors.shape
        weights, columns = np.empty((n, size)), np.empty_like(neighbors)
        self.variances = np.empty(n)

        def solve(start: int, stop: int) -> None:
            rows = slice(start, stop)
            weights[rows], variances = fits.weights(points[rows], features[rows], neighbors[rows])
            self.variances[rows] = abs(variances)
            np.maximum(neighbors[rows], 0, out=columns[rows])

        def block(rows: slice) -> tuple[slice, sparse.csr_array]:
            matrix = sparse.csr_array((len(weights[rows]), n_values))
            # Set directly, since the constructor copies arrays that are part of a larger one.
            matrix.data, matrix.indices = weights[rows].ravel(), columns[rows].ravel()
            matrix.indptr = np.arange(0, matrix.data.size + 1, size, dtype=np.int32)
            return rows, matrix

        for_ranges(solve, n, size**3 // 16 + 1, longest=1024)
        step = int(np.clip(-(-n // _BLOCKS), _LEAST_ROWS, _MOST_ROWS))
        self._blocks = [block(slice(first, first + step)) for first in range(0, n, step)]

    def __call__(self, values: Array) -> Array:
        """Return the predictions from values (n_values, outputs)."""
        return np.vstack(for_each(lambda block: block[1] @ values, self._blocks))

    def transposed(self, loads: Array) -> Array:
        """Apply the transpose of the map."""
        return np.asarray(sum(for_each(lambda block: block[1].T @ loads[block[0]], self._blocks)))

    def column_squares(self, weights: Array) -> Array:
        """Return each column's weighted sum of squares."""
        return np.asarray(sum(matrix.power(2).T @ weights[rows] for rows, matrix in self._blocks))
