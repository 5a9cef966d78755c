"""The kinds of input and output: what the user knows of a column beyond its numbers."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

from cgrn._native.types import Array

# What the sum sees of a periodic input or a category, by their numbers in the file format.
Form: TypeAlias = Literal["vector", "scalar", "both"]
FORMS: tuple[Form, ...] = ("vector", "scalar", "both")

DEGREES = 360.0  # in a turn of longitude
_EXACT_INTEGERS = 2**53


def _check_form(form: str) -> None:
    if form not in FORMS:
        raise ValueError(f"`form` must be one of {FORMS}; got {form!r}.")


def _set(kind: object, **fields: object) -> None:
    for name, value in fields.items():
        object.__setattr__(kind, name, value)


def _number(value: object, name: str) -> float:
    if not isinstance(value, Real) or isinstance(value, np.timedelta64):
        raise TypeError(f"`{name}` must be a number; got {value!r}.")
    return float(value)


@dataclass(frozen=True, repr=False)
class Periodic:
    """An angle, a phase or a time of day: x and x + period are the same.

    Parameters
    ----------
    period : float or timedelta
        With a timedelta, the input is a time, and `period` and `start` are kept in seconds.
    start : float
        An output lies in [start, start + period). An input may lie anywhere.
    form : {"vector", "scalar", "both"}
        What the terms see of an input: the cosine and the sine of 2 pi x / period; x brought into
        [start, start + period); or all three. A fit sets this itself.
    """

    period: float
    start: float = 0.0
    form: Form = field(default="vector", kw_only=True)
    is_time: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        given: Any = self.period
        if isinstance(given, datetime.timedelta | np.timedelta64):
            _set(self, period=np.timedelta64(given) / np.timedelta64(1, "s"), is_time=True)
        _set(self, period=_number(self.period, "period"), start=_number(self.start, "start"))
        _check_form(self.form)
        end = self.start + self.period
        if not (self.period >= np.finfo(float).tiny and isfinite(end) and self.start < end):
            raise ValueError(f"A period must be positive, and its start finite; got {self}.")

    def __repr__(self) -> str:
        options = [f"start={self.start!r}"] * bool(self.start)
        options += [f"form={self.form!r}"] * (self.form != "vector")
        options += ["is_time=True"] * self.is_time
        return f"Periodic({', '.join([repr(self.period), *options])})"


@dataclass(frozen=True)
class Bounded:
    """An output that never leaves [lower, upper]. Samples may lie on a bound.

    The output is the network's sum s, clipped. Within `margin` of a bound, the distance to it is
    margin (6 v^3 - 8 v^4 + 3 v^5), where v is that of s in margins: two derivatives are then
    continuous, and no value moves by more than a fifth of the margin.

    Parameters
    ----------
    lower, upper : float or None
        None or an infinity leaves that side open.
    margin : float, optional
        At most half of upper - lower. A fit chooses it if it is None; in a `Network` that means 0.
    """

    lower: float = -inf
    upper: float = inf
    margin: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        lower = -inf if self.lower is None else _number(self.lower, "lower")
        upper = inf if self.upper is None else _number(self.upper, "upper")
        _set(self, lower=lower, upper=upper)
        if not (lower < upper and (isfinite(lower) or isfinite(upper))):
            raise ValueError(f"Bounded needs a finite bound, and lower < upper; got {self}.")
        if self.margin is not None:
            _set(self, margin=_number(self.margin, "margin"))
            if not (isfinite(self.margin) and 0 <= self.margin <= upper / 2 - lower / 2):
                raise ValueError(f"`margin` must be from 0 to half of upper - lower; got {self}.")


@dataclass(frozen=True)
class Log:
    """An input seen as ln(x + shift), which goes on along its tangent where x + shift < knee.

    Unlike "log", it has a value at every finite x. Fits use it for the logarithms that they choose.
    """

    shift: float
    knee: float

    def __post_init__(self) -> None:
        _set(self, shift=_number(self.shift, "shift"), knee=_number(self.knee, "knee"))
        if not (isfinite(self.shift) and np.finfo(float).tiny <= self.knee < inf):
            raise ValueError(f"Log needs a finite shift and a positive knee; got {self}.")


@dataclass(frozen=True)
class Sphere:
    """The kind of both columns of a point on the sphere, in degrees.

    Parameters
    ----------
    longitude, latitude : int
        The indices of the columns.
    seam : float, optional
        If it is given, the terms see both angles, with the longitude in [seam, seam + 360), and
        must join there and at the poles by themselves. Otherwise they see x, y and z.
    """

    longitude: int
    latitude: int
    seam: float | None = None


@dataclass(frozen=True)
class Category:
    """An input that takes one of some levels, which have no order.

    C takes a level as its code. That of a text is its position. A number or a boolean is its own
    code, so that an array means the same in Python and in C; such levels are kept sorted.

    Parameters
    ----------
    levels : sequence of str, of numbers or of bool
    form : {"vector", "scalar", "both"}
        What the terms see: a 0 or a 1 for each level; the level's position; or both.
    """

    levels: tuple[Any, ...]
    form: Form = field(default="vector", kw_only=True)

    def __post_init__(self) -> None:
        _check_form(self.form)
        levels = [] if isinstance(self.levels, str) else list(self.levels)
        if all(isinstance(level, str) and "\0" not in level for level in levels):
            levels = list(map(str, levels))
        elif all(isinstance(level, bool | np.bool_) for level in levels):
            levels = sorted(map(bool, levels))
        elif all(map(_is_code, levels)):
            levels = sorted(int(level) if level % 1 == 0 else float(level) for level in levels)
        else:
            levels = []
        if not levels or len(set(levels)) < len(levels):
            raise ValueError(
                "The levels of a category must differ, and be all texts, all booleans or all "
                f"numbers of at most 2**53; got {self.levels!r:.200}."
            )
        _set(self, levels=tuple(levels))

    @property
    def is_text(self) -> bool:
        """Whether the levels are texts."""
        return isinstance(self.levels[0], str)

    @property
    def codes(self) -> Array:
        """What C takes for each level, in ascending order."""
        return np.array(range(len(self.levels)) if self.is_text else self.levels, np.float64)


def _is_code(level: Any) -> bool:
    if not isinstance(level, Real) or isinstance(level, np.timedelta64):
        return False
    return abs(int(level) if isinstance(level, Integral) else float(level)) <= _EXACT_INTEGERS


Kind: TypeAlias = str | Log | Periodic | Bounded | Sphere | Category
Kinds: TypeAlias = tuple[Kind, ...]

# The names and the classes that each side takes.
NAMES = {"inputs": ("linear", "log", "time", "duration"), "outputs": ("linear", "log")}
CLASSES = {"inputs": (Log, Periodic, Sphere, Category), "outputs": (Periodic, Bounded)}


def is_single(kinds: Kind | Sequence[Kind]) -> bool:
    """Return whether this is one kind for all columns."""
    return isinstance(kinds, str) or not np.iterable(kinds)


def as_kinds(kinds: Kind | Sequence[Kind], count: int, side: str) -> Kinds:
    """Return the kind of each of the "inputs" or "outputs", from one for all or one for each."""
    listed: tuple[Any, ...] = (kinds,) * count if is_single(kinds) else tuple(kinds)  # type: ignore[arg-type]
    names, classes = NAMES[side], CLASSES[side]
    if len(listed) != count or not all(
        kind in names if isinstance(kind, str) else isinstance(kind, classes) for kind in listed
    ):
        known = ", ".join([*map(repr, names), *(known.__name__ for known in classes)])
        raise ValueError(f"`{side}` must be one of {known}, or {count} of those; got {kinds!r}.")
    for kind in listed:
        if isinstance(kind, Sphere):
            pair = [j for j, other in enumerate(listed) if other == kind]
            if pair != sorted([kind.longitude, kind.latitude]):
                raise ValueError(f"{kind} must be the kind of those two inputs; it is of {pair}.")
        if side == "outputs" and isinstance(kind, Periodic) and kind.form != "vector":
            raise ValueError(f"A periodic output has no other form than 'vector'; got {kind}.")
    return tuple(str(kind) if isinstance(kind, str) else kind for kind in listed)


def describe(kinds: Kinds, column: int) -> str:
    """Return a column's kind in a few words, which hold no text of the user's."""
    match kind := kinds[column]:
        case "time":
            return "time, in seconds since 1970-01-01 UTC"
        case "duration":
            return "duration, in seconds"
        case Periodic(period=period, is_time=True):
            return f"time, in seconds since 1970-01-01 UTC, of period {period!r}"
        case Periodic(period=period, start=start) if start:
            return f"period {period!r} from {start!r}"
        case Periodic(period=period):
            return f"period {period!r}"
        case Bounded(lower=lower, upper=upper):
            ends = [f"at least {lower!r}"] * isfinite(lower)
            return " and ".join(ends + [f"at most {upper!r}"] * isfinite(upper))
        case Sphere(longitude=longitude):
            return f"{'longitude' if column == longitude else 'latitude'}, in degrees"
        case Log(shift=shift):
            return f"log, shifted by {shift:.6g}" if shift else "log"
        case Category():
            return "category"
    return str(kind)


def list_codes(category: Category, quote: Callable[[str], str]) -> list[str]:
    """Return a line for each level: its code, and what that stands for unless it is a number."""
    if category.is_text:
        return [f"{code} for {quote(level)}" for code, level in enumerate(category.levels)]
    if isinstance(category.levels[0], bool):
        return [f"{level:d} for {str(level).lower()}" for level in category.levels]
    return list(map(repr, category.levels))
