"""What a model looks like: along lines, over planes, and term by term."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.model.network import Network
from cgrn.model.parts import Polynomial, Term, UnitsTerm
from cgrn.plot.canvas import LITERAL, dots, label, line_with_band, one_panel, panels
from cgrn.plot.subject import Subject, positions

_ALONG_PER_LINE, _ALONG_PER_SIDE = 400, 150
_MOST_PANELS, _MOST_NAMED, _MOST_TICKS = 16, 3, 300
_MOST_CENTERS = 5000  # more would hide the surface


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
    ax = one_panel(ax)
    if X is not None and y is not None:
        points = subject.read_points(X)
        dots(ax, points[:, 0], subject.read_values(y, len(points)), color="0.3", label="samples")
    line = _line(subject, subject.read_point(None), 0)
    line_with_band(ax, line[:, 0], subject.values(line), subject.deviations(line), label="model")
    label(ax, subject.inputs[0], subject.name)
    if len(ax.get_legend_handles_labels()[0]) > 1:
        ax.legend()
    return ax


def surface(
    model: Any,
    inputs: Sequence[int | str] = (0, 1),
    *,
    at: ArrayLike | None = None,
    output: int | str = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw contours over two inputs, with the centres if the model has no other input.

    Any others are held at the point `at`, which is by default the middle of the training box.
    """
    subject = Subject(model, output)
    pair = positions(inputs, subject.inputs) if len(subject.inputs) > 1 else [0]
    lower, upper = (ends[pair] for ends in subject.network.domain[:2])
    if len(pair) != 2 or len(set(pair)) != 2 or (lower == upper).any():
        raise ValueError("A surface needs two inputs that vary. Draw a curve or slices.")
    point = subject.read_point(at)
    across, up = np.meshgrid(*np.linspace(lower, upper, _ALONG_PER_SIDE).T)
    points = np.tile(point, (across.size, 1))
    points[:, pair] = np.column_stack([across.ravel(), up.ravel()])
    values = subject.values(points).reshape(across.shape)

    ax = one_panel(ax)
    contours = ax.contourf(across, up, values, levels=20)
    ax.figure.colorbar(contours, ax=ax).set_label(subject.name, **LITERAL)
    label(ax, *(subject.inputs[j] for j in pair))
    others = [f"{name} = {point[j]:.4g}" for j, name in enumerate(subject.inputs) if j not in pair]
    notes = ["at " + _first_few(others, ", ")] if others else []
    if not subject.network.contains(points).all():
        notes.append("extrapolated off the training data")
    if not others and len(centers := _centers(subject.network)):
        notes.append(_draw_centers(ax, centers[:, pair], lower, upper))
    ax.set_title("; ".join(notes), fontsize="medium", **LITERAL)
    ax.set(xlim=(lower[0], upper[0]), ylim=(lower[1], upper[1]))
    return ax


