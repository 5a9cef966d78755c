"""Finding the region that samples cover: where a new one, drawn as they were, could lie."""

from functools import cache, partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cgrn._native.scans import bounding_box
from cgrn._native.types import Array
from cgrn.data._margins import margins
from cgrn.data.masks import Axis, find_mask, mask_beyond_gaps, screen
from cgrn.data.observations import Observations, OneChunk
from cgrn.data.span import find_box, find_span
from cgrn.model import angles, transforms
from cgrn.model.kinds import Category, Kinds, Log, Periodic, Sphere
from cgrn.model.network import Network
from cgrn.model.parts import Domain
from cgrn.model.region import MAX_RANK, Ellipsoid, Mask, Region, nothing_but
from cgrn.tuned import region as tuned

_PLAIN = ("linear", "time", "duration")
_LARGEST = np.finfo(np.float64).max
_GOLDEN = 0.6180339887498949  # whose multiples, modulo 1, shuffle evenly
_SLACK = 1 + 2.0**-10  # on a radius, for the rounding of float32


def find_domain(rows: Observations, kinds: Kinds, fitted: Domain) -> tuple[Domain, Region]:
    """Return the box and the span of the rows, and the region that holds every one of them.

    The rows are in the user's units, and `fitted` is the domain of the features that were fitted.
    If those are the inputs themselves, rows outside its box are taken to have been set aside.
    """
    points = rows.points
    if all(kind in _PLAIN for kind in kinds):
        domain, (lower, upper, _, _) = fitted, bounding_box(points, False)
        if (lower < domain.lower).any() or (upper > domain.upper).any():
            points = _in_box(domain, points)
    else:
        domain = _transformed_domain(points, kinds)
    size = min(
        tuned.MAPPED_ROWS.get(len(kinds), tuned.SAMPLE_ROWS), tuned.SAMPLE_NUMBERS // len(kinds)
    )
    is_whole = len(points) <= size
    chosen = slice(None) if is_whole else np.random.default_rng(0).choice(len(points), size, False)
    region, n_distinct = _find_region(points[chosen], kinds, domain)

    if len(domain.normals):  # n rows lie on a span of rank n - 1, wherever they were drawn from
        rank = np.count_nonzero(np.ptp(points, axis=0)) - len(domain.normals)
        if tuned.LEAST_FOR_CHANCE_SPAN <= (n_distinct if is_whole else len(points)) <= rank + 1:
            domain = domain._replace(normals=domain.normals[:0])
    if (region.ellipsoid or region.masks) and (rows.source or not is_whole):
        test = Network(*nothing_but(domain._replace(normals=domain.normals[:0])), region=region)
        chunks = rows.source.chunks if rows.source else OneChunk(rows)
        region = _admit(region, chunks.reduce(partial(_refused, test), partial(np.append, axis=0)))
    return domain, region


def _in_box(box: Domain | Region, points: Array) -> Array:
    is_out = (points < box.lower) | (points > box.upper)
    return points[~is_out.any(axis=1)] if is_out.any() else points


def _transformed_domain(points: Array, kinds: Kinds) -> Domain:
    """Return the box of all the inputs, and the span of those that are fitted as they are."""
    lower, upper = angles.enclose(kinds, points)
    anchor, normals = angles.unwrap(kinds, points)[0].clip(lower, upper), np.empty((0, len(kinds)))
    if plain := [j for j, kind in enumerate(kinds) if kind in _PLAIN]:
        columns = np.ascontiguousarray(points[:, plain])
        own = find_span(columns, find_box(columns)).domain
        lower[plain], upper[plain], anchor[plain] = own[:3]
        normals = np.zeros((len(own.normals), len(kinds)))
        normals[:, plain] = own.normals
    return Domain(lower, upper, anchor, normals)


def _refused(test: Network, rows: Observations) -> Array:
    assert test.region
    return _in_box(test.region, test.region.unwind(rows.points[~test.contains(rows.points)]))


def _admit(region: Region, points: Array) -> Region:
    """Return the region, grown to hold these points of its box."""
    for mask in region.masks:
        mask.is_inside[mask.cells(points)] = True
    if region.ellipsoid:
        radius = max(_SLACK * region.ellipsoid.radii(points).max(initial=0), 1)
        return region._replace(ellipsoid=region.ellipsoid._replace(W=region.ellipsoid.W / radius))
    return region


