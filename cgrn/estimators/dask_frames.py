"""Dask data frames, with their rows kept paired.

After a merge, `set_index` or shuffle, the order of a partition's rows changes from one run to the
next, and each frame that is turned into an array by itself gets a run of its own.
"""

# mypy: disable-error-code="import-untyped, import-not-found, no-untyped-call"

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from dask.base import compute

from cgrn._native.types import Array
from cgrn.model.frames import refuse_times
from cgrn.model.kinds import Kinds
from cgrn.model.labels import to_numbers


def as_arrays(frames: dict[str, Any]) -> dict[str, Any]:
    """Return frames and series as Dask arrays. Those cut from one table are read in one run."""
    arrays: dict[str, Any] = {}
    while waiting := {name: frame for name, frame in frames.items() if name not in arrays}:
        first = next(iter(waiting.values()))
        related = {name: frame for name, frame in waiting.items() if _are_related(first, frame)}
        join = partial(_side_by_side, list(related))
        meta = join(*(frame._meta for frame in related.values()))
        table = first.map_partitions(
            join, *list(related.values())[1:], meta=meta, align_dataframes=False
        )
        columns, start = table.to_dask_array().compute_chunk_sizes(), 0
        for name, frame in related.items():
            width = len(frame.columns) if frame.ndim == 2 else 1
            arrays[name] = columns[:, slice(start, start + width) if frame.ndim == 2 else start]
            start += width
    return arrays


def _are_related(first: Any, second: Any) -> bool:
    steps = [{step._name for step in frame.expr.walk()} for frame in (first, second)]
    return first.npartitions == second.npartitions and not steps[0].isdisjoint(steps[1])


def _side_by_side(names: list[str], *parts: Any) -> Any:
    for name, part in zip(names, parts, strict=True):
        refuse_times(part, name)
        if len(part) != len(parts[0]):
            raise ValueError(
                f"A partition of `{names[0]}` has {len(parts[0])} rows, but that of `{name}` has "
                f"{len(part)}. Filter the table first, and then take its columns."
            )
    numbers = np.column_stack([part.astype(np.float64) for part in parts])
    return pd.DataFrame(numbers, parts[0].index)


def with_every_level(X: Any, declared: Kinds) -> Any:
    """Return a frame in memory of the types of X, whose columns of labels hold each one twice."""
    has_levels = [k == "category" or t.kind == "O" for k, t in zip(declared, X.dtypes, strict=True)]
    if not any(has_levels):
        return X._meta_nonempty
    columns = [X.iloc[:, j] for j in range(len(declared))]
    found = compute(
        *(
            c.drop_duplicates() if has else c._meta_nonempty
            for c, has in zip(columns, has_levels, strict=True)
        )
    )
    rows = np.arange(2 * max(map(len, found)))
    return pd.concat([one.iloc[rows % len(one)].reset_index(drop=True) for one in found], axis=1)


def as_numbers(X: Any, kinds: Kinds) -> Any:
    """Return the frame with codes for levels and seconds for times."""
    meta = pd.DataFrame(np.empty((0, len(kinds))), X._meta.index, X.columns)
    return X.map_partitions(partial(_as_numbers, kinds), meta=meta)


def _as_numbers(kinds: Kinds, part: Any) -> Any:
    return pd.DataFrame(to_numbers(part, kinds, "X"), part.index, part.columns)


def map_partitions(function: Callable[[Any, str], Array], X: Any) -> Any:
    """Return ``function(rows, their partition's name)`` as a series or frame on X's index."""
    return X.map_partitions(_labelled, function, meta=_labelled(X._meta, function))


def _labelled(part: Any, function: Callable[[Any, str], Array], partition_info: Any = None) -> Any:
    refuse_times(part, "X")
    number = partition_info and partition_info["number"]
    results = function(part.astype(np.float64), f"partition {number}")
    return (pd.Series if results.ndim == 1 else pd.DataFrame)(results, part.index)
