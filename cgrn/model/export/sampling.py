"""Points of a network's domain, at which it and its export are checked."""

import numpy as np

from cgrn._native.types import Array
from cgrn.model import transforms
from cgrn.model.core import NetworkCore
from cgrn.model.encoding import Parts
from cgrn.model.kinds import Category
from cgrn.model.terms.cells import CellsTerm

# Each coordinate is drawn from a range this much wider on both sides, and clipped to reach faces.
_OVERHANG = 0.02
_DRAWS = 16  # for each point that is wanted of a region, which may fill little of its box
_HALVINGS = 52  # which reach the rounding of a point


def _admissible(parts: Parts, points: Array) -> Array:
    """Return points clipped to the box, with each category at its nearest code."""
    clipped: Array = points.clip(parts.domain.lower, parts.domain.upper)
    for j, kind in enumerate(parts.inputs):
        if isinstance(kind, Category):
            codes = kind.codes
            clipped[:, j] = codes[np.searchsorted(codes[:-1] / 2 + codes[1:] / 2, clipped[:, j])]
    return clipped


def box_points(parts: Parts, n: int, overhang: float = _OVERHANG) -> Array:
    """Return the same n points of the box each time, even in each input's own scale."""
    lower, upper = (transforms.take_logs(parts.inputs, end) for end in parts.domain[:2])
    fractions = np.random.default_rng(0).uniform(-overhang, 1 + overhang, (n, len(lower)))
    points = transforms.undo_logs(parts.inputs, lower + fractions * (upper - lower))
    return _admissible(parts, points)


def span_points(parts: Parts, n: int) -> Array:
    """Return up to n such points, moved well onto the span of the data."""
    lower, upper, anchor, normals = parts.domain
    points = box_points(parts, n)
    if not len(normals):
        return points
    extent = upper - lower
    across = normals * extent
    fractions = (points - anchor) / np.where(extent > 0, extent, 1)
    steps = extent * (fractions - fractions @ np.linalg.pinv(across) @ across)
    # Each step is shortened until it stays in the box.
    room = np.where(steps > 0, upper - anchor, lower - anchor)
    shares = np.divide(room, steps, out=np.ones_like(steps), where=steps != 0)
    points = _admissible(parts, anchor + steps * shares.min(axis=1, keepdims=True).clip(0, 1))
    kept: Array = points[np.all(abs((points - anchor) @ normals.T) <= 0.5, axis=1)]
    return kept


def contained_points(network: NetworkCore, n: int) -> Array:
    """Return up to n such points that the network contains."""
    if network.region is None:
        return span_points(network._parts, n)
    points = np.vstack([network.region.typical, span_points(network._parts, _DRAWS * n)])
    kept: Array = points[network.contains(points)][:n]
    return kept


def cell_points(parts: Parts, n: int) -> Array:
    """Return n points for each term of cells, as many in a tiny patch as in a large one."""
    random, points = np.random.default_rng(0), [np.empty((0, len(parts.inputs)))]
    for term in parts.terms:
        is_on_inputs = len(term.origin) == len(parts.inputs)
        if isinstance(term, CellsTerm) and is_on_inputs and not len(parts.domain.normals):
            grids = term.grids[np.linspace(0, len(term.grids), n, endpoint=False, dtype=np.intp)]
            z = (grids[:, 1] + random.random(grids[:, 2].shape) * grids[:, 2]) / grids[:, 0]
            points.append(transforms.undo_logs(parts.inputs, term.origin + z / term.W))
    return _admissible(parts, np.vstack(points))


def zero_points(network: NetworkCore, points: Array, n: int) -> Array:
    """Return n points at which an output is 0, by bisection between these; none if none is."""
    values = network(points).reshape(len(points), network.n_outputs)
    crossing = np.flatnonzero((values > 0).any(axis=0) & (values < 0).any(axis=0))
    if not (n and len(crossing)):
        return points[:0]
    random, outputs = np.random.default_rng(0), np.resize(crossing, n)
    ends, rows = np.empty((2, n, network.n_inputs)), np.arange(n)
    for k in crossing[:n]:
        for end, sign in zip(ends, (-1, 1), strict=True):
            side = np.flatnonzero(sign * values[:, k] > 0)
            end[outputs == k] = points[random.choice(side, np.count_nonzero(outputs == k))]
    for _ in range(_HALVINGS):
        middles = _admissible(network._parts, ends.mean(axis=0))
        is_above = network(middles).reshape(n, -1)[rows, outputs] > 0
        ends[is_above.astype(np.intp), rows] = middles
    return np.asarray(middles)
