"""The box that points fill, and their affine span: the line, plane or flat on which they lie."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import linalg

from cgrn import tuned
from cgrn._native.matrices import monomials, project
from cgrn._native.scans import bounding_box
from cgrn._native.types import Array
from cgrn.algebra._rank import clearly_independent
from cgrn.data._rounding import source_rounding
from cgrn.model.parts import Domain

Fit = TypeVar("Fit")


class Box(NamedTuple):
    """The ranges of the inputs. Each field has shape (inputs,)."""

    lower: Array
    upper: Array
    middle: Array
    scales: Array  # onto [-1, 1]; 0 for a constant input
    rounding: Array | None = None  # by which the source may have moved each, in those scaled units


class Span(NamedTuple):
    """Coordinates u = W (x - shift) on the flat, of order 1, that do not change across it."""

    box: Box
    domain: Domain
    shift: Array
    W: Array
    directions: Array | None = None  # (inputs, rank): x - shift = directions @ u; None if it fills
    given_metric: Array | None = None  # a map that the model sees the inputs through

    def restrict(self, diagonal: Array) -> Array:
        """Return a map that is `diagonal` along the flat, and sees nothing across it."""
        if self.directions is None or not len(self.domain.normals):
            return diagonal
        return np.asarray(diagonal[:, None] * self.directions @ self.W)


def find_box(points: Array, same_units: bool = False, to_rounding: bool = False) -> Box:
    """Return the box. With `to_rounding`, an input that varies only by rounding is constant."""
    lower, upper, middle, scales = bounding_box(points, same_units)
    rounding = source_rounding(points, lower, upper, scales) if to_rounding else None
    return Box(lower, upper, middle, scales, rounding)


def find_span(points: Array, box: Box) -> Span:
    """Return the span of points, (rows, inputs), that lie in the box.

    It is found by principal components, each input measured in units of its own rounding: a
    direction in which the points then spread by less than 1 is across the flat.
    """
    lower, upper, middle, scales, rounding = box
    d, u = len(middle), project(points, middle, scales)
    filled = Span(box, Domain(lower, upper, middle, np.empty((0, d))), middle, scales)
    if clearly_independent(monomials(u, 1 + d), rounding):
        return filled

    varying = np.flatnonzero(scales)
    resolution = np.full(len(varying), tuned.THIN) if rounding is None else rounding[varying]
    centroid, scales = u[:, varying].mean(axis=0), scales[varying]
    u = u[:, varying] - centroid
    _, singular_values, axes = linalg.svd(u / resolution, full_matrices=len(u) < len(varying))
    if (rank := np.count_nonzero(singular_values > len(u) ** 0.5)) == d:
        return filled
    # Orthonormal rows in u: `across`, (varying - rank, varying), are the flat's normals, and
    # `along`, (rank, varying), span it.
    axes = np.linalg.qr((axes[rank:] / resolution).T, "complete").Q.T
    across, along = np.split(axes, [len(axes) - rank])
    thickness = np.maximum(2 * abs(u @ across.T).max(axis=0), tuned.THIN)
    # Project onto the flat orthogonally in the user's coordinates, which is obliquely in u: along
    # the rows of `drop`. So `coordinates` is `along` on the flat, and 0 on `drop`.
    drop = across * np.minimum(scales / scales.min(initial=np.inf), tuned.COMPARABLE_UNITS) ** 2
    coordinates = along - (along @ drop.T) @ np.linalg.solve(across @ drop.T, across)

    inputs = np.eye(d)[varying]
    anchor = middle + centroid / scales @ inputs
    slack = np.where(box.scales == 0, tuned.THIN * abs(middle) + (upper - lower), 0)
    normals = across * scales / thickness[:, None] @ inputs
    domain = Domain(lower - slack, upper + slack, anchor, normals)
    return Span(box, domain, anchor, coordinates * scales @ inputs, (along / scales @ inputs).T)


def settle_rounding(
    points: Array, span: Span, fit: Callable[[bool, float], Fit], error: Callable[[Fit], Array]
) -> Fit:
    """Return ``fit(to_rounding, share)``, where `span` is that of the points to their rounding.

    A direction in which they vary by no more than that is either across a plane, or an input in
    tiny units. Only the errors of two fits can tell which: it is kept if it clearly helps. Each of
    those has a `share` of any time budget.
    """
    if span.directions is None or len(span.W) >= len(
        (full := find_span(points, find_box(points))).W
    ):
        return fit(True, 1.0)
    fits, failures = [], []
    for to_rounding in False, True:
        try:
            fits.append(fit(to_rounding, 0.5))
        except ValueError as failure:  # singular with it, or too little to fit without it
            failures.append(failure)
    if not fits:
        raise failures[0]
    is_input = np.count_nonzero(span.box.scales) < np.count_nonzero(full.box.scales)
    ratio = tuned.INPUT_HELPS if is_input else tuned.TILTED_HELPS
    ratio = min(ratio, np.exp(-tuned.SIGNIFICANT_GAIN / (2 * len(points))))
    helps = len(fits) == 2 and np.any(error(fits[0]) < ratio * error(fits[1]))
    return fits[0] if helps else fits[-1]
