"""Axes, labels and marks that the plots share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter
from numpy.typing import NDArray

from cgrn._native.types import Array

# Names are the user's text: dollar signs in them are not mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

_PANELS_PER_ROW, _MOST_PANELS, _MOST_NAMED = 4, 16, 3
_BAND = "±2 standard deviations"
_FEW_POINTS, _MOST_VECTOR_POINTS = 300, 5000


def one_panel(ax: Axes | None) -> Axes:
    """Return the given axes, or those of a new figure."""
    if ax is None:
        ax = pyplot.subplots(figsize=(5.6, 4.2), layout="constrained")[1]
        _space_ticks(ax, 5)
    return ax


def panels(axes: Sequence[Axes] | None, count: int, is_shared: bool = True) -> list[Axes]:
    """Return the given axes, or those of a new figure, which may share one vertical scale."""
    if axes is not None:
        given = list(np.ravel(np.array(axes, object)))
        if len(given) != count:
            raise ValueError(f"`axes` must hold {count} axes; got {len(given)}.")
        return given
    rows = -(-count // _PANELS_PER_ROW)
    columns = -(-count // rows)
    size = (0.8 + (2.4 if is_shared else 3.4) * columns, 0.3 + 2.4 * rows)
    grid = pyplot.subplots(
        rows, columns, sharey=is_shared, squeeze=False, figsize=size, layout="constrained"
    )[1].ravel()
    for spare in grid[count:]:
        spare.remove()
    for ax in grid[:count]:
        _space_ticks(ax, 3)
    return list(grid[:count])


class _ShortNumbers(ScalarFormatter):
    """Takes out a power of ten, unless the range is small beside its offset, as on a map."""

    def set_locs(self, locs: list[float]) -> None:
        low, high = min(locs, default=0), max(locs, default=0)
        is_map = high - low < 0.2 * abs(high)
        self.set_powerlimits((-4, 7) if is_map else (-3, 5))
        super().set_locs(locs)


def _space_ticks(ax: Axes, n_intervals: int) -> None:
    """Keep the ticks few enough, and their numbers short enough, not to run together."""
    ax.locator_params("x", nbins=n_intervals, min_n_ticks=2)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(_ShortNumbers())


def label(ax: Axes, x: str, y: str) -> None:
    """Name the two axes."""
    ax.set_xlabel(x, **LITERAL)
    label_up(ax, y)


def label_up(ax: Axes, name: str) -> None:
    """Name the vertical axis, unless the panel has no numbers up its side."""
    if any(tick.label1.get_visible() for tick in ax.yaxis.get_major_ticks()):
        ax.set_ylabel(name, **LITERAL)


def line_with_band(ax: Axes, x: Array, y: Array, band: Array | None, **style: Any) -> Any:
    """Draw a line and any band, (2, points). Return the line's colour."""
    color = ax.plot(x, y, **style)[0].get_color()
    if band is not None:
        ax.fill_between(x, band[0], band[1], color=color, alpha=0.25, linewidth=0, label=_BAND)
    return color


def levels_with_bars(ax: Axes, x: Array, y: Array, band: Array | None, **style: Any) -> Any:
    """Draw the same at the levels of a category, which no line may join."""
    color = ax.plot(x, y, "s", markersize=5, **style)[0].get_color()
    if band is not None:
        ax.vlines(x, band[0], band[1], color=color, label=_BAND)
    return color


def shade(ax: Axes, x: Array, is_outside: NDArray[np.bool_], margin: float) -> None:
    """Grey each stretch of the rising x that is outside the data."""
    changes = np.flatnonzero(np.diff(is_outside, prepend=False, append=False))
    for first, end in changes.reshape(-1, 2):
        name = "_" * bool(ax.patches) + "outside the data"  # one entry in a legend
        ends = x[first] - margin, x[end - 1] + margin
        ax.axvspan(*ends, color="0.92", linewidth=0, zorder=0, label=name)


def first_few(items: list[str], joint: str) -> str:
    """Join as many items as a caption has room for."""
    return joint.join(items[:_MOST_NAMED]) + " ..." * (len(items) > _MOST_NAMED)


def largest(sizes: list[Any]) -> list[int]:
    """Return the places of as many of the largest as get a panel."""
    return sorted(np.argsort(sizes, kind="stable")[-_MOST_PANELS:].tolist())


def admit_omissions(drawn: list[Axes], total: int, noun: str) -> None:
    """Say so if some panels were left out."""
    if len(drawn) < total:
        drawn[0].figure.suptitle(f"The {len(drawn)} of {total} {noun} with the largest effects")


def dots(ax: Axes, x: Array, y: Array, **style: Any) -> None:
    """Draw points, smaller and fainter the more there are."""
    shrink = min(_FEW_POINTS / max(len(x), 1), 1) ** 0.3
    ax.plot(
        x,
        y,
        "o",
        markersize=max(4 * shrink, 1),
        markeredgewidth=0.5 * shrink,
        alpha=max(0.9 * shrink, 0.2),
        rasterized=len(x) > _MOST_VECTOR_POINTS,
        **style,
    )
