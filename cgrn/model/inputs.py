"""Users' arrays, checked and converted to plain float64."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.evaluator import MAX_INPUTS
from cgrn._native.scans import first_bad_row
from cgrn._native.types import Array
from cgrn.errors import InputError
from cgrn.model.frames import refuse_times

_FILL = ["drop or fill that row"]


def refuse_masked(array: Any, name: str) -> None:
    """Raise if a masked array has masked entries: converting it would expose what they hide."""
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        row, *column = np.argwhere(np.atleast_1d(array.mask))[0].tolist()
        raise InputError(f"{{{name}}} has a masked entry in row {{rows}}.", _FILL, [row], column)


def finite_array(array: ArrayLike, name: str) -> Array:
    """Return a plain array of at least one dimension, or raise and name the row at fault."""
    if type(array) is not np.ndarray or array.dtype.kind != "f":
        refuse_masked(array, name)
        refuse_times(array, name)
    numbers = np.asarray(array)
    if numbers.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {{{name}}} must be real.")
    numbers = np.ascontiguousarray(numbers, np.float64)
    if not numbers.flags.aligned:
        numbers = numbers.copy()
    row = first_bad_row(numbers)
    if row >= 0:
        message = f"{{{name}}} contains {'NaN' if np.isnan(numbers[row]).any() else 'infinity'}"
        if not np.ndim(array):
            raise InputError(message + ".")
        columns = np.flatnonzero(~np.isfinite(numbers[row])).tolist()
        raise InputError(message + " in row {rows}.", _FILL, [row], columns)
    return numbers


def check_n_inputs(n_inputs: int, name: str) -> None:
    """Raise unless a network can have this many inputs."""
    if not 1 <= n_inputs <= MAX_INPUTS:
        raise InputError(f"{{{name}}} has {n_inputs} columns; a network takes 1 to {MAX_INPUTS}.")


def as_metric(W: ArrayLike, n_inputs: int, name: str) -> Array:
    """Return a scalar, diagonal or matrix as a diagonal, or a matrix no taller than it is wide."""
    matrix = finite_array(W, name)
    if np.ndim(W) == 0:
        return np.full(n_inputs, matrix[0])
    if matrix.ndim > 2 or matrix.shape[-1] != n_inputs or not matrix.size:
        raise InputError(
            f"{{{name}}} must be a number, or have shape ({n_inputs},) or (rows, {n_inputs}); "
            f"got {matrix.shape}."
        )
    # Only W'W matters, and the triangular factor has the same.
    return np.ascontiguousarray(np.linalg.qr(matrix, "r")) if len(matrix) > n_inputs else matrix


def names_or_default(names: Sequence[str] | None, letter: str, count: int) -> list[str]:
    """Return a model's names or, failing those, y for one and y0, y1, ... for more."""
    return list(names or ([f"{letter}{k}" for k in range(count)] if count > 1 else [letter]))
