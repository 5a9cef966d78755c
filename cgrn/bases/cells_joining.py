"""Hierarchical splines that close round a circle, or that choose among levels."""

import numpy as np

from cgrn._native.cells import bspline_weights
from cgrn._native.types import Array
from cgrn.bases.cells import Hierarchy, Patch


def _of_patches(degree: int, patches: list[Patch]) -> Hierarchy:
    spline = Hierarchy(degree, patches[0])
    for patch in patches[1:]:
        spline.add(patch)
    return spline


def close_seam(spline: Hierarchy, axis: int) -> Hierarchy:
    """Return the spline with p - 1 continuous derivatives from the upper face to the lower one.

    On N cells of degree p that needs c[j] = c[N + j] for j < p. Each such pair takes the value of
    the B-spline that lies more inside the cube, or their mean. That is done to every patch, on the
    finest cells that any has at the seam. The changes then sum to that of the whole spline, which
    is about as small as its error, and they leave another axis as closed as it was.
    """
    p, patches = spline.degree, spline.patches
    meeting = [patch for patch in patches if _faces_reached(patch, axis, p)]
    finest = max(patch.cells[axis] for patch in meeting)
    if len(patches) == 1:
        table = np.moveaxis(patches[0].coefficients.copy(), axis, 0)
        lower, upper = _changes(table[-p:] - table[:p])
        table[:p] += lower
        table[-p:] += upper
        return Hierarchy(p, patches[0]._replace(coefficients=np.moveaxis(table, 0, axis)))
    added = []
    for patch in meeting:
        cells, is_axis = patch.cells.copy(), np.arange(len(patch.cells)) == axis
        cells[axis], shape = finest, np.array(patch.coefficients.shape[:-1])
        # The first and the last p coefficients on those cells, and the patch's own on other axes.
        counts, firsts = np.where(is_axis, 0, shape - p), [np.where(is_axis, 0, patch.first)]
        firsts.append(np.where(is_axis, finest, patch.first))
        alone = Hierarchy(p, patch)
        low, high = (np.moveaxis(alone.on_cells(cells, at, counts), axis, 0) for at in firsts)
        for first, change in zip(firsts, _changes(high - low), strict=True):
            added.append(Patch(cells, first, np.ascontiguousarray(np.moveaxis(change, 0, axis))))
    return _of_patches(p, patches + added)


def _faces_reached(patch: Patch, axis: int, degree: int) -> bool:
    end = patch.first[axis] + patch.coefficients.shape[axis]
    return bool(patch.first[axis] < degree or end > patch.cells[axis])


def _changes(gaps: Array) -> tuple[Array, Array]:
    """Return what to add at the lower and the upper face, whose coefficients differ so."""
    p = len(gaps)
    outside = np.sign(p // 2 - np.arange(p)).reshape(p, *[1] * (gaps.ndim - 1)) / 2 + 0.5
    return outside * gaps, (outside - 1) * gaps


def add_levels(spline: Hierarchy, axis: int, n_levels: int) -> Hierarchy:
    """Return the spline with a new axis, along which it takes each block of its outputs in turn.

    Level i of L is at z = (i + 1/2) / L, the middle of a cell.
    """
    p = spline.degree
    middle = bspline_weights(p, np.array([0.5]))[0]
    at_levels = sum(weight * np.eye(n_levels, n_levels + p, j) for j, weight in enumerate(middle))
    interpolate = np.linalg.pinv(at_levels)

    def widened(patch: Patch) -> Patch:
        blocks = patch.coefficients.reshape(*patch.coefficients.shape[:-1], n_levels, -1)
        table = np.ascontiguousarray(np.moveaxis(interpolate @ blocks, -2, axis))
        return Patch(np.insert(patch.cells, axis, n_levels), np.insert(patch.first, axis, 0), table)

    return _of_patches(p, list(map(widened, spline.patches)))