def slices(
    model: Any,
    inputs: Sequence[int | str] | int | str | None = None,
    *,
    at: ArrayLike | None = None,
    output: int | str = 0,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw a panel for each input, with the others held at a point that a dot marks.

    That point, `at`, is by default the middle of the training box. A slice that leaves the training
    data is dashed. Of more than 16 inputs, the default is those along which the model varies most.
    """
    subject = Subject(model, output)
    point = subject.read_point(at)
    if inputs is None:
        lines = (_line(subject, point, j) for j in range(len(point)))
        chosen = _largest([np.ptp(subject.values(line)) for line in lines])
    elif not (chosen := positions(inputs, subject.inputs)):
        raise ValueError("`inputs` is empty. Name at least one, or leave it out to draw them all.")
    drawn = panels(axes, len(chosen))
    for j, ax in zip(chosen, drawn, strict=True):
        line = _line(subject, point, j)
        style = "-" if subject.network.contains(line).all() else "--"
        color = line_with_band(
            ax, line[:, j], subject.values(line), subject.deviations(line), linestyle=style
        )
        ax.plot(point[j], subject.values(point[None]), "o", color=color)
        label(ax, subject.inputs[j], subject.name)
    if inputs is None and axes is None:
        _admit_omissions(drawn, len(point), "inputs")
    return drawn


class _Ridge(NamedTuple):
    """A term that varies along one direction: a unit vector, whose largest entry is positive."""

    term: Term
    direction: Array


def components(
    model: Any, X: ArrayLike, *, output: int | str = 0, axes: Sequence[Axes] | None = None
) -> list[Axes]:
    """Draw each term of an additive or ridge network, less its mean over the rows X.

    Ticks mark those rows. A ridge is drawn against its combination of the inputs, in the user's
    units. Of more than 16 terms, those that vary most are drawn.
    """
    subject = Subject(model, output)
    network, points = subject.network, subject.read_points(X)
    ridges = _ridges(network)
    flat = Polynomial(0, points[0], np.ones(len(points[0])), np.zeros((1, network.n_outputs)))

    def effect(ridge: _Ridge, at: Array) -> Array:
        alone = network.replace(polynomial=flat, terms=[ridge.term], outside="extrapolate")
        return subject.pick(alone(at))

    chosen = [ridges[k] for k in _largest([effect(ridge, points).std() for ridge in ridges])]
    drawn = panels(axes, len(chosen))
    for ridge, ax in zip(chosen, drawn, strict=True):
        direction, along = ridge.direction, points @ ridge.direction
        grid = np.linspace(along.min(), along.max(), _ALONG_PER_LINE)
        line = points[0] + np.outer(grid - along[0], direction)
        deviations = subject.component_deviations(int(direction.argmax()), grid)
        line_with_band(ax, grid, effect(ridge, line) - effect(ridge, points).mean(), deviations)
        ticks = np.sort(along)[:: -(-len(along) // _MOST_TICKS)]
        at_foot = ax.get_xaxis_transform()
        ax.plot(ticks, np.zeros(len(ticks)), "|", color="0.3", alpha=0.4, transform=at_foot)
        label(ax, _combination(direction, subject.inputs, points), f"effect on {subject.name}")
    if axes is None:
        _admit_omissions(drawn, len(ridges), "terms")
    return drawn


def _line(subject: Subject, point: Array, axis: int) -> Array:
    """Return points that cross the training box along one input."""
    lower, upper, _, _ = subject.network.domain
    line = np.tile(point, (_ALONG_PER_LINE, 1))
    line[:, axis] = np.linspace(lower[axis], upper[axis], _ALONG_PER_LINE)
    return line


def _matrix(term: Term) -> Array:
    return np.diag(term.W) if term.W.ndim == 1 else term.W


def _centers(network: Network) -> Array:
    """Return the centres that are points, in the user's units. Others are lines or planes."""
    found = [np.empty((0, network.n_inputs))]
    lower, upper, _, _ = network.domain
    for term in network.terms:
        W = _matrix(term)
        has_full_rank = np.linalg.matrix_rank(W * (upper - lower)) == network.n_inputs
        if has_full_rank and not isinstance(term, UnitsTerm):
            found.append(term.origin + np.linalg.solve(W, term.centers.T).T)
    centers = np.vstack(found)
    clipped = centers.clip(lower, upper)  # rounding must not push a sample on the edge out of view
    return np.where(abs(clipped - centers) <= 1e-9 * (upper - lower), clipped, centers)


def _draw_centers(ax: Axes, centers: Array, lower: Array, upper: Array) -> str:
    """Draw those within the box, and return a caption."""
    caption = f"{len(centers):,} centres"
    if len(centers) > _MOST_CENTERS:
        return f"{caption}, too many to draw"
    inside = centers[((lower <= centers) & (centers <= upper)).all(axis=1)]
    dots(ax, *inside.T, color="white", markeredgecolor="black")
    hidden = len(centers) - len(inside)
    return f"{caption}, {hidden:,} of them out of view" if hidden else caption


def _ridges(network: Network) -> list[_Ridge]:
    """Return the terms, with a perceptron's layer taken apart into its units."""
    pairs: list[tuple[Term, Array]] = []
    for term in network.terms:
        W = _matrix(term)
        if isinstance(term, UnitsTerm) and len(W) > 1:
            for unit, c in zip(term.centers, term.coefficients, strict=True):
                pairs.append(
                    (term._replace(centers=unit[None], coefficients=c[None]), unit[:-1] @ W)
                )
        elif len(W) == 1:
            pairs.append((term, W[0]))
    is_whole = all(isinstance(t, UnitsTerm) or len(_matrix(t)) == 1 for t in network.terms)
    if not (pairs and is_whole and network.polynomial.degree == 0):
        raise ValueError("Only additive and ridge networks have components. Draw slices.")
    return [
        _Ridge(term, row / np.copysign(np.hypot.reduce(row), row[abs(row).argmax()]))
        for term, row in pairs
        if row.any()
    ]


def _combination(direction: Array, names: list[str], points: Array) -> str:
    """Write a direction as a sum, starting from the input that moves it most."""
    if np.count_nonzero(direction) == 1:
        return names[direction.argmax()]
    shares = abs(direction) * points.std(axis=0)
    order = [j for j in np.argsort(-shares) if shares[j] >= 0.01 * shares.max()]
    return _first_few([f"{direction[j]:+.3g} {names[j]}" for j in order], "\n").removeprefix("+")


def _first_few(items: list[str], joint: str) -> str:
    return joint.join(items[:_MOST_NAMED]) + " ..." * (len(items) > _MOST_NAMED)


def _largest(sizes: list[Any]) -> list[int]:
    return sorted(np.argsort(sizes, kind="stable")[-_MOST_PANELS:].tolist())


def _admit_omissions(drawn: list[Axes], total: int, noun: str) -> None:
    if len(drawn) < total:
        drawn[0].figure.suptitle(f"The {len(drawn)} of {total} {noun} with the largest effects")
