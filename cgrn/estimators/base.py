"""What the estimators share."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from cgrn import tuned
from cgrn._native.scans import first_bad_row
from cgrn._native.types import Array
from cgrn.data.observations import Observations
from cgrn.data.outliers import refuse_extremes
from cgrn.data.sampling import draw_sample
from cgrn.estimators.pickling import PlainPickling
from cgrn.estimators.scoring import r2_of_chunks
from cgrn.estimators.summary import SummaryMixin
from cgrn.estimators.tables import is_dask, names_of_outputs, read_weights
from cgrn.model.frames import check_columns, column_names, refuse_times
from cgrn.model.inputs import check_n_inputs, finite_array, refuse_masked
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.selection.fitted import Fitted

_FEW = 256  # queries, for which even asking about fast sums would show in the time
PINV_NEEDS_ROWS = '`solver="pinv"` needs all the rows at once. Use `solver="auto"`.'


class Regressor(PlainPickling, SummaryMixin, MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Checks training data and queries."""

    _FITTED = "network_"  # the function that predicts, which only a successful fit leaves
    _is_summary = False  # whether the rows were only a sample of a Dask table, with copies merged

    def _read_rows(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Observations:
        """Return the training data, less the rows of weight 0, and note its shape and names."""
        self.__dict__.pop(self._FITTED, None)
        if is_dask(X) or is_dask(y) or is_dask(sample_weight):
            return self._read_dask_rows(X, y, sample_weight)
        refuse_masked(X, "X")
        refuse_masked(y, "y")
        names = names_of_outputs(y)
        X, y = self._validate(X, y)
        if len(y) != len(X):
            raise ValueError(f"`X` has {len(X)} rows, but `y` has {len(y)}.")
        check_n_inputs(X.shape[1], "X")
        points, values = finite_array(X, "X"), finite_array(y, "y").reshape(len(X), -1)
        rows = Observations(points, values, None, np.arange(len(X)))
        if sample_weight is not None:
            rows.weights = weights = read_weights(sample_weight, len(X))
            if not weights.any():
                raise ValueError(
                    "`sample_weight` is zero in every row: at least one weight must not be."
                )
            rows = rows.take(np.flatnonzero(weights))
        refuse_extremes(rows)
        self._output_shape, self._output_names = y.shape[1:], names
        self._n_rows, self._is_summary = len(X), False
        return rows

    def _validate(self, X: Any, y: Any) -> tuple[Array, Array]:
        """Return the data as arrays, and note the inputs' number and names."""
        if _is_plain(X) and _is_plain(y) and X.ndim == 2 and y.ndim in (1, 2):
            # This is all that scikit-learn would do, in longer than a small fit takes.
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return X, y
        refuse_times(X, "X")
        refuse_times(y, "y")
        # Non-finite entries are left to our own check, which names the row.
        lenient = {"dtype": np.float64, "ensure_all_finite": False}
        points, values = validate_data(
            self, X, y, validate_separately=(lenient, lenient | {"ensure_2d": False})
        )
        if (names := column_names(X)) and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        return points, values

    def _read_dask_rows(self, X: Any, y: Any, sample_weight: Any) -> Observations:
        """Load a small table. Of a large one, return a sample that has it as its source."""
        from cgrn.estimators import dask_input

        arrays = dask_input.aligned(X, y, sample_weight)
        if (size := arrays[0].size + arrays[1].size) <= tuned.LOADED_NUMBERS:
            return self._read_rows(*dask_input.loaded(X, y, sample_weight))
        if obstacle := self._obstacle_to_chunks():
            raise ValueError(
                f"{obstacle} The Dask input holds {size / 2**17:,.0f} MiB, which is more than is "
                "loaded unasked: if it fits in memory, pass it after `.compute()`."
            )
        check_n_inputs(arrays[0].shape[1], "X")
        validate_data(self, dask_input.header(X), skip_check_array=True)
        self._output_shape, self._output_names = arrays[1].shape[1:], names_of_outputs(y)
        self._n_rows, self._is_summary = len(arrays[0]), True
        sample = draw_sample(dask_input.read_chunks(arrays), size // len(arrays[0]))
        refuse_extremes(sample)  # for the scale, which no one chunk shows
        return sample

    def _obstacle_to_chunks(self) -> str | None:
        """Say why this fit cannot be done chunk by chunk, and what can; or return None."""
        return (
            f"{type(self).__name__} needs all its rows at once. AdditiveNetwork, HyperBF and "
            "RegularizationNetwork with `n_centers` fit chunk by chunk."
        )

    def _like_the_data(self) -> dict[str, Any]:
        """Return the options that give a network the shape and the names of the training data."""
        names = getattr(self, "feature_names_in_", None)
        return {
            "is_scalar": not self._output_shape,
            "input_names": None if names is None else list(names),
            "output_names": self._output_names,
        }

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return R^2, averaged over the outputs. Dask input is scored chunk by chunk."""
        check_is_fitted(self)
        refuse_times(y, "y")
        if len(column_names(y) or ()) > 1:
            check_columns(y, self._output_names, "y")
        if not (is_dask(X) or is_dask(y) or is_dask(sample_weight)):
            return float(super().score(X, y, sample_weight))
        from cgrn.estimators import dask_input

        arrays = dask_input.aligned(self._read_queries(X), y, sample_weight)
        if np.prod(arrays[1].shape[1:]) != (count := np.prod(self._output_shape, dtype=int)):
            raise ValueError(f"`y` must have {count} outputs; got shape {arrays[1].shape}.")
        return r2_of_chunks(getattr(self, self._FITTED), dask_input.read_chunks(arrays))

    def _evaluate(self, function: Callable[[Array], Array], queries: ArrayLike) -> Any:
        """Return a function's outputs at queries that have been read: lazily, for Dask's."""
        if not is_dask(queries):
            return function(finite_array(queries, "X")).reshape(-1, *self._output_shape)
        from cgrn.estimators import dask_input

        return dask_input.map_rows(function, queries, self._output_shape)

    def _by_output(self, values: Array) -> float | Array:
        """Return one number for each output, or the number itself after a 1-D y."""
        return values.copy() if self._output_shape else float(values[0])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._FITTED)

    def _read_queries(self, X: ArrayLike) -> ArrayLike:
        if self._needs_no_checks(X):
            return X
        check_is_fitted(self)
        if is_dask(X):
            from cgrn.estimators import dask_input

            validate_data(self, dask_input.header(X), reset=False, skip_check_array=True)
            return X
        refuse_masked(X, "X")
        refuse_times(X, "X")
        names = getattr(self, "feature_names_in_", None)
        if names is None or hasattr(X, "iloc") or not column_names(X):
            return np.asarray(validate_data(self, X, reset=False))
        check_columns(X, list(names), "X")  # scikit-learn knows the names of only some libraries
        return np.asarray(check_array(X, input_name="X", estimator=self))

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

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        gradients: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to X, shape (rows, inputs), and y, shape (rows,) or (rows, outputs).

        A row of weight 2 counts as that row twice, and a row of weight 0 is left out.
        """
        rows = self._read_rows(X, y, sample_weight)
        if gradients is not None:
            shape = self._n_rows, rows.values.shape[1], rows.points.shape[1]
            rows.gradients = np.array(gradients, np.float64).reshape(shape)[rows.numbers]
        if groups is not None:
            rows.groups = np.unique(np.asarray(groups)[rows.numbers], return_inverse=True)[1]
        fitted = self._fit(rows)
        self.network_ = Network(*fitted.parts, fitted.domain, **self._like_the_data())
        return self

    def _fit(self, rows: Observations) -> Fitted:
        """Check the options, fit the rows, and keep this estimator's own attributes."""
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> Any:
        """Return the predictions at X: shape (rows,), or (rows, outputs) after a 2-D y.

        Large batches go through `FastNetwork`, while ``network_(X)`` always sums exactly. For Dask
        input they are lazy: an array, or a series or frame with the index of X.
        """
        if self._needs_no_checks(X):
            return (self.network_ if len(X) < _FEW else self._predictor())(X)  # type: ignore[arg-type]
        queries = self._read_queries(X)
        return self._evaluate(self._predictor(), queries)

    def _predictor(self) -> Callable[[ArrayLike], Array]:
        return predictor(self.network_)


def _is_plain(table: Any) -> bool:
    return type(table) is np.ndarray and table.dtype == np.float64 and table.size > 0
