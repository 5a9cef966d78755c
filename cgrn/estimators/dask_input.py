"""Dask arrays and data frames as chunks of rows. It is imported only when a user passes one."""

# mypy: disable-error-code="import-untyped, import-not-found, no-untyped-call"

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from itertools import count, zip_longest
from typing import Any

import cloudpickle
import dask.array as da
import numpy as np
from dask.base import compute, get_scheduler
from dask.callbacks import Callback
from dask.delayed import delayed

from cgrn._native.progress import progress
from cgrn._native.types import Array
from cgrn.data.observations import Observations
from cgrn.data.outliers import refuse_overflow
from cgrn.errors import InputError
from cgrn.estimators.tables import is_dask, read_weights
from cgrn.model.inputs import finite_array
from cgrn.model.kinds import Kinds
from cgrn.model.labels import takes_labels, to_numbers


class _Portable:
    """A function that travels as one string of bytes.

    Dask would send its arrays apart, and they would arrive unaligned, which C cannot read.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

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
        parts = visits = [delayed(_visit)(read, *blocks) for blocks in self._blocks]
        while len(parts) > 1:
            parts = [delayed(_join)(combine, *two) for two in zip_longest(parts[::2], parts[1::2])]
        if (result := _compute_with_progress(parts[0], visits)) is None:
            raise ValueError("There is no row, or `sample_weight` is zero in every row.")
        return deepcopy(result)  # aligned and writeable


def _compute_with_progress(result: Any, steps: list[Any]) -> Any:
    client: Any = getattr(get_scheduler(), "__self__", None)
    done, keys = count(1), {step.key for step in steps}
    with progress("a pass over the chunks", len(steps), show=True) as report:
        if not hasattr(client, "cancel"):

            def after_task(key: object, *_: object) -> None:
                if key in keys:
                    report(next(done))

            return result.compute(
                callbacks=[*Callback.active, (None, None, None, after_task, None)]
            )
        # Futures of the steps themselves would keep all their sums in memory.
        futures = client.compute([result, *map(delayed(type), steps)])
        try:
            for future in futures[1:]:
                future.add_done_callback(lambda _: report(next(done)))
            # Unlike `result()`, this frees the thread of a worker that is itself running the fit.
            return delayed(futures[0]).compute()
        finally:
            client.cancel(futures)  # Ctrl-C stops the workers too


def _visit(read: _Portable, *blocks: Any) -> Any:
    return read(*blocks)


def _then(read: Callable[..., Any], task: Callable[[Any], Any], *blocks: Any) -> Any:
    return None if (chunk := read(*blocks)) is None else task(chunk)


def _join(combine: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    return second if first is None else first if second is None else combine(first, second)


def loaded(*tables: Any) -> Any:
    """Return the tables in memory."""
    return compute(*tables, traverse=False)


def header(X: Any) -> Any:
    """Return a table in memory that has the columns of X."""
    if not is_dask(X):
        return X
    if X.ndim != 2:
        raise ValueError(f"`X` must have shape (rows, inputs); got {X.shape}.")
    return np.empty((0, X.shape[1])) if isinstance(X, da.Array) else X._meta


def with_every_level(X: Any, header: Any, declared: Kinds) -> Any:
    """Return a table in memory that has the types of X, and each level of its categories."""
    if _is_frame(X):
        from cgrn.estimators import dask_frames

        return dask_frames.with_every_level(X, declared)
    if not is_dask(X) or "category" not in declared:
        return header
    levels = compute(
        *(da.unique(X[:, j]) if k == "category" else [0] for j, k in enumerate(declared))
    )
    return np.column_stack([np.resize(one, max(map(len, levels))) for one in levels])


def as_numbers(X: Any, kinds: Kinds) -> Any:
    """Return X with codes for levels and seconds for times: lazily, for a Dask frame."""
    if not takes_labels(kinds) or isinstance(X, da.Array):
        return X
    if not is_dask(X):
        return to_numbers(X, kinds, "X")
    from cgrn.estimators import dask_frames

    return dask_frames.as_numbers(X, kinds)


def _is_frame(table: Any) -> bool:
    return is_dask(table) and not isinstance(table, da.Array)


def _in_whole_rows(table: Any) -> Any:
    """Return a Dask array with its columns in one chunk."""
    if table.ndim != 2 or table.numblocks[1] == 1:
        return table
    if np.isnan(table.size):
        return table.rechunk({1: -1})
    return table.rechunk((max(table.chunksize[0] // table.numblocks[1], 1), -1))  # no larger


def aligned(X: Any, y: Any, sample_weight: Any) -> list[Any]:
    """Return X, y and any weights as Dask arrays, cut at the same known rows."""
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    given = {"X": X, "y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    if frames := {name: table for name, table in given.items() if _is_frame(table)}:
        from cgrn.estimators.dask_frames import as_arrays

        given |= as_arrays(frames)
    arrays: dict[str, Any] = {
        name: _in_whole_rows(table) if is_dask(table) else finite_array(table, name)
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


def _read_chunk(start: int, X: Any, y: Any, sample_weight: Any = None) -> Observations | None:
    if not len(X):
        return None
    with _naming_rows(start):
        points, values = finite_array(X, "X"), finite_array(y, "y").reshape(len(X), -1)
        weights = None if sample_weight is None else read_weights(sample_weight, len(X))
    rows = Observations(points, values, weights, np.arange(start, start + len(X)))
    if weights is not None:
        if not weights.any():
            return None
        rows = rows.take(np.flatnonzero(weights))
    refuse_overflow(rows)
    return rows


@contextmanager
def _naming_rows(place: int | str) -> Iterator[None]:
    """Make an error about a chunk's row say where it is, from the chunk's first row or its name."""
    try:
        yield
    except InputError as error:
        rows = (
            f"{row} of {place}" if isinstance(place, str) else place + row for row in error.rows
        )
        raise error.with_rows(rows) from None


def map_rows(function: Callable[[Array], Array], X: Any, shape: tuple[int, ...]) -> Any:
    """Return the function's results, which have this shape for each row of X, lazily."""
    evaluate = _Portable(partial(_evaluate, function, shape))
    if _is_frame(X):
        from cgrn.estimators.dask_frames import map_partitions

        return map_partitions(evaluate, X)
    X = _in_whole_rows(X)
    starts = np.cumsum([0, *X.chunks[0][:-1]])
    places = [f"chunk {i}" if np.isnan(start) else int(start) for i, start in enumerate(starts)]
    return da.blockwise(
        _evaluate_block,
        "ik"[: 1 + len(shape)],
        *(X, "ij", da.from_array(np.array(places, object), 1), "i", delayed(evaluate), None),
        new_axes=dict(zip("k", shape, strict=False)),
        adjust_chunks={"i": X.chunks[0]},
        align_arrays=False,
        concatenate=True,
        meta=np.empty((0, *shape)),
    )


def _evaluate_block(X: Any, place: Any, evaluate: _Portable) -> Any:
    return evaluate(X, place[0])


def _evaluate(
    function: Callable[[Array], Array], shape: tuple[int, ...], X: Any, place: int | str
) -> Array:
    if not len(X):
        return np.empty((0, *shape))
    with _naming_rows(place):
        return function(finite_array(X, "X")).reshape(-1, *shape)
