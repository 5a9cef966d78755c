"""Axes that suit the kind of a column: logarithmic, of dates, or of levels."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatterSciNotation, MultipleLocator

from cgrn._native.types import Array
from cgrn.model import axes, transforms
from cgrn.model.kinds import Category, Kind, Log, Periodic
from cgrn.plot.canvas import LITERAL

_DAY = 86_400.0  # seconds; Matplotlib counts time in days
_MOST_LEVELS_NAMED, _LETTERS_SIDE_BY_SIDE = 16, 28


def placed(kind: Kind, numbers: Any) -> Array:
    """Return where an input's numbers go on its axis."""
    if isinstance(kind, Category):
        return transforms.positions(kind, np.asarray(numbers))
    if axes.is_time(kind):
        return np.asarray(numbers / _DAY + dates.date2num(np.datetime64(0, "s")))  # type: ignore[no-untyped-call]
    return np.asarray(numbers)


def titled(kind: Kind, name: str) -> str:
    """Return an axis's title."""
    return f"{name} (s)" if kind == "duration" else name


def worded(kind: Kind, number: float) -> str:
    """Return an input's value for a caption."""
    if isinstance(kind, Category):
        return str(axes.as_given(kind, np.array(number)))
    if axes.is_time(kind):
        return str(np.datetime_as_string(np.datetime64(round(number), "s"), "auto"))
    return f"{number:.4g}" + " s" * (kind == "duration")


def set_scale(ax: Axes, side: str, kind: Kind, lower: float, upper: float) -> None:
    """Give the axis "x" or "y" the scale and the ticks of a column that spans lower to upper."""
    axis = getattr(ax, f"{side}axis")
    # A logarithm that the fit chose is worth its axis only across a decade or more.
    if kind == "log" or (isinstance(kind, Log) and 0 < 10 * lower <= upper):
        ax.set(**{f"{side}scale": "log"})
        # Labels between the decades would run together.
        axis.set_minor_formatter(LogFormatterSciNotation(minor_thresholds=(0.9, 0.1)))
    elif isinstance(kind, Log) and lower <= 0 < 10 * kind.shift <= upper:
        getattr(ax, f"set_{side}scale")("symlog", linthresh=10 ** np.ceil(np.log10(kind.shift)))
    elif isinstance(kind, Category):
        step = -(-len(kind.levels) // _MOST_LEVELS_NAMED)
        names = list(map(str, kind.levels))[::step]
        style: dict[str, Any] = {}
        if len(names) * (1 + max(map(len, names))) > _LETTERS_SIDE_BY_SIDE:
            style = {"rotation": 35 if len(names) <= 8 else 90, "fontsize": "small"}
            style |= {"ha": "right", "va": "center", "rotation_mode": "anchor"}
        axis.set_ticks(range(0, len(kind.levels), step), names, **style, **LITERAL)
        ax.set(**{f"{side}lim": (-0.5, len(kind.levels) - 0.5)})
    elif axes.is_time(kind):
        locator = dates.AutoDateLocator(minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif isinstance(kind, Periodic) and kind.period % 4 == 0 and upper - lower > kind.period / 2:
        axis.set_major_locator(MultipleLocator(kind.period / 4))
