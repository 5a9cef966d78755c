"""The box that points fill, and the line, plane or higher flat on which they lie."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from cgrn._native.matrices import monomials, project
from cgrn._native.types import Array
from cgrn.fitting.data._rank import clearly_independent
from cgrn.model.parts import Domain

# A direction this thin, against the widest, is rounding. It allows for data stored as float32.
THIN = 1e-6
# Axes whose extents differ by more than this are in different units, where angles mean nothing.
_COMPARABLE = 1e4


class Box(NamedTuple):
    """The result of `bounding_box`."""

    lower: Array
    upper: Array
    middle: Array
    scales: Array  # onto [-1, 1]; 0 for a constant column


class Span(NamedTuple):
    """Coordinates u = W (x - shift) on the flat, of order 1, that do not change across it."""

    domain: Domain
    shift: Array
    W: Array
    directions: Array | None  # (inputs, rank): x - shift = directions @ u; None if W is diagonal


def find_span(points: Array, box: Box) -> Span:
    """Return the span of points that lie in the box."""
    lower, upper, middle, scales = box
    d = len(middle)
    u = project(points, middle, scales)
    filled = Span(Domain(lower, upper, middle, np.empty((0, d))), middle, scales, None)
    if clearly_independent(monomials(u, 1 + d)):
        return filled

    varying = np.flatnonzero(scales)
    centroid, scales = u[:, varying].mean(axis=0), scales[varying]
    u = u[:, varying] - centroid
    _, widths, axes = linalg.svd(u, full_matrices=len(u) < len(varying))
    rank = np.count_nonzero(widths > THIN * widths.max(initial=0))
    if rank == d:
        return filled
    along, across = axes[:rank], axes[rank:]
    thickness = np.maximum(2 * abs(u @ across.T).max(axis=0), THIN)
    # Points drop onto the flat at right angles in the user's coordinates, not in u's.
    drop = across * np.minimum(scales / scales.min(initial=np.inf), _COMPARABLE) ** 2
    coordinates = along - (along @ drop.T) @ np.linalg.solve(across @ drop.T, across)

    def widened(rows: Array) -> Array:
        full = np.zeros((len(rows), d))
        full[:, varying] = rows
        return full

    anchor = middle + widened(centroid[None] / scales)[0]
    slack = np.where(box.scales == 0, THIN * abs(middle) + (upper - lower), 0)
    domain = Domain(
        lower - slack, upper + slack, anchor, widened(across * scales / thickness[:, None])
    )
    return Span(domain, anchor, widened(coordinates * scales), widened(along / scales).T)