def _find_region(points: Array, kinds: Kinds, domain: Domain) -> tuple[Region, int]:
    """Return the region of all these points, and how many of them differ."""
    d, periods = len(kinds), np.zeros(len(kinds))
    for j, period in angles.periods(kinds).items():
        periods[j] = period
    points = Region(domain.anchor, domain.lower, domain.upper, periods).unwind(
        points, centered=True
    )
    start, end = _to_even(kinds, box := np.array(domain[:2]))
    extent = np.where(end > start, end - start, 1)
    u = (_to_even(kinds, points) - start) / extent
    # One row of each set of copies, in an order that has nothing to do with the table's.
    keys = np.einsum("nd,d->n", u, _fractions(d)[0])
    distinct = np.unique(keys, return_index=True)[1]
    distinct = distinct[np.argsort(np.arange(len(distinct)) * _GOLDEN % 1)]
    points, u = points[distinct], u[distinct]
    ordered = np.sort(u, axis=0)

    is_category = np.array([isinstance(kind, Category) for kind in kinds])
    varies = ordered[0] < ordered[-1]
    reach = margins(ordered, 2 * d) * (extent * ~is_category)
    ends = _from_even(kinds, np.array([start - reach[0], end + reach[1]]))
    lower, upper = _limits(np.where(reach > 0, ends, box), kinds, domain, periods)

    masks = _find_masks(u, ordered, varies, is_category)
    is_straight = np.array([not isinstance(kind, Category | Periodic | Sphere) for kind in kinds])
    shape = _find_ellipsoid(u, varies & is_straight, masks)
    ellipsoid = None
    if shape:
        is_log = transforms.is_log(kinds)
        shifts = np.array([kind.shift if isinstance(kind, Log) else 0.0 for kind in kinds])
        ellipsoid = Ellipsoid(is_log, shifts, start + shape[0] * extent, shape[1] / extent)

    def in_users_units(j: int, edges: Array) -> Array:
        return np.maximum.accumulate(_from_even(kinds[j : j + 1], edges[:, None], j)[:, 0])

    masks = [
        m._replace(edges=tuple(start[j] + e * extent[j] for j, e in zip(*m[:2], strict=True)))
        for m in masks
    ]
    # The box may reach rows that are not among these.
    widest = np.diff(ordered, axis=0, prepend=0, append=1).max(axis=0)
    is_gapped = widest > tuned.LONE_GAP * (ordered[-1 - len(u) // 4] - ordered[len(u) // 4])
    if len(gapped := np.flatnonzero(is_gapped & is_straight)):
        even = _to_even(kinds, np.vstack([points, box]))
        masks += islice(
            filter(None, (mask_beyond_gaps(j, even[:, j]) for j in gapped.tolist())),
            tuned.MOST_MASKS,
        )
    masks = [m._replace(edges=tuple(map(in_users_units, m.inputs, m.edges))) for m in masks]
    typical = points[np.square(u - ordered[len(u) // 2]).sum(axis=1).argmin()]
    region = Region(typical, lower, upper, periods, ellipsoid, tuple(masks))
    # Where the rounding of the user's units is as coarse as a cell, it may have moved a row out.
    return _admit(region, region.unwind(points)) if ellipsoid or masks else region, len(u)


def _latitudes(kinds: Kinds, first: int = 0) -> list[int]:
    return [j for j, k in enumerate(kinds) if isinstance(k, Sphere) and k.latitude == first + j]


def _to_even(kinds: Kinds, points: Array) -> Array:
    """Return points with logarithms taken, and with the sine of a latitude, which keeps areas."""
    even = transforms.take_logs(kinds, points)
    for j in _latitudes(kinds):
        even[:, j] = np.sin(np.radians(even[:, j]))
    return even


def _from_even(kinds: Kinds, even: Array, first: int = 0) -> Array:
    """Undo that, for the inputs from number `first` on."""
    with np.errstate(over="ignore"):
        points = transforms.undo_logs(kinds, even)
    for j in _latitudes(kinds, first):
        points[:, j] = np.degrees(np.arcsin(points[:, j].clip(-1, 1)))
    return points


def _limits(ends: Array, kinds: Kinds, domain: Domain, periods: Array) -> Array:
    """Return the corners of the region's box, within what each kind of input allows."""
    lower, upper = np.minimum(ends[0], domain.lower), np.maximum(ends[1], domain.upper)
    for j, kind in enumerate(kinds):
        if periods[j]:
            slack = (_SLACK - 1) * periods[j]
            lower[j], upper[j] = lower[j] - slack, upper[j] + slack
            if upper[j] - lower[j] >= periods[j]:  # a whole turn, with no end to round
                lower[j] = (domain.lower[j] + domain.upper[j] - periods[j]) / 2
                upper[j] = lower[j] + 2 * periods[j]
        elif kind == "log":
            lower[j] = max(lower[j], np.finfo(np.float64).tiny)
    return np.array([np.maximum(lower, -_LARGEST), np.minimum(upper, _LARGEST)])


def _find_masks(
    u: Array, ordered: Array, varies: NDArray[np.bool_], is_category: NDArray[np.bool_]
) -> list[Mask]:
    """Return masks for the pairs of inputs that leave most empty, and for all if they are 3."""
    inputs, n = np.flatnonzero(varies), len(u)
    if not len(inputs) or n < 4 * tuned.ROWS_PER_COARSE_CELL:
        return []
    if len(inputs) > tuned.MOST_SCREENED:  # those that another input follows most closely
        some = u[: tuned.N_PROBES, inputs] - u[: tuned.N_PROBES, inputs].mean(axis=0)
        some /= np.linalg.norm(some, axis=0).clip(1e-12)
        closest = abs(some.T @ some - np.eye(len(inputs))).max(axis=0)
        inputs = np.sort(inputs[np.argsort(-closest)[: tuned.MOST_SCREENED]])
    axes = {j: Axis(ordered[:, j], is_category[j]) for j in inputs.tolist()}
    most = tuned.MOST_CELLS if len(axes) <= 3 else tuned.MOST_CELLS_AMONG_MANY
    n_cells = min(tuned.CELLS_PER_ROW * n, most)
    pairs = screen(u, axes)[: 1 + n // tuned.ROWS_PER_MASK]
    masks = [m for pair in pairs if (m := find_mask(u, {j: axes[j] for j in pair}, n_cells))]
    if len(axes) == 3 and n >= tuned.ROWS_PER_MASK and _has_voids(u, axes):
        volume = find_mask(u, axes, n_cells)
        if volume and _is_worthwhile(volume.is_inside[volume.cells(_probes(u.shape[1], masks))]):
            masks.append(volume)
    return masks


def _has_voids(u: Array, axes: dict[int, Axis]) -> bool:
    """Return whether many cells are empty, of a coarse grid on all these inputs."""
    side = int((len(u) / tuned.ROWS_PER_COARSE_CELL) ** (1 / len(axes))) + 1
    edges = tuple(axis.edges(int(min(side, axis.most_cells))) for axis in axes.values())
    coarse = Mask(tuple(axes), edges, np.zeros([len(own) + 1 for own in edges], np.bool_))
    coarse.is_inside[coarse.cells(u)] = True
    return _is_worthwhile(coarse.is_inside)


def _find_ellipsoid(
    u: Array, is_used: NDArray[np.bool_], masks: list[Mask]
) -> tuple[Array, Array] | None:
    """Return the centre and the matrix of an ellipsoid on some inputs, if it cuts much of the box.

    It has the shape of their covariance. Of many directions it keeps the thinnest, in which the
    inputs constrain each other.
    """
    n, d = len(u), np.count_nonzero(is_used)
    if not 2 <= d <= min(n / tuned.ROWS_PER_INPUT - 1, tuned.MOST_ELLIPSOID_INPUTS):
        return None
    center = u.sum(axis=0) / n
    centered = (u - center)[:, is_used]
    covariance = centered.T @ centered / n
    spreads = np.sqrt(covariance.diagonal())
    variances, directions = np.linalg.eigh(covariance / spreads / spreads[:, None])
    W = (directions / np.sqrt(variances.clip(tuned.THINNEST**2))).T[:MAX_RANK] / spreads
    squares = np.square(centered @ W.T).sum(axis=1)
    # A new point lies farther out than one that shaped the covariance: by leaving each out, or,
    # in the thinnest of many directions, by the edge of the Marchenko-Pastur law.
    radii = np.sqrt(squares / (1 - (1 + squares) / n).clip(0.1))
    if d > MAX_RANK:
        radii /= (1 - (d / n) ** 0.5) ** 2
    radii.sort()
    whole = np.zeros((len(W), len(center)))
    whole[:, is_used] = W / (_SLACK * (radii[-1] + margins(radii[:, None], 1)[1, 0]))
    images = (_probes(len(center), masks) - center) @ whole.T
    return (center, whole) if _is_worthwhile(np.einsum("pr,pr->p", images, images) <= 1) else None


@cache
def _fractions(d: int) -> Array:
    return np.random.default_rng(0).random((tuned.N_PROBES, d))


def _probes(d: int, masks: list[Mask]) -> Array:
    """Return points of the unit box that the masks accept."""
    probes = _fractions(d)
    for mask in masks:
        probes = probes[mask.is_inside[mask.cells(probes)]]
    return probes


def _is_worthwhile(is_accepted: NDArray[np.bool_]) -> bool:
    return int(np.count_nonzero(is_accepted)) <= (1 - tuned.WORTHWHILE) * is_accepted.size
