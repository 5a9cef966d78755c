"""What an additive or a ridge network looks like, term by term."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.model import transforms
from cgrn.model.axes import even_nodes
from cgrn.model.kinds import Category, Kinds, Log, Periodic, Sphere
from cgrn.model.network import Network
from cgrn.model.parts import Term, UnitsTerm
from cgrn.plot import canvas, surfaces
from cgrn.plot.subject import ALONG_A_LINE, Subject

_MOST_TICKS = 300


class _Component(NamedTuple):
    """The terms that read only one input, or a sphere's two; or else a ridge across several.

    A ridge's direction is a unit vector among the features, whose largest entry is positive.
    """

    terms: list[Term]
    inputs: tuple[int, ...] = ()
    direction: Array | None = None


def components(
    model: Any,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    output: int | str | None = None,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw each term of an additive or ridge network, less its mean over the rows X.

    Ticks mark those rows; with y, dots show their partial residuals, which are the term plus the
    model's error. A ridge is drawn against its combination of the inputs, in the user's units. Of
    more than 16 terms, those that vary most are drawn. The terms of a logarithmic output add up in
    that logarithm, and the axes say so.
    """
    subject = Subject(model, output, y)
    network, bare = subject.network, subject.network._bare
    if isinstance(subject.kind, Periodic):
        raise ValueError("The terms of a periodic output do not add up to it. Draw slices.")
    points = subject.read_points(X)
    features, found = transforms.forward(network.inputs, points), _components(network)
    flat = bare.polynomial._replace(coefficients=0 * bare.polynomial.coefficients)
    residuals = None
    if y is not None:
        pair = np.array([subject.read_values(y, len(points)), subject.values(points)])
        residuals = np.subtract(*transforms.take_logs((subject.kind,), pair[..., None]))[:, 0]

    def effect(component: _Component, at: Array) -> Array:
        alone = bare.replace(polynomial=flat, terms=component.terms, outside="extrapolate")
        return subject.pick(alone(at))

    chosen = [found[k] for k in canvas.largest([effect(c, features).std() for c in found])]
    drawn = canvas.panels(axes, len(chosen), all(len(c.inputs) < 2 for c in chosen))
    title = f"effect on {'ln ' * (subject.kind == 'log')}{subject.name}"
    for component, ax in zip(chosen, drawn, strict=True):
        at_rows = effect(component, features)
        if len(component.inputs) == 2:
            plane = subject.plane(points[0], sphere := list(component.inputs))
            u = transforms.forward(network.inputs, plane.reshape(-1, network.n_inputs))
            values = effect(component, u).reshape(plane.shape[:2]) - at_rows.mean()
            surfaces.add_color_bar(ax, surfaces.fill(ax, subject, plane, sphere, values), title)
            across, up = (subject.places(points, j) for j in sphere)
            ax.plot(across, up, ".", color="black", markersize=1, alpha=0.5, rasterized=True)
            continue
        along, x, u, deviations = _abscissa(subject, component, points, features)
        values = effect(component, u) - at_rows.mean()
        band = None if deviations is None else values + np.outer([-2, 2], deviations)
        has_levels = any(isinstance(network.inputs[j], Category) for j in component.inputs)
        (canvas.levels_with_bars if has_levels else canvas.line_with_band)(ax, x, values, band)
        if residuals is not None:
            along = along + has_levels * np.random.default_rng(0).uniform(-0.25, 0.25, len(along))
            canvas.dots(ax, along, at_rows - at_rows.mean() + residuals, color="0.6", zorder=0.5)
        elif not has_levels:
            ticks = np.sort(along)[:: -(-len(along) // _MOST_TICKS)]
            at_foot = ax.get_xaxis_transform()
            ax.plot(ticks, np.zeros(len(ticks)), "|", color="0.3", alpha=0.4, transform=at_foot)
        if component.direction is None:
            subject.name_axis(ax, "x", component.inputs[0])
        else:
            names = _feature_names(network.inputs, subject.inputs)
            ax.set_xlabel(_combination(component.direction, names, features), **canvas.LITERAL)
        canvas.label_up(ax, title)
    if axes is None:
        canvas.admit_omissions(drawn, len(found), "terms")
    return drawn


def _abscissa(
    subject: Subject, component: _Component, points: Array, features: Array
) -> tuple[Array, Array, Array, Array | None]:
    """Return where the rows lie across a panel; and a line's places, features and deviations."""
    if (direction := component.direction) is not None:
        along = features @ direction
        x = np.linspace(along.min(), along.max(), ALONG_A_LINE)
        return along, x, features[0] + np.outer(x - along[0], direction), None
    (j,), kinds = component.inputs, subject.network.inputs
    if isinstance(kinds[j], Periodic):
        line = subject.line(points[0], j)
    else:
        nodes = even_nodes(kinds[j], points[:, j].min(), points[:, j].max(), ALONG_A_LINE)
        line = np.tile(points[0], (len(nodes), 1))
        line[:, j] = nodes
    u, deviations = transforms.forward(kinds, line), subject.component_deviations(j, line[:, j])
    return subject.places(points, j), subject.places(line, j), u, deviations


def _components(network: Network) -> list[_Component]:
    """Return the terms by what they read, with a perceptron's layer taken apart into its units."""
    refusal = ValueError("Only additive and ridge networks have components. Draw slices.")
    if network.polynomial.degree or not all(isinstance(term, Term) for term in network.terms):
        raise refusal
    maps: list[tuple[Term, Array]] = []
    for term in network.terms:
        W = np.diag(term.W) if term.W.ndim == 1 else term.W
        if isinstance(term, UnitsTerm) and len(W) > 1:
            for unit, c in zip(term.centers[:, None], term.coefficients[:, None], strict=True):
                maps.append((term._replace(centers=unit, coefficients=c), unit[:, :-1] @ W))
        else:
            maps.append((term, W))
    owners, found = transforms.owners(network.inputs), {}
    for term, W in maps:
        read = {_read_together(network.inputs, j) for j in owners[W.any(axis=0)].tolist()}
        if len(read) == 1:
            inputs = read.pop()
            found.setdefault(inputs, _Component([], inputs)).terms.append(term)
        elif len(W) > 1:
            raise refusal
        elif read:
            length = np.copysign(np.hypot.reduce(W[0]), W[0, abs(W[0]).argmax()])
            found[-1, len(found)] = _Component([term], direction=W[0] / length)
    if not found:
        raise refusal
    return list(found.values())


def _read_together(kinds: Kinds, j: int) -> tuple[int, ...]:
    kind = kinds[j]
    return (kind.longitude, kind.latitude) if isinstance(kind, Sphere) else (j,)


def _feature_names(kinds: Kinds, names: list[str]) -> list[str]:
    """Return a name for each feature, in the order of `transforms.forward`."""
    each = []
    for j, (kind, name) in enumerate(zip(kinds, names, strict=True)):
        if isinstance(kind, Periodic | Category):
            vector = (
                [f"cos {name}", f"sin {name}"]
                if isinstance(kind, Periodic)
                else [f"[{name} = {level}]" for level in kind.levels]
            )
            each.append([name] * (kind.form != "vector") + vector * (kind.form != "scalar"))
        elif isinstance(kind, Sphere):
            each.append(["globe x", "globe y"] if j == kind.longitude else ["globe z"])
        elif isinstance(kind, Log) and kind.shift:
            each.append([f"ln({name} {kind.shift:+.3g})"])
        else:
            each.append([f"ln {name}" if transforms.is_log((kind,))[0] else name])
    return [own[0] for own in each] + [name for own in each for name in own[1:]]


def _combination(direction: Array, names: list[str], features: Array) -> str:
    """Write a direction as a sum, starting from the feature that moves it most."""
    shares = abs(direction) * features.std(axis=0)
    order = [j for j in np.argsort(-shares) if shares[j] >= 0.01 * shares.max()]
    parts = [f"{direction[j]:+.3g} {names[j]}" for j in order]
    return canvas.first_few(parts, "\n").removeprefix("+")
