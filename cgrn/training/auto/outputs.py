"""Separate fits to unlike outputs, in one network.

Outputs that are fitted together share a kernel and a metric. Beside a noisy one, an exact one then
loses most of its digits.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.data.observations import Observations
from cgrn.data.sampling import some_rows
from cgrn.model.network import Network
from cgrn.model.parts import AnyTerm, Polynomial
from cgrn.selection.fitted import Fitted
from cgrn.selection.validation import HeldOut
from cgrn.training.auto.contest import Fitter
from cgrn.tuned import auto as tuned


def split_outputs(errors: Array) -> list[Indices] | None:
    """Return the outputs on each side of the widest gap in their errors, if that is wide.

    A constant output, whose error is 0, goes with the first.
    """
    levels = np.sort(errors[errors > 0]).clip(tuned.EXACT_ERROR)
    if (gaps := levels[1:] / levels[:-1]).max(initial=1) < tuned.UNLIKE_ERRORS:
        return None
    is_low = errors <= levels[gaps.argmax()]
    return [np.flatnonzero(is_low), np.flatnonzero(~is_low)]


def _only(rows: Observations, outputs: Indices) -> Observations:
    gradients = None if rows.gradients is None else rows.gradients.take(outputs, 1)
    return replace(rows, values=rows.values.take(outputs, 1), gradients=gradients)


def fit_apart(sets: Sequence[Indices], fitters: Sequence[Fitter], rows: Observations) -> Fitted:
    """Return a network whose terms each serve one of these sets of outputs."""
    fits = [fit(_only(rows, own)) for fit, own in zip(fitters, sets, strict=True)]
    spreaders = [np.eye(rows.values.shape[1])[own] for own in sets]
    terms: list[AnyTerm] = []
    for one, spreader in zip(fits, spreaders, strict=True):
        own_terms: Any = one.parts[1]
        terms += [term._replace(coefficients=term.coefficients @ spreader) for term in own_terms]

    def held_out() -> HeldOut:
        numbers, predictions = rows.row_numbers(np.arange(len(rows))), np.nan * rows.values
        for one, own in zip(fits, sets, strict=True):
            if one.held_out:
                held, known = one.held_out()
                places = np.searchsorted(numbers, np.asarray(held.numbers))
                predictions[np.ix_(places, own)] = known
        whole = np.flatnonzero(np.isfinite(predictions).all(axis=1))
        return HeldOut(rows.take(whole), predictions[whole])

    refits = [one.refit for one in fits if one.refit]
    refit = partial(fit_apart, sets, refits) if len(refits) == len(fits) else None
    parts = _joint_polynomial(fits, spreaders, rows), terms
    return fits[0]._replace(parts=parts, held_out=held_out, linear=None, refit=refit)


def _joint_polynomial(fits: list[Fitted], spreaders: list[Array], rows: Observations) -> Polynomial:
    """Return all the polynomials in the monomials of the largest, which span the others'."""
    largest = max((one.parts[0] for one in fits), key=lambda own: len(own.coefficients))
    size = len(largest.coefficients)
    points = some_rows(rows, tuned.CHECKED_ROWS + 2 * size).points

    def at(polynomial: Polynomial) -> Array:
        return np.reshape(Network(polynomial, [], fits[0].domain)(points), (len(points), -1))

    values = sum(at(one.parts[0]) @ own for one, own in zip(fits, spreaders, strict=True))
    monomials = at(largest._replace(coefficients=np.eye(size)))
    return largest._replace(coefficients=np.linalg.lstsq(monomials, values)[0].astype(float))
