"""What a model looks like over two of its inputs."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, Colormap, LogNorm
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.model import transforms
from cgrn.model.axes import geographic_name, positions
from cgrn.model.kinds import Category, Kind, Periodic
from cgrn.model.network import Network
from cgrn.model.parts import Term, UnitsTerm
from cgrn.plot import canvas
from cgrn.plot.scales import tick_logarithms, worded
from cgrn.plot.subject import Subject

_MOST_CENTERS = 5000  # more would hide the surface
_PEAKS = 0.005  # the share of a surface, at each end, that may not take half of the colours
_HIGHEST_MAPPED = 75  # degrees of latitude, past which a map is not drawn to scale
_PROJECTED = r"(?i)east(ing)?(|[\W_].*)\nnorth(ing)?\2"  # a map's axes, in one unit
_LONGEST_MAP = 5  # times its width; a longer strip would be too thin to read
_PALE = 2.4  # of red, green and blue together; white has 3
_BLANK = "0.75"  # where white would pass for a value


def surface(
    model: Any,
    inputs: Sequence[int | str] = (0, 1),
    *,
    at: Any = None,
    output: int | str = 0,
    cmap: str | Colormap | None = None,
    levels: int | ArrayLike = 20,
    blank: bool = True,
    centers: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw contours over two inputs, blank outside the data, which the colour scale then ignores.

    Any other inputs are held at the point `at`, by default in the middle of the data; a dict moves
    only those that it names. `levels` is roughly how many contours to draw, or their values. With
    no other input, the `centers` are drawn too.
    """
    subject = Subject(model, output)
    network = subject.network
    pair = positions(inputs, subject.inputs) if len(subject.inputs) > 1 else [0]
    lower, upper = (ends[pair] for ends in network.domain[:2])
    has_levels = any(isinstance(network.inputs[j], Category) for j in pair)
    if len(pair) != 2 or len(set(pair)) != 2 or (lower == upper).any() or has_levels:
        raise ValueError(
            "A surface needs two inputs that vary and are not categories. Draw a curve or slices."
        )
    _check_levels(levels)
    point = subject.read_point(at)
    points = subject.plane(point, pair)
    is_inside = network.contains(points)
    # A plane may only cross the data, and leave no cell of the grid with all its corners inside.
    cells = is_inside[1:, 1:] & is_inside[1:, :-1] & is_inside[:-1, 1:] & is_inside[:-1, :-1]
    is_shown = is_inside if blank and cells.any() else np.ones_like(is_inside)
    values = np.full(is_shown.shape, np.nan)
    values[is_shown] = subject.values(points[is_shown])

    ax = canvas.one_panel(ax)
    colors = fill(ax, subject, points, pair, values, subject.kind, cmap, levels)
    add_color_bar(ax, colors, subject.name)
    others = [
        f"{name} = {worded(network.inputs[j], point[j])}"
        for j, name in enumerate(subject.inputs)
        if j not in pair
    ]
    notes = ["at " + canvas.first_few(others, ", ")] if others else []
    if (is_shown & ~is_inside).any():
        notes.append("extrapolated off the training data")
    if centers and not others and len(found := _centers(network)):
        notes.append(_draw_centers(ax, subject, found, pair))
    ax.set_title("; ".join(filter(None, notes)), fontsize="medium", **canvas.LITERAL)
    return ax


def _check_levels(levels: Any) -> None:
    given = np.asarray(levels)
    is_count = given.ndim == 0 and given.dtype.kind in "iu" and given > 0
    if not (is_count or (given.ndim == 1 and len(given) > 1 and (np.diff(given) > 0).all())):
        raise ValueError(f"`levels` must be a count, or two or more rising values; got {levels!r}.")


