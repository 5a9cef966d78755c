"""Axes that suit the kind of a column: logarithmic, of dates, or of levels."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import (
    LogFormatterSciNotation,
    LogLocator,
    MaxNLocator,
    MultipleLocator,
    NullFormatter,
)

from cgrn._native.types import Array
from cgrn.model import axes, transforms
from cgrn.model.kinds import Category, Kind, Log, Periodic
from cgrn.plot.canvas import LITERAL

_DAY = 86_400.0  # seconds; Matplotlib counts time in days
_MOST_LEVELS_NAMED, _LETTERS_SIDE_BY_SIDE, _MOST_LOG_TICKS = 16, 28, 8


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
        return str(np.datetime_as_string(np.datetime64(round(number), "s"), "auto")).replace(
            "T", " "
        )
    return f"{number:.4g}" + " s" * (kind == "duration")


class _LogTicks(LogLocator):
    """Matplotlib's own may leave an axis with a single number, from which no scale can be read."""

    axis: Axis

    def tick_values(self, vmin: float, vmax: float) -> Any:
        low, high = sorted((vmin, vmax))
        most = min(self.axis.get_tick_space(), _MOST_LOG_TICKS)
        if 0 < high < 5 * low:
            return MaxNLocator(max(most - 1, 2), steps=[1, 2, 5, 10]).tick_values(low, high)
        if 0 < high < 1000 * low:
            for digits in (1, 2, 5), (1, 3):
                ticks = np.array(LogLocator(subs=digits, numticks=9).tick_values(low, high))
                if np.count_nonzero((low <= ticks) & (ticks <= high)) <= most:
                    return ticks
        return super().tick_values(vmin, vmax)


class _LogNumbers(LogFormatterSciNotation):
    """Writes plain numbers while they are short, and else powers of ten."""

    axis: Axis

    def __call__(self, x: float, pos: int | None = None) -> str:
        low, high = sorted(self.axis.get_view_interval())
        return f"{x:g}" if low > 1e-4 and high < 1e5 else super().__call__(x, pos)


def tick_logarithms(axis: Axis) -> None:
    """Put readable numbers along a logarithmic axis, however few decades it spans."""
    axis.set_major_locator(_LogTicks())
    axis.set_major_formatter(_LogNumbers(minor_thresholds=(np.inf, np.inf)))
    axis.set_minor_formatter(NullFormatter())


def set_scale(ax: Axes, side: str, kind: Kind, lower: float, upper: float) -> None:
    """Give the axis "x" or "y" the scale and the ticks of a column that spans lower to upper."""
    axis = getattr(ax, f"{side}axis")
    # A logarithm that the fit chose is worth its axis only across a decade or more.
    if kind == "log" or (isinstance(kind, Log) and 0 < 10 * lower <= upper):
        ax.set(**{f"{side}scale": "log"})
        tick_logarithms(axis)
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
