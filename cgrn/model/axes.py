"""A network's inputs as the axes of a grid or a plot: their names, values and scales."""

import datetime
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array
from cgrn.model import labels, transforms
from cgrn.model.inputs import names_or_default
from cgrn.model.kinds import Category, Kind, Periodic, Sphere
from cgrn.model.network import Network

CLOCK = r"^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"
_DURATION = re.compile(r"(.+?)\s*(ms|s|min|h|d|w)", re.IGNORECASE)
_MOST_DEGREES = {"longitude": 360, "latitude": 90}
_SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def network_of(model: Any) -> Network:
    """Return a network, or that of a fitted estimator."""
    if isinstance(network := getattr(model, "network_", model), Network):
        return network
    raise ValueError(
        "`model` must be a Network, or a fitted estimator with a `network_`; "
        f"got {type(model).__name__}."
    )


def input_names(network: Network) -> list[str]:
    """Return the names of the inputs, which by default are x0, x1, ..."""
    return names_or_default(network.input_names, "x", network.n_inputs)


def position(choice: int | str, names: list[str], argument: str) -> int:
    """Return the place of an input or an output that is given by its name or its number."""
    if isinstance(choice, str) and choice in names:
        return names.index(choice)
    if choice in range(len(names)):
        return int(choice)
    raise ValueError(
        f"`{argument}` must be one of {names}, or from 0 to {len(names) - 1}; got {choice!r}."
    )


def positions(inputs: Sequence[int | str] | int | str, names: list[str]) -> list[int]:
    """Return the places of some inputs, or of one that is given alone."""
    is_alone = isinstance(inputs, str) or not isinstance(inputs, Iterable)
    choices: Any = [inputs] if is_alone else inputs
    return [position(choice, names, "inputs") for choice in choices]


def is_time(kind: Kind) -> bool:
    """Return whether an input of this kind is in seconds since 1970."""
    return kind == "time" or (isinstance(kind, Periodic) and kind.is_time)


def geographic_name(network: Network, j: int) -> str | None:
    """Return "longitude" or "latitude" if input j is that, by its kind or by its name and range."""
    if isinstance(kind := network.inputs[j], Sphere):
        return "longitude" if j == kind.longitude else "latitude"
    name = input_names(network)[j].lower()
    size = max(-network.domain.lower[j], network.domain.upper[j])
    known = (own for own, most in _MOST_DEGREES.items() if name in (own, own[:3]) and size <= most)
    return next(known, None)


def to_number(value: Any, kind: Kind, what: str, is_step: bool = False) -> float:
    """Return what C takes for a number, a level, a time or a duration, any of which may be text."""
    if isinstance(kind, Category):
        for level, code in zip(kind.levels, kind.codes.tolist(), strict=True):
            if value == level or value == str(level):
                return float(code)
        with suppress(TypeError, ValueError):  # a number is its own code, however it is spelled
            if not kind.is_text and float(value) in kind.codes:
                return float(value)
        raise ValueError(f"{what} must be one of {list(kind.levels)!r:.300}; got {value!r}.")
    with suppress(TypeError, ValueError):
        entry = _parse(value, kind, is_step) if isinstance(value, str) else value
        own = "duration" if isinstance(entry, datetime.timedelta | np.timedelta64) else kind
        is_plain = not labels.takes_labels((kind,))
        number = labels.to_numbers([[entry]], ("linear" if is_plain else own,), "X").item()
        if np.isfinite(number):
            return float(number)
    wanted = "a finite number"
    if kind == "time" and not is_step:
        wanted = "a date, such as 2024-01-31"
    elif labels.takes_labels((kind,)):
        wanted = "a time, or a duration such as '6h'"
    raise ValueError(f"{what} must be {wanted}; got {value!r}.")


def _parse(text: str, kind: Kind, is_step: bool) -> float | datetime.datetime:
    if not labels.takes_labels((kind,)):
        return float(text)
    if is_step or kind != "time":  # or the year 2024 would be a second in 1970
        if match := _DURATION.fullmatch(text):
            return float(match[1]) * _SECONDS[match[2].lower()]
        if match := re.fullmatch(CLOCK, text):
            return 3600 * float(match[1]) + 60 * float(match[2]) + float(match[3] or 0)
        with suppress(ValueError):
            return float(text)
    return datetime.datetime.fromisoformat(text)


def read_held(network: Network, at: Mapping[Any, Any]) -> dict[int, float]:
    """Return the numbers at which some inputs, given by name or by place, are held."""
    if not isinstance(at, Mapping):
        raise ValueError(f"`at` must be a dict, by the input's name or place; got {at!r}.")
    names = input_names(network)
    places = {position(key, names, "at"): value for key, value in at.items()}
    return {j: to_number(v, network.inputs[j], f"`at` for {names[j]}") for j, v in places.items()}


def even_nodes(kind: Kind, lower: float, upper: float, count: int) -> Array:
    """Return nodes from lower to upper, even in the input's own scale; or a category's codes."""
    if isinstance(kind, Category):
        return kind.codes
    ends = transforms.take_logs((kind,), np.array([[lower], [upper]]))
    nodes = transforms.undo_logs((kind,), np.linspace(ends[0], ends[1], count))[:, 0]
    nodes[-1], nodes[0] = upper, lower
    return nodes.clip(lower, upper)


def as_given(kind: Kind, numbers: Array) -> NDArray[Any]:
    """Return an input's numbers as its levels, times in UTC or durations, if it has those."""
    if isinstance(kind, Category):
        return np.array(kind.levels)[kind.codes.searchsorted(numbers)]
    if labels.takes_labels((kind,)):
        return np.rint(np.multiply(numbers, 1e6)).astype("M8[us]" if is_time(kind) else "m8[us]")
    return numbers
