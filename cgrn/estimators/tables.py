"""Reading users' tables, whether they are in memory or not."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.errors import InputError
from cgrn.model.frames import column_names
from cgrn.model.inputs import finite_array


def is_dask(table: object) -> bool:
    """Whether this is a Dask array, data frame or series. Dask is not imported to find out."""
    return type(table).__module__.startswith(("dask.", "dask_expr."))


def names_of_outputs(y: Any) -> list[str] | None:
    """Return the names of a data frame's columns, or of a series."""
    if is_dask(y):
        y = y._meta  # the name of a Dask array is only its key in the graph
    names: list[Any] = list(column_names(y) or [getattr(y, "name", None)])
    return names if all(isinstance(name, str) and name for name in names) else None


def read_weights(sample_weight: ArrayLike, n: int) -> Array:
    """Return a weight of at least 0 for each of n rows."""
    weights = finite_array(sample_weight, "sample_weight")
    if np.isscalar(sample_weight):
        weights = np.full(n, weights[0])
    if weights.shape != (n,):
        raise ValueError(f"`sample_weight` must have shape ({n},); got {weights.shape}.")
    if weights.min() < 0:
        raise InputError("{sample_weight} is negative in row {rows}.", rows=[weights.argmin()])
    return weights
