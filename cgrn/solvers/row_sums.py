"""Sums over a chunk of rows, for `least_squares` and in its notation.

T and the trend come from a tall-skinny QR over the chunks [1].

References
----------
.. [1] J. Demmel, L. Grigori, M. Hoemmen and J. Langou, "Communication-optimal parallel and
   sequential QR and LU factorizations", SIAM J. Scientific Computing 34(1), A206-A239, 2012.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg import blas

from cgrn._native.progress import progress
from cgrn._native.types import Array
from cgrn.algebra._blas import add_gram, times_triangle
from cgrn.algebra.arrays import blocks_of, column_dots, product
from cgrn.algebra.threads import sum_blocks
from cgrn.bases.kernels import KernelBasis, kernel_size
from cgrn.data.observations import Observations
from cgrn.solvers.whitening import Whitening

_BLOCK_NUMBERS, _LEAST_BLOCK_ROWS = 1 << 20, 2048
_SINGLE_BLOCK_ROWS = 1024
_TILE_NUMBERS = 1 << 17  # of kernel values: these stay in the second-level cache
DetrendedChunk = tuple[Observations, Array]  # rows whose values are b, and their rows of Q


def _split(P: Array, y: Array) -> tuple[Array, tuple[Any, Array, Array]]:
    """Return Q and (T, Q'y, |y - QQ'y| by column), for the thin QR factors P = Q T."""
    Q, T = linalg.qr(P, mode="economic")
    trend = product(Q.T, y)
    return np.ascontiguousarray(Q), (T, trend, np.hypot.reduce(y - product(Q, trend)))


def split_chunk(basis: KernelBasis, offset: Array, rows: Observations) -> Any:
    """Return the rows with weighted values, and their own Q, T, trend and lengths."""
    y = rows.weighted(rows.values - offset)
    return replace(rows, values=y), *_split(rows.weighted(basis.polynomials.at(rows.points)), y)


def join_splits(first: Any, second: Any) -> Any:
    """Return T, the trend and the lengths for two chunks, from theirs [1]."""
    _, (T, trend, lengths) = _split(*(np.vstack([first[k], second[k]]) for k in (0, 1)))
    return T, trend, np.hypot(lengths, np.hypot(first[2], second[2]))


def detrend(T: Array, trend: Array, lengths: Array, split: Any) -> DetrendedChunk:
    """Return a chunk's rows of b / |b| and of the whole table's Q, which is Q_own T_own T^-1."""
    rows, Q, (own, _, _) = split
    if not np.array_equal(own, T):
        Q = product(Q, linalg.solve_triangular(T, own.T, "T").T)
    return replace(rows, values=(rows.values - product(Q, trend)) / lengths), Q


def sum_kernels(
    basis: KernelBasis,
    rows: Observations,
    height: int,
    add: Callable[[slice, Array, Array], Any],
    in_tiles: bool = False,
) -> Array:
    """Return what ``add(block, its weighted kernels, sums)`` adds to sums, (height, centres).

    Products with a few columns are fastest `in_tiles`, which are read while they are in the cache.
    """
    m = len(basis.centers)

    def add_block(block: slice, sums: Array) -> None:
        size = max(_TILE_NUMBERS // m, 8 * height) if in_tiles else block.stop
        for start in range(block.start, block.stop, size):
            some = rows.take(tile := slice(start, min(start + size, block.stop)))
            add(tile, some.weighted(basis.at(some.points)), sums)

    blocks = blocks_of(len(rows), max(_BLOCK_NUMBERS // m, _LEAST_BLOCK_ROWS))
    return sum_blocks(add_block, blocks, (height, m), show=len(rows) * m > 1e8)


def normal_sums(basis: KernelBasis, whitening: Whitening | None, chunk: DetrendedChunk) -> Array:
    """Return F'F, Q'F and b'F, one above the other, for F before Q is projected out."""
    m, targets = len(basis.centers), np.hstack([chunk[1], chunk[0].values])

    def add(block: slice, kernels: Array, sums: Array) -> None:
        F = whitening.whiten(kernels) if whitening else kernels
        add_gram(F, sums[:m])
        sums[m:] += product(targets[block].T, F)

    return sum_kernels(basis, chunk[0], m + targets.shape[1], add)


def single_normal_sums(basis: KernelBasis, whitening: Whitening, chunk: DetrendedChunk) -> Array:
    """Return `normal_sums` in half the time, by products in float32."""
    assert whitening.inverse is not None
    (rows, Q), m = chunk, len(basis.centers)
    targets, roots = np.hstack([Q, rows.values]), np.sqrt(rows.dense_weights)[:, None]
    # Both factors are scaled to about 1, since float32 has little range.
    size, root = kernel_size(basis.kernel, basis.centers), roots.max()
    inverse = _single(whitening.inverse, np.sqrt(size))
    gram, cross = np.zeros((m, m), np.float32), np.zeros((targets.shape[1], m), np.float32)
    with progress("fitting", len(rows), show=len(rows) * m > 1e7) as report:
        for block in blocks_of(len(rows), _SINGLE_BLOCK_ROWS):
            kernels = whitening.constrain(basis.at(rows.points[block]))
            times_triangle(F := _single(kernels, roots[block] / (root * size)), inverse)
            add_gram(F, gram)
            cross += blas.sgemm(1, F.T, targets[block]).T
            report(block.stop)
    sums, unit = np.vstack([gram, cross], dtype=np.float64), root * np.sqrt(size)
    sums[:m] *= unit**2
    sums[m:] *= unit
    return sums


def _single(matrix: Array, factor: Any) -> NDArray[np.float32]:
    """Return factor * matrix. A small offset keeps slow subnormal numbers out of its products."""
    result: NDArray[np.float32] = np.multiply(matrix, factor, np.empty(matrix.shape, np.float32))
    result += 1e-15
    return result


def residual_sums(basis: KernelBasis, c: Array, along: Array, chunk: DetrendedChunk) -> Any:
    """Return the products of a chunk's residuals with the kernels, with Q and with themselves."""
    # The polynomial that the sums call for goes first, so that the residual is small.
    residuals = chunk[0].values + product(chunk[1], along)

    def add(block: slice, kernels: Array, sums: Array) -> None:
        residuals[block] -= product(kernels, c)
        sums += product(residuals[block].T, kernels)

    gradient = sum_kernels(basis, chunk[0], c.shape[1], add, in_tiles=True)
    return gradient, product(chunk[1].T, residuals), column_dots(residuals, residuals)
