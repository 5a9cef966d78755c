"""The metrics among which a fit may choose, each scaled so that the sites have unit radius."""

import numpy as np
from scipy import linalg

from cgrn._native.matrices import project
from cgrn._native.types import Array, Indices
from cgrn.fitting.samples import Samples

METRICS = ("auto", "euclidean", "standardized")

# Axes whose spreads are this alike give the same fit, standardized or not.
_ALIKE = 1.25
# One point this far from the rest leaves float64 too few digits to resolve them.
_TOO_FAR = 1e5


def spreads(points: Array) -> Array:
    """Return the standard deviation of each column, whatever its magnitude."""
    offsets = points - points[0]
    sizes = np.maximum(abs(offsets).max(axis=0), np.finfo(float).tiny)
    deviations: Array = (offsets / sizes).std(axis=0) * sizes
    return deviations


def radius(points: Array, W: Array) -> float:
    """Return the root mean square distance of the points from their centroid, under W; or 1."""
    return float(linalg.norm(spreads(project(points, points[0], W)))) or 1.0


def candidate_metrics(samples: Samples, metric: str, normalize: bool) -> dict[str, Array]:
    """Return W for each metric that is worth trying, the preferred one first."""
    points = samples.sites.points
    if samples.view is not None or not normalize:
        W = np.ones(points.shape[1]) if samples.view is None else samples.view
        return {"euclidean": W / radius(points, W) if normalize else W}

    varies = samples.span.W != 0
    varies = varies if varies.ndim == 1 else varies.any(axis=0)
    deviations = spreads(points)[varies]
    diagonals = {"euclidean": varies / deviations.max(initial=np.finfo(float).tiny)}
    if len(deviations) and metric != "euclidean":
        standardized = np.zeros(len(varies))
        standardized[varies] = 1 / deviations
        if metric == "standardized":
            diagonals.clear()
        if metric == "standardized" or deviations.max() / _ALIKE > deviations.min():
            diagonals["standardized"] = standardized
    metrics = {name: _on_span(samples, diagonal) for name, diagonal in diagonals.items()}
    return {name: W / radius(points, W) for name, W in metrics.items()}


def _on_span(samples: Samples, diagonal: Array) -> Array:
    """Return a W that measures as `diagonal` does along the span, and sees nothing across it."""
    span = samples.span
    if span.directions is None or not len(span.domain.normals):
        return diagonal
    W: Array = np.linalg.qr(diagonal[:, None] * span.directions, "r") @ span.W
    return W


def refuse_far_outliers(points: Array, row_numbers: Indices) -> None:
    """Raise if a few rows lie so far out along an axis that the others look like one value."""
    ordered = np.sort(points[:: max(len(points) // 1000, 1)], axis=0)
    trim = len(ordered) // 20
    inner = ordered[trim : len(ordered) - trim]
    bulk, middle = inner[-1] - inner[0], inner[len(inner) // 2]
    # A column of a few levels, such as a rare flag, has no detail to lose; nor has rounding noise.
    has_detail = np.count_nonzero(np.diff(inner, axis=0), axis=0) >= 10
    has_detail &= bulk > 1e-12 * abs(middle)
    reach = np.maximum(points.max(axis=0) - middle, middle - points.min(axis=0))
    for column in np.flatnonzero(has_detail & (reach / _TOO_FAR > bulk)):
        row = abs(points[:, column] - middle[column]).argmax()
        raise ValueError(
            f"`X` has {points[row, column]:g} in row {row_numbers[row]}, column {column}, while "
            f"most rows are within {bulk[column]:.2g} of {middle[column]:g}. One fit cannot "
            "resolve both scales: drop the row if it is a mistake, or transform the column."
        )
