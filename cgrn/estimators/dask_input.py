"""Dask arrays and data frames as chunks of rows. It is imported only when a user passes one."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any

import cloudpickle
import dask
import dask.array as da
import numpy as np
from dask.delayed import delayed

from cgrn._native.types import Array
from cgrn.estimators.tables import is_dask, read_weights
from cgrn.fitting.data.population import Chunk
from cgrn.model.inputs import finite_array


class _Portable:
    """A function that travels as one string of bytes.

    Dask would send its arrays apart, and they would arrive unaligned, which C cannot read.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __getstate__(self) -> Any:
        return cloudpickle.dumps(self.function)

    def __setstate__(self, pickled: bytes) -> None:
        self.function = cloudpickle.loads(pickled)


class DaskChunks:
    """See `Chunks`. Nothing is kept between passes, so Dask can redo what a lost worker held."""

    def __init__(self, blocks: list[tuple[Any, ...]], read: Callable[..., Any]) -> None:
        self._blocks, self._read = blocks, read

    def map(self, task: Callable[[Any], Any]) -> "DaskChunks":
        """Return the task's result for each chunk. It runs in each later pass."""
        return DaskChunks(self._blocks, partial(_then, self._read, task))

    def reduce(self, task: Callable[[Any], Any], combine: Callable[[Any, Any], Any]) -> Any:
        """Return the task's results, combined in pairs on the workers."""
        read = delayed(_Portable(self.map(task)._read))  # one node, sent to a worker only once
        parts = [delayed(_visit)(read, *blocks) for blocks in self._blocks]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=False)
            parts = [delayed(_join)(combine, *pair) for pair in pairs] + parts[
                len(parts) // 2 * 2 :
            ]
        if (result := parts[0].compute()) is None:
            raise ValueError("There is no row, or `sample_weight` is zero in every row.")
        return deepcopy(result)  # aligned and writeable


def _visit(read: _Portable, *blocks: Any) -> Any:
    return read.function(*blocks)


def _then(read: Callable[..., Any], task: Callable[[Any], Any], *blocks: Any) -> Any:
    return None if (chunk := read(*blocks)) is None else task(chunk)


def _join(combine: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    return second if first is None else first if second is None else combine(first, second)


def loaded(*tables: Any) -> Any:
    """Return the tables in memory."""
    return dask.compute(*tables, traverse=False)


def header(X: Any) -> Any:
    """Return a table in memory that has the columns of X."""
    if not is_dask(X):
        return X
    if X.ndim != 2:
        raise ValueError(f"`X` must have shape (rows, inputs); got {X.shape}.")
    return np.empty((0, X.shape[1])) if isinstance(X, da.Array) else X._meta


def _as_array(table: Any) -> Any:
    """Return a Dask array whose chunks hold whole rows."""
    if not isinstance(table, da.Array):
        return table.astype(np.float64).to_dask_array()
    if table.ndim != 2 or table.numblocks[1] == 1:
        return table
    if np.isnan(table.size):
        return table.rechunk({1: -1})
    return table.rechunk((max(table.chunksize[0] // table.numblocks[1], 1), -1))  # no larger


def aligned(X: Any, y: Any, sample_weight: Any) -> list[Any]:
    """Return X, y and any weights as Dask arrays, cut at the same known rows."""
    given = {"X": X, "y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    arrays: dict[str, Any] = {
        name: _as_array(table) if is_dask(table) else finite_array(table, name)
        for name, table in given.items()
    }
    for name, array in arrays.items():
        if np.isnan(array.size):
            arrays[name] = array.copy().compute_chunk_sizes()
    n, cuts = len(arrays["X"]), next(filter(is_dask, arrays.values())).chunks[0]
    if np.isscalar(sample_weight):
        arrays["sample_weight"] = da.full(n, read_weights(sample_weight, 1)[0], chunks=(cuts,))
    for (name, array), ndims in zip(arrays.items(), [[2], [1, 2], [1]], strict=False):
        if array.ndim not in ndims or 0 in array.shape[1:]:
            raise ValueError(f"`{name}` cannot have shape {array.shape}.")
        if len(array) != n:
            raise ValueError(f"`X` has {n} rows, but `{name}` has {len(array)}.")
    return [_cut(array, (cuts, *array.shape[1:])) for array in arrays.values()]


def _cut(array: Any, chunks: tuple[Any, ...]) -> Any:
    return array.rechunk(chunks) if is_dask(array) else da.from_array(array, chunks, name=False)


def read_chunks(arrays: list[Any]) -> DaskChunks:
    """Return aligned arrays as chunks, each of which is checked whenever it is read."""
    starts = np.cumsum([0, *arrays[0].chunks[0][:-1]]).tolist()
    # Optimised apart, X and y would each compute whatever they have in common.
    blocks = [array.to_delayed(optimize_graph=False).ravel() for array in arrays]
    return DaskChunks(list(zip(starts, *blocks, strict=True)), _read_chunk)


def _read_chunk(start: int, X: Any, y: Any, sample_weight: Any = None) -> Chunk | None:
    if not len(X):
        return None
    with _naming_rows(lambda row: str(start + row)):
        points, values = finite_array(X, "X"), finite_array(y, "y").reshape(len(X), -1)
        weights = None if sample_weight is None else read_weights(sample_weight, len(X))
    rows = Chunk(points, values, weights, np.arange(start, start + len(X)))
    if weights is None:
        return rows
    return rows.take(np.flatnonzero(weights)) if weights.any() else None


@contextmanager
def _naming_rows(name: Callable[[int], str]) -> Iterator[None]:
    """Make an error about a row of one chunk say where that row is in the whole."""
    try:
        yield
    except ValueError as error:
        message = re.sub(r"(?<=in row )\d+", lambda row: name(int(row[0])), str(error))
        raise ValueError(message) from None


def map_rows(function: Callable[[Array], Array], X: Any, shape: tuple[int, ...]) -> Any:
    """Return a lazy array of the function's results, which have this shape for each row of X."""
    X = _as_array(X)
    starts = np.cumsum([0, *X.chunks[0][:-1]])
    places = da.from_array(np.column_stack([np.arange(len(starts)), starts]), chunks=(1, 2))
    return da.blockwise(
        _map_chunk,
        "ik"[: 1 + len(shape)],
        *(X, "ij", places, "il", delayed(_Portable(function)), None, shape, None),
        new_axes=dict(zip("k", shape, strict=False)),
        adjust_chunks={"i": X.chunks[0]},
        align_arrays=False,
        concatenate=True,
        meta=np.empty((0, *shape)),
    )


def _map_chunk(X: Any, place: Array, predict: _Portable, shape: tuple[int, ...]) -> Array:
    index, start = place[0]
    with _naming_rows(
        lambda row: f"{row} of chunk {index:.0f}" if np.isnan(start) else f"{start + row:.0f}"
    ):
        points = finite_array(X, "X")
    return predict.function(points).reshape(-1, *shape) if len(points) else np.empty((0, *shape))
