"""Counting distinct rows without copying them. A copy of a row is no evidence, nor is a weight."""

import numpy as np

from cgrn._native.types import Array

_BLOCK, _FEW_ROWS = 4096, 2000


def distinct_rows(
    x: Array, y: Array, weights: Array | None
) -> tuple[Array, Array, Array | None, int]:
    """Return the rows, and how many differ.

    A small table comes back merged and in an order of its own. It may leave the equations barely
    determined, and then even the order of their sums would show.
    """
    random, keys = np.random.default_rng(0), np.zeros(len(x), np.uint64)
    for table in (x, y):
        factors = 2 * random.integers(2**63, size=table.shape[1], dtype=np.uint64) + 1
        for start in range(0, len(x), _BLOCK):
            bits = table[start : start + _BLOCK].view(np.uint64)
            keys[start : start + _BLOCK] += (bits ^ (bits >> np.uint64(29))) @ factors
    count = 1 + int(np.count_nonzero(np.diff(np.sort(keys))))
    if count > _FEW_ROWS:
        return x, y, weights, count
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    return x[first], y[first], np.bincount(copies, weights).astype(np.float64), count
