"""The sites as a search sees them: inputs and outputs of mean 0 and spread 1."""

from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.types import Array, Indices
from cgrn.fitting.algebra import compose
from cgrn.fitting.data.metrics import spreads, weighted_spreads
from cgrn.fitting.data.outliers import bulk
from cgrn.fitting.data.samples import Samples

# Hundreds of stochastic steps would blow rounding up into different models. On a grid this coarse,
# other units or another origin nearly always give the very same table.
_GRID = 2.0**-20


class ScaledSites(NamedTuple):
    """Standardized sites, with weights of mean about 1."""

    x: Array
    y: Array
    weights: Array

    def take(self, rows: Indices) -> "ScaledSites":
        """Return some of the rows."""
        return ScaledSites(*(column.take(rows, axis=0) for column in self))

    def part(self, start: int, stop: int | None) -> "ScaledSites":
        """Return a range of the rows, without copying."""
        return ScaledSites(*(column[start:stop] for column in self))

    def split(self, n_held_out: int) -> tuple["ScaledSites", "ScaledSites"]:
        """Return the first rows, and the others to train on, of which there is always one."""
        return self.part(0, n_held_out), self.part(min(n_held_out, len(self.x) - 1), None)

    def loss(self, errors: Array) -> float:
        """Return the weighted mean square of errors (rows, outputs)."""
        return float(np.average(np.mean(errors**2, axis=1), weights=self.weights))

    def mapped(self, W: Array) -> Array:
        """Return W x for each row."""
        return project(self.x, np.zeros(self.x.shape[1]), W)


class Frame(NamedTuple):
    """From the user's units to a table's: x = W (X - origin), y = (Y - mean) / units."""

    origin: Array
    W: Array
    mean: Array
    units: Array
    weight: float


def standardize(samples: Samples, same_units: bool) -> tuple[ScaledSites, Frame]:
    """Return the table of the sites. Under a view, its inputs are the view's own coordinates."""
    sites = samples.sites.tempered()
    origin, W = samples.domain.anchor, samples.view
    if W is None:
        origin = origin + (sites.points - origin).mean(axis=0)
        widths = [np.ptp(bulk(column) or [0, np.inf]) for column in sites.points.T]
        deviations = np.minimum(spreads(sites.points), widths)
        if same_units:
            deviations[:] = deviations.max()
        W = np.divide(1, deviations, out=np.zeros_like(origin), where=samples.varies)
        if samples.span.directions is not None and len(samples.domain.normals):
            W = compose(W, samples.span.directions @ samples.span.W)  # blind across the span
        if not samples.varies.all():
            W = (np.diag(W) if W.ndim == 1 else W)[samples.varies if samples.varies.any() else [0]]
    weights = np.ones(len(sites.points)) if sites.weights is None else sites.weights
    mean = sites.values[0] + np.average(sites.values - sites.values[0], axis=0, weights=weights)
    units = weighted_spreads(sites.values, weights)
    frame = Frame(origin, W, mean, np.where(units > 0, units, 1), weights.mean())
    x, y = project(sites.points, origin, W), (sites.values - frame.mean) / frame.units
    x, y = (np.rint(column / _GRID) * _GRID for column in (x, y))
    return ScaledSites(x, y, (weights / frame.weight).astype(np.float32).astype(np.float64)), frame
