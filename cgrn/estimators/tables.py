"""Reading users' tables, whether they are in memory or not."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.types import Array, Indices
from cgrn.errors import InputError
from cgrn.model.frames import check_columns, column_names
from cgrn.model.inputs import finite_array
from cgrn.model.labels import is_missing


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


def read_gradients(
    gradients: Any, y_shape: tuple[int, ...], n_inputs: int, names: list[str] | None
) -> Array | None:
    """Return them as (rows, outputs, inputs), with NaN where masked; or None if none is known."""
    labels = column_names(gradients)
    if names and labels and set(labels) == set(names):
        check_columns(gradients, names, "gradients")
    table = np.ma.filled(np.ma.asarray(gradients, np.float64), np.nan)
    wanted = *y_shape, n_inputs
    if [size for size in table.shape if size != 1] != [size for size in wanted if size != 1]:
        raise ValueError(f"`gradients` must have shape {wanted}; got {table.shape}.")
    table = table.reshape(y_shape[0], -1, n_inputs).copy()
    if len(rows := np.flatnonzero(np.isinf(table).any(axis=(1, 2)))):
        message = "{gradients} is infinite in row {row}."
        raise InputError(message, ["give NaN for a slope that is not known"], rows)
    return None if np.isnan(table).all() else table


def read_groups(groups: Any, n: int) -> Indices:
    """Return labels from 0, for labels of any type."""
    given = np.asarray(groups)
    if given.shape not in ((n,), (n, 1)):
        raise ValueError(f"`groups` must have shape ({n},); got {given.shape}.")
    if given.dtype == object:
        is_blank, given = [is_missing(entry) for entry in given.flat], given.astype(str)
    else:
        is_blank = (given != given).ravel().tolist()
    if any(is_blank):
        raise InputError("{groups} has no label in row {row}.", rows=np.flatnonzero(is_blank))
    return np.unique(given.ravel(), return_inverse=True)[1]
