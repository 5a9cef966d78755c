"""Small pieces of algebra. A map W is a matrix (rank, inputs), or a diagonal (inputs,)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, svd

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.types import Array, Indices

EPSILON, TINY = float(np.finfo(float).eps), float(np.finfo(float).tiny)


def product(a: NDArray[Any], b: NDArray[Any]) -> Array:
    """Return a @ b by SciPy's BLAS, without copying an argument that is a transposed view."""
    if not a.size or not b.size:
        return np.zeros((len(a), b.shape[1]))
    if len(a) == 1 < b.shape[1]:
        return product(b.T, a.T).T
    flip_a, flip_b = not a.flags.c_contiguous, not b.flags.c_contiguous
    left = a if flip_a else a.T
    if b.shape[1] == 1:  # dgemm would first copy all of a
        return np.asarray(blas.dgemv(1, left, b[:, 0], trans=not flip_a))[:, None]
    return np.asarray(blas.dgemm(1, b if flip_b else b.T, left, trans_a=flip_b, trans_b=flip_a)).T


def apply_map(W: Array, points: Array, origin: Array | None = None) -> Array:
    """Return W (x - origin) for each row x of the points."""
    origin = np.zeros(points.shape[1]) if origin is None else origin
    if W.size > tuned.LARGEST_ROWWISE_MAP:
        return product(points - origin, W.T)
    return project(np.ascontiguousarray(points), origin, np.ascontiguousarray(W))


def compose(outer: Array, inner: Array) -> Array:
    """Return the product of two maps."""
    if inner.ndim == 1:
        return outer * inner
    return outer[:, None] * inner if outer.ndim == 1 else outer @ inner


def as_matrix(W: Array) -> Array:
    """Return a map as a matrix."""
    return np.diag(W) if W.ndim == 1 else W


def completed(W: Array) -> Array:
    """Return a wide matrix with rows added that span its null space, as long as its own."""
    if len(W) >= W.shape[1]:
        return W
    _, lengths, directions = svd(W)
    return np.vstack([W, lengths.mean() * directions[len(W) :]])


def spreads(table: Array, weights: Array | None = None) -> Array:
    """Return the weighted standard deviation of each column, without overflow or underflow."""
    offsets = table - table[0]
    sizes = np.maximum(abs(offsets).max(axis=0), TINY)
    offsets /= sizes
    parts = np.full(len(table), 1 / len(table)) if weights is None else weights / weights.sum()
    offsets -= np.einsum("i,ij->j", parts, offsets)
    return np.asarray(np.sqrt(np.einsum("i,ij,ij->j", parts, offsets, offsets)) * sizes)


def column_dots(a: Array, b: Array) -> Array:
    """Return the inner product of each column of a with that of b."""
    return np.asarray(np.einsum("ij,ij->j", a, b))


def equal_entries(keys: NDArray[Any]) -> list[tuple[Any, Indices]]:
    """Return each distinct key, with the positions that hold it."""
    return [(key, np.flatnonzero(keys == key)) for key in sorted(set(keys.tolist()))]


def blocks_of(n_rows: int, size: int) -> list[slice]:
    """Return consecutive ranges of this size, and at least 1, that cover the rows."""
    size = max(size, 1)
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
