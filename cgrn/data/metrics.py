"""The metrics among which a linear fit may choose, each scaled to give the sites unit radius."""

import numpy as np
from scipy import linalg

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY, spreads
from cgrn.data.coverage import count_levels
from cgrn.data.sites import Sites
from cgrn.tuned.validation import FEW_LEVELS, MIXING_POOL

METRICS = ("auto", "euclidean", "standardized")


def radius(points: Array, W: Array) -> float:
    """Return the root mean square distance of the points from their centroid, under W; or 1."""
    return float(linalg.norm(spreads(project(points, points[0], W)))) or 1.0


def widens_levels(points: Array, W: Array) -> bool:
    """Whether W puts an input's few levels further apart than standardizing the inputs would.

    A score can only gain by that, since it sees no point in between, where the fit then swings.
    """
    if W.ndim > 1:
        return False
    seen, some = W * spreads(points), points[:: len(points) // MIXING_POOL + 1]
    has_few = count_levels(some) <= FEW_LEVELS
    is_flag = ((some == 0) | (some == 1)).all(axis=0)
    bar = tuned.ALIKE_SPREADS * seen[~has_few].max(initial=0)
    return bool(bar and (seen[has_few & ~is_flag] > bar).any())


def candidate_metrics(
    sites: Sites, metric: str, normalize: bool = True, is_radial: bool = True
) -> dict[str, Array]:
    """Return W for each of the `METRICS` that is worth trying, the preferred one first."""
    points, span = sites.points, sites.span
    # Repeats do not count. Where they abound, the sample's sites are the better guide.
    if sites.source and 2 * len(sites) > len(sites.rows):
        points = sites.source.outline
    if span.given_metric is not None or not normalize:
        W = np.ones(points.shape[1]) if span.given_metric is None else span.given_metric
        return {"euclidean": W / radius(points, W) if normalize else W}

    varies = span.box.scales != 0
    deviations, standardized = spreads(points)[varies], np.zeros(len(varies))
    standardized[varies] = 1 / deviations
    diagonals = {"euclidean": varies / deviations.max(initial=TINY), "standardized": standardized}
    if metric == "standardized" and varies.any():
        del diagonals["euclidean"]
    elif metric != "auto" or (deviations >= deviations.max(initial=0) / tuned.ALIKE_SPREADS).all():
        del diagonals["standardized"]
    metrics = {name: span.restrict(diagonal) for name, diagonal in diagonals.items()}
    if is_radial and span.directions is not None and len(span.domain.normals):
        # A radial kernel is as well served by a rotation of that, which has fewer rows.
        for name, diagonal in diagonals.items():
            metrics[name] = np.linalg.qr(diagonal[:, None] * span.directions, "r") @ span.W
    return {name: W / radius(points, W) for name, W in metrics.items()}
