"""Fitting the sums that stand for transformed outputs, so that the outputs estimate the mean."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from cgrn._native.types import Array
from cgrn.algebra.arrays import spreads
from cgrn.data.observations import Observations
from cgrn.data.sampling import some_rows
from cgrn.model import angles, transforms
from cgrn.model.kinds import Bounded, Kinds
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.selection.fitted import Fitted
from cgrn.selection.validation import HeldOut
from cgrn.tuned import columns as limits


class Linked(NamedTuple):
    """A fit, the rows that it was last given, and how its sums become the outputs."""

    fitted: Fitted
    rows: Observations
    outputs: Kinds
    to_users_units: Callable[[HeldOut], HeldOut] | None = None


def fit_through_links(
    fit: Callable[[Observations], Fitted], rows: Observations, outputs: Kinds
) -> Linked:
    """Fit rows whose values are the sums of these outputs.

    A fit to log y is one of the median, and the mean is higher by the mean of exp(residual) [1].
    Where the noise varies, no one factor will do: Fisher scoring for the gamma model then
    comes first, whose estimate is of the mean whatever the noise [2].

    References
    ----------
    .. [1] N. Duan, "Smearing estimate: a nonparametric retransformation method", Journal of the
       American Statistical Association 78(383), 605-610, 1983.
    .. [2] P. McCullagh and J. A. Nelder, Generalized Linear Models, 2nd edition, Chapman and Hall,
       1989, sections 2.5 and 8.3.
    """
    fitted = fit(seen := rows)
    if all(kind == "linear" for kind in outputs):
        return Linked(fitted, rows, outputs)
    logs = np.flatnonzero(transforms.is_log(outputs)).tolist()
    some = some_rows(rows.without(fitted.left_out), limits.CHECKED_ROWS)
    residuals = some.values - (sums := _sums(fitted))(some.points)
    shares = some.dense_weights[:, None] / some.dense_weights.sum()
    shifts = np.zeros(rows.values.shape[1])
    shifts[logs] = special.logsumexp(residuals[:, logs], 0, shares)
    uneven = [k for k in logs if _is_uneven(some, k, residuals[:, k])]
    for _ in range(limits.SCORING_STEPS if uneven else 0):
        fitted = fit(seen := rows.mapped(partial(_working_values, sums, shifts.copy(), uneven)))
        last, residuals = residuals - shifts, some.values - (sums := _sums(fitted))(some.points)
        shifts[logs] = special.logsumexp(residuals[:, logs], 0, shares)
        if np.std((last - residuals)[:, uneven], axis=0).max() < limits.SMALL_SCORING_STEP:
            break

    polynomial, terms = fitted.parts
    coefficients = polynomial.coefficients.copy()
    coefficients[0] += shifts
    fitted = fitted._replace(parts=(polynomial._replace(coefficients=coefficients), terms))
    misfits = np.hypot.reduce(abs(residuals) * np.sqrt(shares))
    outputs = tuple(map(_with_margin, outputs, misfits, np.ptp(some.values, axis=0)))
    known = None if seen is rows else rows.take(np.argsort(rows.row_numbers(np.arange(len(rows)))))
    return Linked(fitted, seen, outputs, partial(in_users_units, outputs, shifts, known))


def _sums(fitted: Fitted) -> Callable[[Array], Array]:
    return predictor(Network(*fitted.parts, fitted.domain))


def _is_uneven(rows: Observations, output: int, residuals: Array) -> bool:
    """Whether the noise is large, and its size follows a feature, its square or the fit.

    R. Koenker, "A note on studentizing a test for heteroscedasticity", Journal of Econometrics
    17(1), 107-112, 1981.
    """
    if np.mean(residuals**2) < limits.NOISY_LOGS:
        return False
    x = np.column_stack([rows.points, rows.values[:, output] - residuals])
    x = (x - x.mean(axis=0)) / np.where((deviations := spreads(x)) > 0, deviations, np.inf)
    design, sizes = np.hstack([x, x**2 - np.mean(x**2, axis=0)]), abs(residuals)
    sizes -= sizes.mean()
    coefficients, _, rank, _ = np.linalg.lstsq(design, sizes)
    explained = len(x) * np.square(design @ coefficients).sum() / max(sizes @ sizes, 1e-300)
    return bool(special.chdtrc(rank, explained) < limits.UNEQUAL_NOISE_CHANCE)


def _working_values(
    sums: Any, shifts: Array, outputs: list[int], rows: Observations
) -> Observations:
    """Return the rows with s + y / exp(s) - 1 in place of log y."""
    values, s = rows.values.copy(), (sums(rows.points) + shifts)[:, outputs]
    values[:, outputs] = s + np.expm1(values[:, outputs] - s)
    return replace(rows, values=values)


def _with_margin(kind: Any, misfit: float, extent: float) -> Any:
    """Round a bound's corner by less than the fit misses its rows: an interpolant stays one."""
    if not isinstance(kind, Bounded) or kind.margin is not None:
        return kind
    margin = min(limits.MARGIN_OVER_MISFIT * misfit, limits.WIDEST_MARGIN * extent)
    return replace(kind, margin=margin)


def in_users_units(
    outputs: Kinds, shifts: Array | float, known: Observations | None, held: HeldOut
) -> HeldOut:
    """Return held-out sums as outputs. `known` has the true sums, if the fit had others."""
    sums = held.rows.values
    if known is not None:
        sums = known.values[np.searchsorted(known.numbers, held.rows.numbers)]  # type: ignore[arg-type]
    y = transforms.inverse(tuple("linear" if isinstance(k, Bounded) else k for k in outputs), sums)
    errors = angles.difference(outputs, transforms.inverse(outputs, held.predictions + shifts), y)
    return HeldOut(replace(held.rows, values=y, gradients=None), y + errors)


def deviations_of_outputs(outputs: Kinds, sums: Array, deviations: Array) -> Array:
    """Return the deviations of y, (rows, outputs), from those of the sums, (rows, sums).

    Each is half the change in y from one deviation below to one above. An angle's is to first
    order, and at most that of an angle about which nothing is known.
    """
    with np.errstate(all="ignore"):
        high, low = (transforms.inverse(outputs, sums + sign * deviations) for sign in (1, -1))
        result, by_sum = high / 2 - low / 2, transforms.link(outputs, sums)[1]
    for k, period in angles.periods(outputs).items():
        parts = (by_sum * deviations)[:, transforms.owners(outputs) == k]
        result[:, k] = np.fmin(np.hypot(*parts.T), period / np.sqrt(12))
    return np.asarray(result)
