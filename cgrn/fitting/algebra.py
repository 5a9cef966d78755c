"""Small pieces of algebra on row-major arrays, through SciPy's BLAS."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg import blas

from cgrn._native.types import Array


def product(a: NDArray[Any], b: NDArray[Any]) -> Array:
    """Return a @ b, without copying an argument that is a transposed view."""
    if not a.size or not b.size:
        return np.zeros((len(a), b.shape[1]))
    if len(a) == 1 < b.shape[1]:
        return product(b.T, a.T).T
    flip_a, flip_b = not a.flags.c_contiguous, not b.flags.c_contiguous
    if b.shape[1] == 1:  # dgemm would first copy all of a
        return np.asarray(blas.dgemv(1, a if flip_a else a.T, b[:, 0], trans=not flip_a))[:, None]
    result = blas.dgemm(
        1, b if flip_b else b.T, a if flip_a else a.T, trans_a=flip_b, trans_b=flip_a
    )
    return np.asarray(result).T


def completed(W: Array) -> Array:
    """Add rows that span what a wide W ignores, as long as its own are on average."""
    rank, d = W.shape
    if rank >= d:
        return W
    _, lengths, directions = linalg.svd(W)
    return np.vstack([W, lengths.mean() * directions[rank:]])


def compose(outer: Array, inner: Array) -> Array:
    """Return the product of two maps, each a matrix or a diagonal."""
    if inner.ndim == 1:
        return outer * inner
    return outer[:, None] * inner if outer.ndim == 1 else outer @ inner
