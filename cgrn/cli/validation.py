"""A model's errors on rows that it has not seen, by the best method that is affordable."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone

from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.data.observations import Observations
from cgrn.selection.validation import Validation

_MOST_LEFT_OUT_SINGLY = 3000  # leave-one-out takes time of N^3, whichever solver made the fit
_FOLDS, _MOST_FOLDED, _MOST_HELD_OUT = 5, 1000, 10_000


def cross_validate(fitted: Any, X: Array, y: Array) -> tuple[str, Indices, Array]:
    """Return the name of the method, the rows that it left out, and their residuals.

    Rows at the same point leave together, or each would give its twin away.
    """
    points, point_of_row = np.unique(X, axis=0, return_inverse=True)
    n = len(points)
    if n < 3:
        raise ValueError("That takes at least 3 distinct points.")
    if n == len(X) <= _MOST_LEFT_OUT_SINGLY and _has_a_center_at_each_row(fitted):
        with suppress(MemoryError):  # it needs the whole matrix, which the fit may not have
            residuals = fitted.loo_residuals()
            if np.isfinite(residuals).all():
                return "leave-one-out", np.arange(n), residuals

    rows = Observations(X, y.reshape(len(y), -1), None, np.arange(len(X)), point_of_row.ravel())
    validation = Validation(rows, np.random.default_rng(0))
    if n <= _MOST_FOLDED:
        folds = list(validation.folds(_FOLDS))
        method = f"{len(folds)}-fold cross-validation"
    else:
        folds = [validation.hold_out(min(n // _FOLDS, _MOST_HELD_OUT))]
        method = f"hold-out of {len(folds[0][0]):,} rows"
    parts = []
    bar = progress("validating", len(folds), show=len(folds) > 1)  # one fit has its own bars
    with warnings.catch_warnings(), bar as report:
        warnings.simplefilter("ignore")  # the fit to all the rows has given them
        for held_out, training in folds:
            estimator = clone(fitted).fit(training.points, y[training.numbers])
            parts.append(y[held_out.numbers] - estimator.predict(held_out.points))
            report(len(parts))
    tested = [held_out.row_numbers(slice(None)) for held_out, _ in folds]
    return method, np.concatenate(tested), np.concatenate(parts)


def _has_a_center_at_each_row(fitted: Any) -> bool:
    """Other centres were placed with every row in view, which flatters leave-one-out."""
    return hasattr(fitted, "loo_residuals") and not (fitted.n_centers or fitted.max_error)
