"""What the estimators share."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from cgrn._native.scans import bounding_box, first_bad_row
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.outliers import far_rows
from cgrn.fitting.outcome import Builder
from cgrn.model.inputs import check_n_inputs, finite_array, refuse_masked
from cgrn.model.network import Network

# In widths of the bulk: a row this far out leaves float64 too few digits to resolve the others.
_TOO_FAR = 1e5


class Rows(NamedTuple):
    """Checked training data, less the rows of weight 0."""

    points: Array
    values: Array  # (rows, outputs)
    weights: Array | None
    numbers: Indices  # where each row was in the user's arrays
    n_given: int
    build: Builder  # with the user's names and shape; it still needs the domain


class Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Checks training data and queries."""

    _FITTED = "network_"  # the attribute that only a successful fit leaves

    def _read_rows(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Rows:
        self.__dict__.pop(self._FITTED, None)
        refuse_masked(X, "X")
        refuse_masked(y, "y")
        output_names = names_of_outputs(y)
        # Non-finite entries are left to our own check, which names the row.
        lenient = {"dtype": np.float64, "ensure_all_finite": False}
        X, y = validate_data(
            self, X, y, validate_separately=(lenient, lenient | {"ensure_2d": False})
        )
        if len(y) != len(X):
            raise ValueError(f"`X` has {len(X)} rows, but `y` has {len(y)}.")
        check_n_inputs(X.shape[1], "X")
        points, values = finite_array(X, "X"), finite_array(y, "y").reshape(len(X), -1)
        self._output_shape = y.shape[1:]
        input_names = getattr(self, "feature_names_in_", None)
        build = partial(
            Network,
            is_scalar=y.ndim == 1,
            input_names=None if input_names is None else list(input_names),
            output_names=output_names,
        )
        if sample_weight is None:
            return Rows(points, values, None, np.arange(len(X)), len(X), build)
        weights = _read_weights(sample_weight, len(X))
        kept = np.flatnonzero(weights)
        return Rows(points[kept], values[kept], weights[kept], kept, len(X), build)

    def _by_output(self, values: Array) -> float | Array:
        """Return one number for each output, or the number itself after a 1-D y."""
        return values.copy() if self._output_shape else float(values[0])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._FITTED)

    def _read_queries(self, X: ArrayLike) -> ArrayLike:
        if self._needs_no_checks(X):
            return X
        check_is_fitted(self)
        refuse_masked(X, "X")
        return np.asarray(validate_data(self, X, reset=False))

    def _needs_no_checks(self, X: ArrayLike) -> bool:
        """Whether scikit-learn's checks, which take far longer than one point, would all pass."""
        return (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.flags.c_contiguous
            and X.flags.aligned
            and hasattr(self, self._FITTED)
            and not hasattr(self, "feature_names_in_")
            and X.shape[1:] == (self.n_features_in_,)
            and len(X) > 0
            and first_bad_row(X) < 0
        )


class NetworkRegressor(Regressor):
    """Predicts with ``network_``."""

    network_: Network

    def predict(self, X: ArrayLike) -> Array:
        """Return the predictions at X: shape (rows,), or (rows, outputs) after a 2-D y."""
        queries = self._read_queries(X)
        return self.network_(queries)


def names_of_outputs(y: Any) -> list[str] | None:
    """Return the names of a data frame's columns, or of a series."""
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return names if all(isinstance(name, str) and name for name in names) else None


def _read_weights(sample_weight: ArrayLike, n: int) -> Array:
    weights = finite_array(sample_weight, "sample_weight")
    if np.isscalar(sample_weight):
        weights = np.full(n, weights[0])
    if weights.shape != (n,):
        raise ValueError(f"`sample_weight` must have shape ({n},); got {weights.shape}.")
    if weights.min() < 0:
        raise ValueError(f"`sample_weight` is negative in row {weights.argmin()}.")
    if not weights.any():
        raise ValueError("`sample_weight` is zero in every row: at least one weight must not be.")
    return weights


def refuse_far_rows(rows: Rows, widths: float = _TOO_FAR) -> None:
    """Raise if a few rows lie so far out that the others would look like one point."""
    lower, upper, _, _ = bounding_box(rows.points, False)
    low, high = np.quantile(rows.points[:: max(len(rows.points) // 200, 1)], [0.25, 0.75], axis=0)
    suspects = (upper - lower) / widths > 0.1 * (high - low)  # the true test sorts every row
    far = far_rows(rows.points[:, suspects], rows.weights, widths)
    if len(far):
        raise ValueError(
            f"Row {rows.numbers[far[0]]} of `X`, {rows.points[far[0]].tolist()}, lies so far from "
            "the others that one fit cannot resolve both. Drop it if it is a mistake, transform "
            "the column, or use HyperBF, which sets such rows aside."
        )
