"""The box that points fill, and the line, plane or higher flat on which they lie."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from cgrn._native.matrices import monomials, project
from cgrn._native.scans import bounding_box
from cgrn._native.types import Array
from cgrn.fitting.data._rank import clearly_independent
from cgrn.fitting.data._rounding import source_rounding
from cgrn.model.parts import Domain

# A direction this thin, against the widest, is rounding. It allows for data stored as float32.
THIN = 1e-6
# Axes whose extents differ by more than this are in different units, where angles mean nothing.
_COMPARABLE = 1e4
_SOME = 2000  # points: if these fill their space, so do all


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

    @property
    def rank(self) -> int:
        """The dimension of the flat."""
        return len(self.W)


def rounded_box(points: Array, box: Box) -> tuple[Box, Array]:
    """Return the box with columns that vary only by `source_rounding` constant, and that rounding."""
    rounding = source_rounding(points, box.lower, box.upper)
    return box._replace(scales=box.scales * (box.scales * rounding < 0.4)), rounding


def is_flat_to_rounding(points: Array) -> bool:
    """Whether the points have a direction, of those that they vary in, that may be only rounding."""
    box = Box(*bounding_box(points, False))
    some = points if len(points) <= _SOME else points[:: len(points) // _SOME].copy()
    rounded, rounding = rounded_box(points, box)
    if find_span(some, rounded, rounding).rank == np.count_nonzero(box.scales):
        return False
    ranks = [find_span(points, *rest).rank for rest in ((box,), (rounded, rounding))]
    return ranks[1] < ranks[0]


def find_span(points: Array, box: Box, rounding: Array | None = None) -> Span:
    """Return the span of points that lie in the box, and may be off by each column's `rounding`."""
    lower, upper, middle, scales = box
    d = len(middle)
    u = project(points, middle, scales)
    filled = Span(Domain(lower, upper, middle, np.empty((0, d))), middle, scales, None)
    noise = np.full(d, THIN) if rounding is None else np.maximum(rounding * scales, 10 * THIN)
    if clearly_independent(monomials(u, 1 + d), noise):
        return filled

    varying = np.flatnonzero(scales)
    centroid, scales, noise = u[:, varying].mean(axis=0), scales[varying], noise[varying]
    u = u[:, varying] - centroid
    _, widths, axes = linalg.svd(u / noise, full_matrices=len(u) < len(varying))
    rank = np.count_nonzero(widths > len(u) ** 0.5)
    if rank == d:
        return filled
    # Normals of the flat in u, and an orthonormal basis of the rest.
    axes = np.linalg.qr((axes[rank:] / noise).T, "complete").Q.T
    across, along = np.split(axes, [len(axes) - rank])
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
