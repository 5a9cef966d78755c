"""Weighted sums of networks, and the cheapest of them whose error is within chance of the best.

The weights are positive, sum to 1, and minimise the error on held-out rows [1]. Preferring what is
cheaper by up to a standard error is the rule of [2], section 3.4.3, on paired differences.
A blend pays nothing for its weights: picking one model flatters the held-out rows as much.

References
----------
.. [1] L. Breiman, "Stacked regressions", Machine Learning 24, 49-64, 1996.
.. [2] L. Breiman, J. Friedman, R. Olshen and C. Stone, Classification and Regression Trees,
   Wadsworth, 1984.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, apply_map, as_matrix
from cgrn.bases.polynomials import constant
from cgrn.model.parts import AnyTerm, Polynomial
from cgrn.selection.fitted import Fitted
from cgrn.tuned import auto as tuned

Parts = tuple[Polynomial, Sequence[AnyTerm]]


def plane(origin: Array, level: Array, slopes: Array) -> Polynomial:
    """Return level + (x - origin) @ slopes, for slopes (inputs, outputs), with the fewest axes."""
    if not slopes.any():
        return constant(len(origin), level)
    if slopes.shape[1] < len(slopes):
        return Polynomial(1, origin, slopes.T.copy(), np.vstack([level, np.eye(len(level))]))
    return Polynomial(1, origin, np.ones(len(origin)), np.vstack([level, slopes]))


def add_parts(summands: Sequence[Parts], weights: Sequence[float]) -> Parts:
    """Return the weighted sum of networks whose polynomials have degree 0 or 1."""
    if list(weights) == [1]:
        return summands[0]
    origin = max((polynomial for polynomial, _ in summands), key=lambda p: p.degree).shift
    level = np.zeros(summands[0][0].coefficients.shape[1])
    slopes, scaled = np.zeros((len(origin), len(level))), []
    terms: Any
    for ((degree, shift, W, d), terms), weight in zip(summands, weights, strict=True):
        level += weight * d[0]
        if degree:
            level += weight * apply_map(W, origin[None], shift)[0] @ d[1:]
            slopes += weight * as_matrix(W).T @ d[1:]
        scaled += [term._replace(coefficients=weight * term.coefficients) for term in terms]
    return plane(origin, level, slopes), scaled


def blend_fits(fits: Sequence[Fitted], weights: Sequence[float]) -> Fitted:
    """Return the weighted sum, which can be refitted if every member can."""
    heaviest, refits = fits[int(np.argmax(weights))], [one.refit for one in fits if one.refit]
    return heaviest._replace(
        parts=add_parts([one.parts for one in fits], weights),
        held_out=None,
        linear=heaviest.linear if len(fits) == 1 else None,
        refit=(lambda rows: blend_fits([refit(rows) for refit in refits], weights))
        if len(refits) == len(fits)
        else None,
    )


class Blend(NamedTuple):
    """Some models, by their places in a list, and the weight of each."""

    members: list[int]
    weights: Array
    cost: float
    loss: float  # the mean squared error


class Losses:
    """Compares errors, (rows, outputs), that are weighted and scaled to a spread of 1.

    `units` labels each row. Rows with one label are not independent, and count once as evidence.
    """

    def __init__(self, weights: Array, units: Indices) -> None:
        self._shares = weights / weights.sum()
        self._units = np.unique(units, return_inverse=True)[1]

    def of(self, errors: Array) -> float:
        """Return the mean square."""
        return float(self._shares @ np.square(errors).mean(axis=1)) + tuned.EXACT_ERROR**2

    def by_output(self, errors: Array) -> Array:
        """Return the root mean square of each output."""
        return np.asarray(np.sqrt(self._shares @ np.square(errors)))

    def ratio(self, errors: Array, others: Array) -> tuple[float, float]:
        """Return one loss over another, and its standard error by the delta method."""
        ratio = self.of(errors) / self.of(others)
        gaps = self._shares * (np.square(errors) - ratio * np.square(others)).mean(axis=1)
        return ratio, float(np.linalg.norm(np.bincount(self._units, gaps))) / self.of(others)

    def products(self, errors: Sequence[Array]) -> Array:
        """Return C, (models, models), such that a blend with weights w has the loss w'Cw."""
        flat = np.array([(np.sqrt(self._shares)[:, None] * own).ravel() for own in errors])
        return np.asarray(flat @ flat.T / errors[0].shape[1] + tuned.EXACT_ERROR**2)


def _blends(C: Array, costs: Array, may_mix: Sequence[bool]) -> Iterator[Blend]:
    """Yield each model, and each set whose best weights, C^-1 1 / 1'C^-1 1, are all positive."""
    for k, cost in enumerate(costs):
        yield Blend([k], np.ones(1), cost, C[k, k])
    for size in range(2, tuned.MOST_MEMBERS + 1):
        for members in map(list, combinations(np.flatnonzero(may_mix).tolist(), size)):
            own = C[np.ix_(members, members)]
            w = np.linalg.solve(own + 1e-9 * np.diag(own.diagonal()), np.ones(size))
            if (w := w / (w.sum() + TINY)).min() >= tuned.LEAST_WEIGHT:
                yield Blend(members, w, costs[members].sum(), w @ own @ w)


def choose_blend(
    errors: Sequence[Array], costs: Array, may_mix: Sequence[bool], losses: Losses, max_cost: float
) -> Blend:
    """Return the cheapest blend within chance of the best. Some model must be within `max_cost`."""
    blends = _blends(losses.products(errors), costs, may_mix)
    allowed = sorted((one for one in blends if one.cost <= max_cost), key=lambda one: one.cost)
    best = min(allowed, key=lambda one: one.loss)

    def errors_of(blend: Blend) -> Any:
        return sum(w * errors[k] for k, w in zip(blend.members, blend.weights, strict=True))

    def is_as_good(blend: Blend) -> bool:
        excess = np.sqrt(blend.loss / best.loss) - 1
        if excess > tuned.NEGLIGIBLE_LOSS + tuned.PRICE_OF_HALVING * np.log2(
            best.cost / blend.cost
        ):
            return False
        chance = losses.ratio(errors_of(blend), errors_of(best))[1] / 2
        return bool(excess <= max(chance, tuned.NEGLIGIBLE_LOSS))

    return next(filter(is_as_good, allowed))
