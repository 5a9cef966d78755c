"""The normal equations of an additive model, from one pass over the rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from cgrn._native.progress import progress
from cgrn._native.splines import add_spline_sums
from cgrn._native.threads import for_each
from cgrn._native.types import Array
from cgrn.fitting._products import add_gram
from cgrn.fitting.additive.bases import SplineBasis
from cgrn.fitting.blas_threads import serial_blas
from cgrn.model.network import Network

_ROWS, _MOST_LANES, _LANE_NUMBERS = 8192, 8, 1 << 24
_BLOCK_WORK = 1 << 35  # rows times functions squared: Ctrl-C waits for a block to end


def _add_rows(n: int, shape: tuple[int, int], add: Callable[[slice, Array], None]) -> Array:
    """Return what ``add(rows, sums)`` adds up, in lanes that do not depend on the threads."""
    n_lanes = max(min(n // _ROWS, _LANE_NUMBERS // (shape[0] * shape[1]), _MOST_LANES), 1)
    step = min(max(_BLOCK_WORK // shape[1] ** 2, 128), _ROWS)
    lanes, starts = np.zeros((n_lanes, *shape)), range(0, n, step)
    with progress("fitting", n, show=n * shape[1] > 1e8) as report, serial_blas():
        for first in range(0, len(starts), n_lanes):
            wave = list(zip(starts[first:], lanes, strict=False))
            for_each(lambda job: add(slice(job[0], job[0] + step), job[1]), wave)
            report(starts[first])
    return np.asarray(lanes.sum(axis=0))


def spline_sums(
    bases: Sequence[SplineBasis], x: Array, roots: Array, y: Array
) -> tuple[Array, Array]:
    """Return F'F and y'F, for F the bases at the rows times the roots of their weights."""
    n_pieces = max(len(basis.knots) for basis in bases) - 1
    knots, scales = np.full((len(bases), n_pieces), np.inf), np.ones((len(bases), n_pieces))
    powers, mixings = np.zeros((len(bases), n_pieces, 4, 4)), []
    for j, basis in enumerate(bases):
        # The loop reads the user's own numbers, so the knots go back to their units.
        in_units, used = basis.knots / basis.axis.scale + basis.axis.origin, len(basis.knots) - 1
        knots[j, :used], scales[j, :used] = in_units[:-1], basis.axis.scale / np.diff(basis.knots)
        powers[j, :used] = basis.pieces()
        mixings.append(np.pad(basis.mixing, [(0, n_pieces + 3 - len(basis.mixing)), (0, 0)]))
    columns = np.array([basis.axis.column for basis in bases], np.uintp)
    size = len(bases) * (n_pieces + 3)

    def add(rows: slice, sums: Array) -> None:
        add_spline_sums(columns, knots, scales, powers, x[rows], roots[rows], y[rows], sums)

    return _mixed(_add_rows(len(x), (size + y.shape[1], size), add), mixings)


def kernel_sums(
    design: Network, mixings: list[Array], x: Array, roots: Array, y: Array
) -> tuple[Array, Array]:
    """Return the same for the kernels of a network that has one term for each component."""
    size = design.n_centers

    def add(rows: slice, sums: Array) -> None:
        kernels = design._basis(x[rows])[:, 1:] * roots[rows, None]
        add_gram(kernels, sums[:size])
        sums[size:] += y[rows].T @ kernels

    return _mixed(_add_rows(len(x), (size + y.shape[1], size), add), mixings)


def _mixed(sums: Array, mixings: list[Array]) -> tuple[Array, Array]:
    """Turn sums of raw functions, with an upper triangle, into those of the bases."""
    size = sums.shape[1]
    gram = np.triu(sums[:size]) + np.triu(sums[:size], 1).T
    mixing: Any = sparse.block_diag([sparse.coo_array(m) for m in mixings], format="csr").T
    return mixing @ (mixing @ gram).T, (mixing @ sums[size:].T).T
