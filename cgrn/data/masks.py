"""Masks: the cells of a grid on a few inputs that the samples cover.

Coordinates here are even along each input: logarithms are taken, and circles are cut open.
"""

from functools import cache
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import cKDTree

from cgrn._native.types import Array, Indices
from cgrn.model.region import Mask
from cgrn.tuned import region as tuned

_FLOAT32_ROUNDING = 2.0**-22


class Axis:
    """One input's samples, and the ways to cut it into cells.

    An input that takes few values gets a cell for each, however unevenly they are spaced. So a
    table on a grid fills its mask, between its levels too.
    """

    def __init__(self, ordered: Array, is_category: bool) -> None:
        self.is_category, n = is_category, len(ordered)
        levels = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
        self.between: Array | None = None
        if is_category or len(levels) <= min(n / 2, 2 * n**0.5):
            self.between = _between_levels(levels, may_have_holes=not is_category)
        # A few far rows go in the outermost cells, and leave the rest to the bulk.
        low, high = levels[len(levels) // 500], levels[-1 - len(levels) // 500]
        self.ends = max(levels[0], 1.5 * low - high / 2), min(levels[-1], 1.5 * high - low / 2)

    @property
    def most_cells(self) -> float:
        """The number of cells beyond which there is nothing to resolve."""
        return np.inf if self.between is None else len(self.between) + 1

    def edges(self, n_cells: int, border: int = 0) -> Array:
        """Return the edges between n cells, at most `most_cells`, and in a border on each side."""
        steps = np.arange(1 - border, n_cells + border)
        if self.between is None:
            return np.asarray(self.ends[0] + steps * ((self.ends[1] - self.ends[0]) / n_cells))
        return self.between[steps * (len(self.between) + 1) // n_cells - 1]


def _between_levels(levels: Array, may_have_holes: bool) -> Array:
    """Return an edge halfway along each step, or many along one that is a hole."""
    steps = np.diff(levels)
    counts = np.ones(len(steps), np.intp)
    if may_have_holes and len(levels) > tuned.FEW_LEVELS:
        beside = np.maximum(np.append(steps[1:], 0), np.append(0, steps[:-1]))
        # Among n levels drawn at random, the widest step is about ln n times their mean.
        by_chance = (np.log(len(steps)) + tuned.HOLE_STEPS) * np.sort(steps)[:-1].mean()
        is_hole = (steps > tuned.HOLE_STEPS * beside) & (steps > by_chance)
        counts[is_hole] = np.minimum(steps[is_hole] / beside[is_hole], len(levels))
    step = np.repeat(np.arange(len(steps)), counts)
    place = np.arange(len(step)) - (counts.cumsum() - counts)[step]
    return np.asarray(levels[step] + steps[step] * (place + 0.5) / counts[step])


def mask_beyond_gaps(j: int, values: Array) -> Mask | None:
    """Return a mask of one input, if a few of its values lie far beyond all the others.

    Such a row vouches for its own place, and not for all that lies between.
    """
    levels = np.unique(values)
    if len(levels) <= tuned.FEW_LEVELS:
        return None
    low, high = levels[:-1], levels[1:]
    middle = levels[len(levels) // 2]
    # The extent of the nearer values, mirrored in the median, since the far side may have gaps too.
    quartiles = levels[-1 - len(levels) // 4] - levels[len(levels) // 4]
    nearer = 2 * np.maximum(np.maximum(low - middle, middle - high), quartiles)
    gaps = np.flatnonzero(high - low > tuned.LONE_GAP * nearer)
    if not len(gaps):
        return None
    ends = np.column_stack([low[gaps], high[gaps]])
    margins = np.maximum(tuned.LONE_MARGIN * nearer[gaps, None], _FLOAT32_ROUNDING * abs(ends))
    edges = np.maximum.accumulate((ends + margins * [1, -1]).ravel())
    return Mask((j,), (edges,), np.arange(len(edges) + 1) % 2 == 0)


def screen(points: Array, axes: dict[int, Axis]) -> list[tuple[int, ...]]:
    """Return the pairs of inputs that leave coarse cells empty, the emptiest first.

    A cell is weighed by the rows that it would hold if the two inputs were independent, and, for
    holes in one input alone, a little by its area. The rows must be in no particular order.
    """
    inputs = list(axes)
    first, second = _pairs(len(inputs))
    points = points[: tuned.SCREENED_COUNTS // len(first)]
    # Chance empties a cell of m rows once in e^m times, so the more cells, the more rows each has.
    rows = max(tuned.ROWS_PER_COARSE_CELL, np.log(len(points) * len(first)) + 1)
    side = int((len(points) / rows) ** (1 / min(len(inputs), 2)))
    if (side := min(side, 128)) < 2:
        return []
    sizes = np.array([min(side, axis.most_cells) for axis in axes.values()], np.intp)
    cells = np.array(
        [
            axes[j].edges(size).searchsorted(points[:, j], "right")
            for j, size in zip(inputs, sizes, strict=True)
        ]
    )
    if len(inputs) == 1:
        return [(inputs[0],)] * int(not _count(cells, sizes[0]).all())
    is_empty = _count(cells[first] * side + cells[second], side**2).reshape(-1, side, side) == 0
    if not is_empty.any():
        return []
    shares = _count(cells, side) / len(points)
    shares = 0.75 * shares + 0.25 * (np.arange(side) < sizes[:, None]) / sizes[:, None]
    missing = len(points) * np.einsum("pa,pab,pb->p", shares[first], is_empty, shares[second])
    # Levels of two categories that never met are no hole: neither has an order.
    is_category = np.array([axis.is_category for axis in axes.values()])
    missing[is_category[first] & is_category[second]] = 0
    order = np.argsort(-missing.round(6), kind="stable")
    order = order[missing[order] >= tuned.MISSING_ROWS + np.log(len(first))]
    return [(inputs[first[pair]], inputs[second[pair]]) for pair in order[: tuned.MOST_MASKS]]


@cache
def _pairs(count: int) -> tuple[Indices, ...]:
    return np.triu_indices(count, int(count > 1))


def _count(cells: Indices, n_cells: int) -> Indices:
    """Return how often each row of `cells` holds each number."""
    offsets = n_cells * np.arange(len(cells))[:, None]
    return np.bincount((cells + offsets).ravel(), minlength=offsets.size * n_cells).reshape(
        -1, n_cells
    )


def find_mask(points: Array, axes: dict[int, Axis], n_cells: int) -> Mask | None:
    """Return a mask of about this many cells, or None if the points cover their box.

    It is a ball round each occupied cell, out to its nearest few, and the gaps that are usual.
    """
    sizes: dict[int, int] = {}
    for j in sorted(axes, key=lambda j: axes[j].most_cells):
        share = (n_cells / prod(sizes.values())) ** (1 / (len(axes) - len(sizes)))
        sizes[j] = int(min(max(share, 2), axes[j].most_cells))
    borders = {j: int(tuned.BORDER * sizes[j]) * (axes[j].between is None) for j in axes}
    is_occupied = np.zeros([sizes[j] + 2 * borders[j] for j in axes], np.bool_)
    edges = tuple(axis.edges(sizes[j], borders[j]) for j, axis in axes.items())
    mask, core = (
        Mask(tuple(axes), edges, is_occupied),
        tuple(slice(b, -b or None) for b in borders.values()),
    )
    is_occupied[mask.cells(points)] = True
    if is_occupied[core].all():
        return None
    # One level of a category says nothing of the next, so they lie far apart.
    spacing = np.array([max(sizes.values()) if a.is_category else 1.0 for a in axes.values()])
    sites = np.argwhere(is_occupied) * spacing
    k = min(tuned.NEIGHBORS + 1, len(sites))
    neighbors = np.ravel(cKDTree(sites, balanced_tree=False).query(sites, [k])[0])
    is_near = _dilate(is_occupied, _trimmed(neighbors).clip(len(axes) ** 0.5), spacing)
    if is_near[core].all():
        return None
    # A closing: balls that span the gaps, and then less of them round the outside.
    own, usual = _half_gaps(is_occupied, spacing)
    is_spanned = _dilate(is_occupied, tuned.GAPS * _trimmed(own).clip(usual), spacing)
    is_shore = _dilate(~is_spanned, np.array((tuned.GAPS - 1) * usual), spacing)
    is_inside = is_near | ~is_shore
    # Specks are chance gaps. One on a face of the box goes on into the border.
    patches = ndimage.label(~is_inside[core])[0]
    area = tuned.SPECK_SITES * np.count_nonzero(is_inside[core]) / len(sites)
    is_speck = (np.bincount(patches.ravel()) <= area)[patches] & (patches > 0)
    is_inside |= np.pad(is_speck, [(b, b) for b in borders.values()], "edge")
    return None if is_inside[core].all() else mask._replace(is_inside=is_inside)


def _trimmed(radii: Array) -> Array:
    kth = max(min(int(tuned.BALL_QUANTILE * len(radii)), len(radii) - 2), 0)
    return np.asarray(np.minimum(radii, np.partition(radii, kth)[kth]))


def _half_gaps(is_occupied: NDArray[np.bool_], spacing: Array) -> tuple[Array, float]:
    """Return how far the empty space reaches on the narrow side of each site, and usually.

    The first is the distance to the second pole of its Voronoi cell [1]: the farthest point of the
    cell on the side away from the farthest of all. On a survey line it is half the line spacing; on
    a shore, however wide the sea, it is about the spacing of the samples. The second is a quantile
    of the distances to first poles, for lines that are several cells thick. A cell that reaches the
    border has neither, so a lone curve stays thin.

    References
    ----------
    .. [1] N. Amenta and M. Bern, "Surface reconstruction by Voronoi filtering", Discrete &
       Computational Geometry 22, 481-504, 1999.
    """
    shape, n_sites = is_occupied.shape, np.count_nonzero(is_occupied)
    nearest = ndimage.distance_transform_edt(
        ~is_occupied, spacing, return_distances=False, return_indices=True
    )
    numbers = is_occupied.cumsum().reshape(shape) - 1
    owners = numbers[tuple(nearest)]
    offsets = (np.indices(shape) - nearest).reshape(len(shape), -1) * spacing[:, None]
    owner, squares = owners.ravel(), np.square(offsets).sum(axis=0)

    first, second, poles = np.zeros(n_sites), np.zeros(n_sites), np.zeros(n_sites, np.intp)
    np.maximum.at(first, owner, squares)
    farthest = np.flatnonzero(squares == first[owner])
    poles[owner[farthest]] = farthest
    products = (offsets * offsets[:, poles[owner]]).sum(axis=0)
    is_opposite = products < -0.5 * np.sqrt(squares * first[owner])  # by over 120 degrees
    np.maximum.at(second, owner, squares * is_opposite)

    is_open = np.zeros(n_sites, np.bool_)
    for axis in range(len(shape)):
        is_open[owners.take([0, -1], axis)] = True
    second[is_open] = 0
    first[is_open | (first > (tuned.WIDEST_GAP * max(shape) / 2) ** 2)] = 0
    kth = int(tuned.USUAL_GAP * n_sites)
    return np.sqrt(second), float(np.partition(first, kth)[kth] ** 0.5)


def _dilate(is_occupied: NDArray[np.bool_], radii: Array, spacing: Array) -> NDArray[np.bool_]:
    """Return a union of balls: the cells p with max(r^2 - |p - site|^2) >= 0, axis by axis."""
    power = np.full(is_occupied.shape, -1, np.float32)
    power[is_occupied] = np.square(radii) + 1e-3
    for axis, step in enumerate(spacing.tolist()):
        before = np.ascontiguousarray(power.swapaxes(0, axis))
        after = before.copy()
        for shift in range(1, min(int(radii.max() / step) + 1, len(before))):
            lowered = before - (shift * step) ** 2
            np.maximum(after[shift:], lowered[:-shift], out=after[shift:])
            np.maximum(after[:-shift], lowered[shift:], out=after[:-shift])
        power = after.swapaxes(0, axis)
    return np.ascontiguousarray(power >= 0)
