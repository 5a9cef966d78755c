"""What a model looks like along lines through its inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.model.axes import positions
from cgrn.model.kinds import Bounded, Category, Periodic
from cgrn.plot import canvas
from cgrn.plot.scales import placed, set_scale
from cgrn.plot.subject import Subject

# Inside the axes, a legend would hide a part of a curve that fills them.
_KEY_BELOW: dict[str, Any] = {
    "loc": "upper center",
    "bbox_to_anchor": (0.5, -0.15),
    "ncols": 4,
    "frameon": False,
    "fontsize": "small",
    "columnspacing": 1,
}


def curve(
    model: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    output: int | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model of one input over its training range, with its band and any samples X, y."""
    subject = Subject(model, output, y)
    if len(subject.inputs) != 1:
        raise ValueError(f"A curve needs one input, not {len(subject.inputs)}. Draw slices.")
    if (X is None) != (y is None):
        raise ValueError("Give both `X` and `y`, or neither.")
    samples = None
    if X is not None and y is not None:
        points = subject.read_points(X)
        samples = subject.places(points, 0), subject.read_values(y, len(points))
    is_new, ax = ax is None, canvas.one_panel(ax)
    if samples:
        canvas.dots(ax, *samples, color="0.3", label="samples")
    _draw_along(ax, subject, subject.read_point(None), 0, label="model")
    if len(ax.get_legend_handles_labels()[0]) > 1:
        ax.legend(**(_KEY_BELOW if is_new else {}))
    return ax


def slices(
    model: Any,
    inputs: Sequence[int | str] | int | str | None = None,
    *,
    at: Any = None,
    output: int | str = 0,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw a panel for each input, with the others held at a point that a dot marks.

    That point, `at`, is by default in the middle of the data; a dict moves only the inputs that it
    names. Where a slice leaves the data, it is dashed, on grey. Of more than 16 inputs, the default
    is those along which the model varies most.
    """
    subject = Subject(model, output)
    point = subject.read_point(at)
    if inputs is None:
        lines = (subject.line(point, j) for j in range(len(point)))
        chosen = canvas.largest([np.ptp(subject.values(line)) for line in lines])
    elif not (chosen := positions(inputs, subject.inputs)):
        raise ValueError("`inputs` is empty. Name at least one, or leave it out to draw them all.")
    drawn = canvas.panels(axes, len(chosen))
    for j, ax in zip(chosen, drawn, strict=True):
        color = _draw_along(ax, subject, point, j)
        mark = subject.places(point[None], j), subject.values(point[None])
        ax.plot(*mark, "o", color=color, markeredgecolor="black")
    if axes is None:
        shades = [ax.patches[0] for ax in drawn if ax.patches]
        if shades:
            drawn[0].figure.legend(handles=shades[:1], loc="outside lower right", frameon=False)
        if inputs is None:
            canvas.admit_omissions(drawn, len(point), "inputs")
    return drawn


def _draw_along(ax: Axes, subject: Subject, point: Array, j: int, **style: Any) -> Any:
    """Draw the model along input j, and return the colour that it took."""
    line, kind = subject.line(point, j), subject.network.inputs[j]
    x, y, is_inside = placed(kind, line[:, j]), subject.values(line), subject.network.contains(line)
    band = _band(subject, y, subject.deviations(line))
    if isinstance(kind, Category):
        color = canvas.levels_with_bars(ax, x, y, band, **style)
    else:
        if isinstance(subject.kind, Periodic):  # no stroke across the seam
            y[1:][abs(np.diff(y)) > subject.kind.period / 2] = np.nan
            band = None if band is None else band + 0 * y
        if is_inside.all():
            color = canvas.line_with_band(ax, x, y, band, **style)
        else:
            color = canvas.line_with_band(ax, x, y, band, linestyle="--", linewidth=1)
            ax.plot(x, np.where(is_inside, y, np.nan), color=color, **style)
    canvas.shade(ax, x, ~is_inside, 0.5 * isinstance(kind, Category))
    subject.name_axis(ax, "x", j)
    canvas.label_up(ax, subject.name)
    if subject.kind == "log":
        set_scale(ax, "y", "log", 1, np.inf)
    return color


def _band(subject: Subject, y: Array, deviations: Array | None) -> Array | None:
    """Return two deviations below and above y, (2, points), within what its kind allows."""
    if deviations is None:
        return None
    reach = np.outer([-2, 2], deviations)
    if subject.kind == "log":
        return np.asarray(y * np.exp(reach / y))
    kind = subject.kind
    return (y + reach).clip(kind.lower, kind.upper) if isinstance(kind, Bounded) else y + reach
