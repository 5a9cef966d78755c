"""The metrics among which a fit may choose, each scaled so that the sites have unit radius."""

import numpy as np
from scipy import linalg

from cgrn._native.matrices import project
from cgrn._native.types import Array
from cgrn.fitting.data.population import Population
from cgrn.fitting.data.samples import Samples

METRICS = ("auto", "euclidean", "standardized")

# Axes whose spreads are this alike give the same fit, standardized or not.
_ALIKE = 1.25


def spreads(points: Array) -> Array:
    """Return the standard deviation of each column, whatever its magnitude."""
    offsets = points - points[0]
    sizes = np.maximum(abs(offsets).max(axis=0), np.finfo(float).tiny)
    deviations: Array = (offsets / sizes).std(axis=0) * sizes
    return deviations


def weighted_spreads(values: Array, weights: Array | None) -> Array:
    """Return the same under weights."""
    offsets = values - values[0]
    offsets -= np.average(offsets, axis=0, weights=weights)
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    return np.asarray(np.hypot.reduce(offsets * np.sqrt(shares)[:, None]))


def radius(points: Array, W: Array) -> float:
    """Return the root mean square distance of the points from their centroid, under W; or 1."""
    return float(linalg.norm(spreads(project(points, points[0], W)))) or 1.0


def candidate_metrics(
    samples: Samples,
    metric: str,
    normalize: bool,
    keep_axes: bool = False,
    population: Population | None = None,
) -> dict[str, Array]:
    """Return W for each metric that is worth trying, the preferred one first."""
    points = samples.sites.points
    # Repeats do not count. Where they abound, the sample's sites are the better guide.
    if population is not None and 2 * len(points) > len(population.sample.points):
        points = population.outline
    if samples.view is not None or not normalize:
        W = np.ones(points.shape[1]) if samples.view is None else samples.view
        return {"euclidean": W / radius(points, W) if normalize else W}

    varies = samples.varies
    deviations = spreads(points)[varies]
    diagonals = {"euclidean": varies / deviations.max(initial=np.finfo(float).tiny)}
    if len(deviations) and metric != "euclidean":
        standardized = np.zeros(len(varies))
        standardized[varies] = 1 / deviations
        if metric == "standardized":
            diagonals.clear()
        if metric == "standardized" or deviations.max() / _ALIKE > deviations.min():
            diagonals["standardized"] = standardized
    metrics = {name: _on_span(samples, diagonal, keep_axes) for name, diagonal in diagonals.items()}
    return {name: W / radius(points, W) for name, W in metrics.items()}


def _on_span(samples: Samples, diagonal: Array, keep_axes: bool) -> Array:
    """Return a W that measures as `diagonal` does along the span, and sees nothing across it."""
    span = samples.span
    if span.directions is None or not len(span.domain.normals):
        return diagonal
    stretched = diagonal[:, None] * span.directions
    # A radial kernel is as well served by any rotation of that, which has fewer rows.
    return np.asarray((stretched if keep_axes else np.linalg.qr(stretched, "r")) @ span.W)