def fill(
    ax: Axes,
    subject: Subject,
    points: Array,
    pair: list[int],
    values: Array,
    kind: Kind = "linear",
    cmap: str | Colormap | None = None,
    levels: Any = 20,
) -> Any:
    """Colour a plane of points by values of this kind, name its axes, and return the colours."""
    across, up = (subject.places(points, j) for j in pair)
    if isinstance(kind, Periodic):  # contours would crowd along the seam
        limits: Any = {"vmin": kind.start, "vmax": kind.start + kind.period}
        colors: Any = ax.pcolormesh(
            across, up, values, cmap=cmap or "twilight", rasterized=True, **limits
        )
    else:
        low, high = np.nanmin(values), np.nanmax(values)
        style: dict[str, Any] = {}
        if not np.ndim(levels):
            first, last = np.nanquantile(values, [_PEAKS, 1 - _PEAKS])
            if kind == "log" and high > 10 * low > 0:
                levels = np.geomspace(low, high, levels + 1)
            elif 0 < 2 * (last - first) < high - low:
                levels = MaxNLocator(levels + 1).tick_values(first, last)
        if np.ndim(levels):
            least, most = np.min(levels), np.max(levels)
            style["extend"] = ("neither", "min", "max", "both")[(low < least) + 2 * (high > most)]
            if kind == "log" and most > 10 * least > 0:
                style["norm"] = LogNorm()
        if _is_diverging(cmap):
            ax.set_facecolor(_BLANK)
            if low < 0 < high:
                style.setdefault("norm", CenteredNorm())
        colors = ax.contourf(across, up, values, levels=levels, cmap=cmap, **style)
    for side, j in zip("xy", pair, strict=True):
        subject.name_axis(ax, side, j)
    ax.set(xlim=(across.min(), across.max()), ylim=(up.min(), up.max()))
    names = [geographic_name(subject.network, j) for j in pair]
    if names == ["longitude", "latitude"] and abs(middle := up.mean()) < _HIGHEST_MAPPED:
        ax.set_aspect(1 / np.cos(np.radians(middle)))
    elif re.fullmatch(_PROJECTED, "\n".join(subject.inputs[j] for j in pair)):
        sides = np.ptp(across), np.ptp(up)
        ax.set_aspect("equal" if max(sides) < _LONGEST_MAP * min(sides) else "auto")
    return colors


def _is_diverging(cmap: str | Colormap | None) -> bool:
    """Whether the middle is the lightest colour, and so reads as nought."""
    first, middle, last = pyplot.get_cmap(cmap)([0.0, 0.5, 1.0])[:, :3].sum(axis=1)
    return bool(middle > max(first, last, _PALE))


def add_color_bar(ax: Axes, colors: Any, name: str) -> None:
    """Put a key beside the axes, and as tall as they are."""
    is_to_scale = ax.get_aspect() != "auto"  # and so lower than the space that it was given
    place: Any = {"cax": ax.inset_axes((1.04, 0, 0.045, 1))} if is_to_scale else {"ax": ax}
    bar = ax.figure.colorbar(colors, **place)
    bar.set_label(name, **canvas.LITERAL)
    if isinstance(colors.norm, LogNorm):
        tick_logarithms(bar.ax.yaxis)
        bar.minorticks_off()


def _centers(network: Network) -> Array:
    """Return the centres that are points of the inputs, in the user's units."""
    found = [np.empty((0, network.n_inputs))]
    lower, upper, _, _ = network.domain
    extent = np.ptp(transforms.take_logs(network.inputs, np.array([lower, upper])), axis=0)
    for term in network.terms if len(transforms.owners(network.inputs)) == len(extent) else ():
        if isinstance(term, Term) and not isinstance(term, UnitsTerm):
            W = np.diag(term.W) if term.W.ndim == 1 else term.W
            if np.linalg.matrix_rank(W * extent) == network.n_inputs:
                found.append(term.origin + np.linalg.solve(W, term.centers.T).T)
    with np.errstate(over="ignore"):
        centers = transforms.undo_logs(network.inputs, np.vstack(found))
    clipped = centers.clip(lower, upper)  # rounding must not push a sample on the edge out of view
    return np.where(abs(clipped - centers) <= 1e-9 * (upper - lower), clipped, centers)


def _draw_centers(ax: Axes, subject: Subject, centers: Array, pair: list[int]) -> str:
    """Draw those within the box, and return a caption."""
    caption = f"{len(centers):,} centres"
    if len(centers) > _MOST_CENTERS:
        return ""
    lower, upper, _, _ = subject.network.domain
    inside = centers[((lower <= centers) & (centers <= upper)).all(axis=1)]
    across, up = (subject.places(inside, j) for j in pair)
    canvas.dots(ax, across, up, color="white", markeredgecolor="black")
    hidden = len(centers) - len(inside)
    return f"{caption}, {hidden:,} of them out of view" if hidden else caption
