"""Checking an estimator's training data and queries, and turning them into numbers."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, validate_data

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.data.features import checked, refuse_grouped_levels
from cgrn.data.observations import Observations
from cgrn.data.outliers import refuse_extremes
from cgrn.data.sampling import draw_sample
from cgrn.errors import InputError
from cgrn.estimators.columns import Declared, read_declared, settle_by_type
from cgrn.estimators.tables import (
    is_dask,
    names_of_outputs,
    read_gradients,
    read_groups,
    read_weights,
)
from cgrn.model.frames import check_columns, column_names, refuse_times
from cgrn.model.inputs import check_n_inputs, finite_array, refuse_masked
from cgrn.model.kinds import Kinds
from cgrn.model.labels import takes_labels, to_numbers


class TableReader:
    """Notes the shape, names and kinds of the training data. Goes before `BaseEstimator`."""

    inputs: Declared
    inputs_: Kinds
    outputs_: Kinds
    n_features_in_: int
    _TAKES_GRADIENTS = True
    _is_summary = False  # whether the rows were only a sample of a Dask table, with copies merged

    @property
    def _input_names(self) -> list[str] | None:
        names = getattr(self, "feature_names_in_", None)
        return None if names is None else list(names)

    def _read_rows(
        self, X: Any, y: Any, sample_weight: Any, gradients: Any, groups: Any
    ) -> Observations:
        """Return the training data in the user's units, less the rows of weight 0."""
        if gradients is not None and not self._TAKES_GRADIENTS:
            raise InputError(
                "{model} cannot use {gradients}. {AutoNetwork}, {HyperBF}, {LayeredNetwork} and "
                "{RegularizationNetwork} can.",
                model=type(self).__name__,
            )
        if any(map(is_dask, tables := (X, y, sample_weight, gradients, groups))):
            return self._read_dask_rows(*tables)
        refuse_masked(X, "X")
        refuse_masked(y, "y")
        names = names_of_outputs(y)
        X, y = self._validate(X, y)
        if len(y) != len(X):
            raise ValueError(f"`X` has {len(X)} rows, but `y` has {len(y)}.")
        check_n_inputs(X.shape[1], "X")
        points, values = finite_array(X, "X"), finite_array(y, "y").reshape(len(X), -1)
        self._note_outputs(y.shape, names, False)
        rows = Observations(points, values, None, np.arange(len(X)))
        if gradients is not None:
            rows.gradients = read_gradients(gradients, y.shape, X.shape[1], self._input_names)
        if groups is not None:
            rows.groups = read_groups(groups, len(X))
        if sample_weight is not None:
            rows.weights = weights = read_weights(sample_weight, len(X))
            if not weights.any():
                raise InputError(
                    "{sample_weight} is zero in every row: at least one weight must not be."
                )
            rows = rows.take(np.flatnonzero(weights))
        refuse_extremes(rows)
        refuse_grouped_levels(self.inputs_, self._input_names, rows)
        return checked(self.inputs_, self.outputs_, self._input_names, names, rows)

    def _validate(self, X: Any, y: Any) -> tuple[Array, Array]:
        """Return the data as arrays, and note the inputs' number, names and kinds."""
        self.__dict__.pop("feature_names_in_", None)
        if _is_plain(X) and _is_plain(y) and X.ndim == 2 and y.ndim in (1, 2):
            # This is all that scikit-learn would do, in longer than a small fit takes.
            self._note_inputs(X, X.shape[1])
            return X, y
        refuse_times(y, "y")
        # Non-finite entries are left to our own check, which names the row.
        lenient = {"dtype": np.float64, "ensure_all_finite": False}
        validate_data(self, X, y, skip_check_array=True)
        if hasattr(self, "n_features_in_") and len(_shape(X)) == 2:
            self._note_inputs(X, self.n_features_in_)
            X = to_numbers(X, self.inputs_, "X") if takes_labels(self.inputs_) else X
        refuse_times(X, "X")
        return (
            check_array(X, input_name="X", estimator=self, **lenient),
            check_array(y, input_name="y", estimator=self, ensure_2d=False, **lenient),
        )

    def _note_inputs(self, X: Any, count: int) -> None:
        self.n_features_in_ = count
        if (names := column_names(X)) and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        self.inputs_ = read_declared(self.inputs, self._input_names, count, "inputs")
        if "category" in self.inputs_ or not (_is_plain(X) or hasattr(X, "nnz")):
            self.inputs_ = settle_by_type(self.inputs_, X)

    def _note_outputs(self, shape: tuple[int, ...], names: Any, is_summary: bool) -> None:
        declared, count = getattr(self, "outputs", "auto"), shape[1] if shape[1:] else 1
        self.outputs_ = read_declared(declared, names, count, "outputs")
        self._n_rows, self._output_shape = shape[0], shape[1:]
        self._output_names, self._is_summary = names, is_summary

    def _read_dask_rows(self, X: Any, y: Any, sample_weight: Any, *more: Any) -> Observations:
        """Load a small table. Of a large one, return a sample that has it as its source."""
        from cgrn.estimators import dask_input

        self.__dict__.pop("feature_names_in_", None)
        validate_data(self, header := dask_input.header(X), skip_check_array=True)
        check_n_inputs(self.n_features_in_, "X")
        declared = read_declared(self.inputs, self._input_names, self.n_features_in_, "inputs")
        self._note_inputs(dask_input.with_every_level(X, header, declared), self.n_features_in_)
        arrays = dask_input.aligned(dask_input.as_numbers(X, self.inputs_), y, sample_weight)
        if (size := arrays[0].size + arrays[1].size) <= tuned.LOADED_NUMBERS:
            return self._read_rows(*dask_input.loaded(X, y, sample_weight, *more))
        needs_rows = any(table is not None for table in more)
        obstacle = "`gradients` and `groups` need all the rows at once." * needs_rows
        if obstacle := obstacle or self._obstacle_to_chunks() or "":
            raise ValueError(
                f"{obstacle} The Dask input holds {size / 2**17:,.0f} MiB, which is more than is "
                "loaded unasked: if it fits in memory, pass it after `.compute()`."
            )
        self._note_outputs(arrays[1].shape, names_of_outputs(y), True)
        known = self.inputs_, self.outputs_, self._input_names, self._output_names
        chunks = dask_input.read_chunks(arrays).map(partial(checked, *known))
        sample = draw_sample(chunks, size // len(arrays[0]))
        refuse_extremes(sample)  # for the scale, which no one chunk shows
        return sample

    def _obstacle_to_chunks(self) -> str | None:
        """Say why this fit cannot be done chunk by chunk, and what can; or return None."""
        return (
            f"{type(self).__name__} needs all its rows at once. AdditiveNetwork, HyperBF and "
            "RegularizationNetwork with `n_centers` fit chunk by chunk."
        )

    def _read_queries(self, X: ArrayLike, name: str = "X") -> Any:
        """Return queries as numbers, with codes for levels and seconds for times."""
        if is_dask(X):
            from cgrn.estimators import dask_input

            validate_data(self, dask_input.header(X), reset=False, skip_check_array=True)
            return dask_input.as_numbers(X, self.inputs_)
        refuse_masked(X, name)
        names, has_labels = self._input_names, takes_labels(self.inputs_)
        if has_labels and len(_shape(X)) == 2:
            check_columns(X, names, name)
            return finite_array(to_numbers(X, self.inputs_, name), name)
        refuse_times(X, name)
        if name == "X" and (names is None or hasattr(X, "iloc") or not column_names(X)):
            return np.asarray(validate_data(self, X, reset=False))
        check_columns(X, names, name)  # scikit-learn knows the names of only some libraries
        return np.asarray(check_array(X, input_name=name, estimator=self))


def _shape(table: Any) -> tuple[int, ...]:
    return tuple(table.shape if hasattr(table, "shape") else np.asarray(table, object).shape)


def _is_plain(table: Any) -> bool:
    return type(table) is np.ndarray and table.dtype == np.float64 and table.size > 0
