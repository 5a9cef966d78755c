"""Checks of the estimators' options."""

from collections.abc import Sequence
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.model.inputs import as_metric


def choice(name: str, value: Any, choices: Sequence[str], otherwise: str = "") -> str:
    """Return `value` if it is one of the choices."""
    if isinstance(value, str) and value in choices:
        return value
    listed = ", ".join(map(repr, choices)) + (otherwise and f", or {otherwise}")
    raise ValueError(f"`{name}` must be one of {listed}; got {value!r}.")


def positive(name: str, value: Any, default: str | None) -> float | None:
    """Return a positive number, or None if `value` is the word that stands for the default."""
    if isinstance(value, str | None) and value == default:
        return None
    if isinstance(value, Real) and isfinite(value) and float(value) > 0:
        return float(value)
    raise ValueError(f"`{name}` must be a positive number or {default!r}; got {value!r}.")


def whole(name: str, value: Any, least: int, default: str | None, reason: str = "") -> int | None:
    """Return a whole number, or None if `value` is the word that stands for the default."""
    if isinstance(value, str | None) and value == default:
        return None
    if isinstance(value, Integral) and value is not True and int(value) >= least:
        return int(value)
    raise ValueError(
        f"`{name}` must be {default!r} or a whole number of at least {least}{reason}; "
        f"got {value!r}."
    )


def flag(name: str, value: Any) -> bool:
    """Return a value that is True or False."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"`{name}` must be True or False; got {value!r}.")


def view(value: ArrayLike, n_inputs: int) -> Array:
    """Return a metric that was given as an array."""
    W = as_metric(value, n_inputs, "metric").copy()
    if np.ndim(value) == 0 or not W.any():
        raise ValueError(
            f"`metric` must be a diagonal or a matrix that is not zero; got {value!r}."
        )
    return W
