"""Checks of the estimators' options."""

from collections.abc import Sequence
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.errors import InputError
from cgrn.model.inputs import as_metric


def invalid(name: str, wanted: str, value: Any, default: str | None = None) -> InputError:
    """Return the error for an option that is not what is wanted, nor the word for its default."""
    wanted = wanted if default is None else f"{default!r} or {wanted}"
    return InputError(f"{{{name}}} must be {{wanted}}; got {{got!r}}.", wanted=wanted, got=value)


def choice(name: str, value: Any, choices: Sequence[str], otherwise: str = "") -> str:
    """Return `value` if it is one of the choices."""
    if isinstance(value, str) and value in choices:
        return value
    listed = ", ".join(map(repr, choices)) + (otherwise and f", or {otherwise}")
    raise invalid(name, f"one of {listed}", value)


def positive(name: str, value: Any, default: str | None) -> float | None:
    """Return a positive number, or None if `value` is the word that stands for the default."""
    if isinstance(value, str | None) and value == default:
        return None
    if isinstance(value, Real) and isfinite(value) and float(value) > 0:
        return float(value)
    raise invalid(name, "a positive number", value, default)


def whole(name: str, value: Any, least: int, default: str | None, reason: str = "") -> int | None:
    """Return a whole number, or None if `value` is the word that stands for the default."""
    if isinstance(value, str | None) and value == default:
        return None
    if isinstance(value, Integral) and value is not True and int(value) >= least:
        return int(value)
    raise invalid(name, f"a whole number of at least {least}{reason}", value, default)


def flag(name: str, value: Any) -> bool:
    """Return a value that is True or False."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise invalid(name, "True or False", value)


def given_metric(value: ArrayLike, n_inputs: int) -> Array:
    """Return a metric that was given as an array."""
    W = as_metric(value, n_inputs, "metric").copy()
    if np.ndim(value) == 0 or not W.any():
        raise invalid("metric", "a diagonal or a matrix that is not zero", value)
    return W
