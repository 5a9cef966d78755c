"""Points of a network's domain, at which an export is checked."""

import numpy as np

from cgrn._native.types import Array
from cgrn.model import transforms
from cgrn.model.encoding import Parts

# Each coordinate is drawn from a range this much wider on both sides, and clipped to reach faces.
_OVERHANG = 0.02


def box_points(parts: Parts, n: int) -> Array:
    """Return the same n points of the box each time, even in each input's own scale."""
    lower, upper = (transforms.forward(parts.inputs, end) for end in parts.domain[:2])
    fractions = np.random.default_rng(0).uniform(-_OVERHANG, 1 + _OVERHANG, (n, len(lower)))
    points = transforms.inverse(parts.inputs, lower + fractions * (upper - lower))
    return points.clip(parts.domain.lower, parts.domain.upper)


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
    points = (anchor + steps * shares.min(axis=1, keepdims=True).clip(0, 1)).clip(lower, upper)
    kept: Array = points[np.all(abs((points - anchor) @ normals.T) <= 0.5, axis=1)]
    return kept
