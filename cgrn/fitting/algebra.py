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
    flip_a, flip_b = not a.flags.c_contiguous, not b.flags.c_contiguous
    result: Array = blas.dgemm(
        1, b if flip_b else b.T, a if flip_a else a.T, trans_a=flip_b, trans_b=flip_a
    )
    return result.T


def completed(W: Array) -> Array:
    """Add rows that span what a wide W ignores, as long as its own are on average."""
    rank, d = W.shape
    if rank >= d:
        return W
    _, lengths, directions = linalg.svd(W)
    return np.vstack([W, lengths.mean() * directions[rank:]])
