"""Checks of the estimators' options."""

from collections.abc import Sequence
from math import isfinite
from numbers import Integral, Real
from typing import Any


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
    if isinstance(value, Integral) and int(value) >= least:
        return int(value)
    raise ValueError(
        f"`{name}` must be {default!r} or a whole number of at least {least}{reason}; "
        f"got {value!r}."
    )
