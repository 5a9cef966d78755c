"""The largest networks whose calls stay within a cost, found by pricing empty ones."""

from bisect import bisect_right

import numpy as np

from cgrn.bases.polynomials import constant
from cgrn.data.observations import Observations
from cgrn.model.network import Network
from cgrn.model.parts import AnyTerm, Domain, LayersTerm, Polynomial, RadialTerm
from cgrn.training.layers.search import Widths
from cgrn.training.layers.weights import KERNELS
from cgrn.tuned.layers import SHAPES


def _cost(polynomial: Polynomial, term: AnyTerm) -> float:
    d = len(term.origin)
    return float(Network(polynomial, [term], Domain.from_bounds([(0, 1)] * d, d)).cost)


def most_centers(rows: Observations, max_cost: float) -> int:
    """Return how many centres fit, beside a plane, under any metric: at most one for each row."""
    d, q = rows.points.shape[1], rows.values.shape[1]
    trend = Polynomial(1, np.zeros(d), np.ones(d), np.ones((d + 1, q)))

    def cost(count: int) -> float:
        arrays = np.zeros(d), np.ones((d, d)), np.zeros((count, d)), np.ones((count, q))
        return _cost(trend, RadialTerm("matern52", *arrays))

    if max_cost == np.inf:
        return len(rows)
    return bisect_right(range(1, len(rows) + 1), max_cost, key=cost)


def largest_layers(rows: Observations, max_cost: float) -> Widths | None:
    """Return the largest of the usual shapes that fits, if any does."""
    d, q = rows.points.shape[1], rows.values.shape[1]

    def cost(widths: Widths) -> float:
        layers = tuple(np.ones((b, a + 1)) for a, b in zip((d, *widths), widths, strict=False))
        term = LayersTerm(KERNELS[0], np.zeros(d), np.ones(d), layers, np.ones((widths[-1], q)))
        return _cost(constant(d, np.zeros(q)), term)

    return next((widths for widths in reversed(SHAPES) if cost(widths) <= max_cost), None)
