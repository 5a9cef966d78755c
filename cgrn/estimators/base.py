"""The fit and the predictions that the estimators share."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from cgrn._native.scans import first_bad_row
from cgrn._native.types import Array, Indices
from cgrn.data import features
from cgrn.data.observations import Observations
from cgrn.data.region import find_domain
from cgrn.data.replicates import weigh_by_scatter
from cgrn.errors import DataWarning, InputError, warn
from cgrn.estimators.error_bars import ErrorBarsMixin
from cgrn.estimators.estimates import ErrorEstimates
from cgrn.estimators.extrapolation import warn_if_far
from cgrn.estimators.pickled_fits import CODECS
from cgrn.estimators.pickling import PlainPickling
from cgrn.estimators.reading import TableReader
from cgrn.estimators.scoring import r2_of_chunks
from cgrn.estimators.summary import SummaryMixin
from cgrn.estimators.tables import is_dask
from cgrn.model import transforms
from cgrn.model.frames import check_columns, column_names, refuse_times
from cgrn.model.inputs import finite_array
from cgrn.model.kinds import Kinds
from cgrn.model.limits import check_room
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.selection.fitted import Fitted
from cgrn.selection.gradients.consistency import check_gradients
from cgrn.training import preparation
from cgrn.training.links import deviations_of_outputs, fit_through_links
from cgrn.training.preparation import Liberties

_FEW = 256  # queries, for which even asking about fast sums would show in the time
PINV_NEEDS_ROWS = '`solver="pinv"` needs all the rows at once. Use `solver="auto"`.'
_WILD = "a value of {y} too far from all the others to be a reading"
_FAR = "a point so far from the others that it would spoil the fit"


class Regressor(
    ErrorEstimates,
    TableReader,
    PlainPickling,
    SummaryMixin,
    MultiOutputMixin,  # type: ignore[misc]
    RegressorMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """Prepares the rows for a fit, and scores it."""

    _CODECS = CODECS
    _FITTED = "network_"  # the function that predicts, which only a successful fit leaves

    def _liberties(self) -> Liberties:
        """Return what the options leave the fit free to do to the data."""
        return Liberties()

    def _as_fitted(self, inputs: Kinds) -> Kinds:
        """Return the kinds in the form that this estimator's terms take."""
        return inputs

    def _prepare(self, *tables: Any) -> tuple[Observations, Observations]:
        """Return the rows to fit, in the user's units and as plain numbers. Settle the kinds."""
        self.__dict__.pop(self._FITTED, None)
        given, liberties = self._read_rows(*tables), self._liberties()
        kinds = self._as_fitted(self.inputs_), self.outputs_
        check_room(*(["linear" if k == "auto" else k for k in side] for side in kinds))  # type: ignore[arg-type]
        self.outliers_: Indices = np.empty(0, np.intp)
        if liberties.drops_wild_values:
            given, self.outliers_ = preparation.set_wild_rows_aside(given, *kinds)
        self.inputs_, self.outputs_ = kinds = preparation.settle_kinds(given, *kinds, liberties)
        if given.gradients is not None:
            try:
                check_gradients(given, *kinds)
            except InputError as error:
                raise error.with_columns(self._input_names) from None
        rows = given
        if not all(map(features.is_plain, kinds)):
            rows = features.transform_with_source(*kinds, given)
        return given, weigh_by_scatter(rows) if liberties.drops_wild_values else rows

    def _note_outliers(self, far: Indices | None = None) -> None:
        """Add the far rows to the wild ones, and warn of them all at once."""
        has_far = far is not None and len(far) > 0
        if causes := [_WILD] * bool(len(self.outliers_)) + [_FAR] * has_far:
            self.outliers_ = np.union1d(self.outliers_, far) if has_far else self.outliers_  # type: ignore[arg-type]
            rows = "Rows {rows} were" if len(self.outliers_) > 1 else "Row {rows} was"
            message = f"{rows} left out, for {' or '.join(causes)}."
            warn(DataWarning(message, ["see {outliers_}"], self.outliers_))

    def _feature_names(self) -> list[str] | None:
        names = self._input_names
        return names and [names[j] for j in transforms.owners(self.inputs_)]

    def _predictor(self) -> Callable[[ArrayLike], Array]:
        """Return the fitted function of queries that are numbers in the user's units."""
        raise NotImplementedError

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
        return r2_of_chunks(self._predictor(), dask_input.read_chunks(arrays))

    def _evaluate(self, function: Callable[[Array], Array], X: ArrayLike) -> Any:
        """Return a function's outputs at the user's queries: lazily, for Dask's."""
        if not self._needs_no_checks(queries := X):
            check_is_fitted(self)
            queries = self._read_queries(X)
        checked = partial(_if_allowed, self.inputs_, self._input_names, function)
        if not is_dask(queries):
            return checked(finite_array(queries, "X")).reshape(-1, *self._output_shape)
        from cgrn.estimators import dask_input

        return dask_input.map_rows(checked, queries, self._output_shape)

    def _features(self, X: ArrayLike, name: str = "X") -> Array:
        """Return points in the user's units as the fit sees them."""
        points = finite_array(self._read_queries(X, name), name)
        features.refuse_forbidden(self.inputs_, points, name, self._input_names)
        return transforms.forward(self.inputs_, points)

    def _by_output(self, values: Array) -> float | Array:
        """Return one number for each output, or the number itself after a 1-D y.

        An angle is fitted as its cosine and its sine, and has the mean of their numbers.
        """
        if len(values) > (count := np.prod(self._output_shape, dtype=int)):
            owners = transforms.owners(self.outputs_)
            values = np.bincount(owners, values, count) / np.bincount(owners)
        return values.copy() if self._output_shape else float(values[0])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._FITTED)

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


class NetworkRegressor(ErrorBarsMixin, Regressor):
    """What every estimator that has a ``network_`` offers.

    Parameters
    ----------
    inputs, outputs : kind, or dict or list of kinds
        One kind for all columns, one for each, or a dict by name or index. Inputs may be "linear",
        "log", `Periodic`, "time", "category" or, for a pair (longitude, latitude), "sphere".
        Outputs may be "linear", "log", `Bounded` or `Periodic`. "auto" goes by a data frame's
        types, and takes a logarithm where that clearly helps.

    Attributes
    ----------
    network_ : Network
    inputs_, outputs_ : tuple of kinds
        As they were settled.
    outliers_ : ndarray of int
        The rows that were left out, with a warning: those of a wild y and, for `HyperBF`, those
        that lie far from all the others.
    """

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

        Parameters
        ----------
        sample_weight : array_like of shape (rows,), optional
            A row of weight 2 counts as that row twice, and a row of weight 0 is left out.
        gradients : array_like, optional
            Shaped as ``network_.jacobian(X)``, with NaN for any that is not known.
        groups : array_like of shape (rows,), optional
            Labels of rows that must be held out together, such as the lines of a survey. By default
            they are found from the points.
        """
        given, rows = self._prepare(X, y, sample_weight, gradients, groups)
        fitted, rows, self.outputs_, to_users_units = fit_through_links(
            self._fit, rows, self.outputs_
        )
        self._keep_for_bars(rows, fitted)
        self._keep_estimate(rows, fitted.held_out, to_users_units, self._feature_names())
        domain, region = find_domain(given.without(fitted.left_out), self.inputs_, fitted.domain)
        self.network_ = Network(
            *fitted.parts,
            domain,
            is_scalar=not self._output_shape,
            input_names=self._input_names,
            output_names=self._output_names,
            inputs=self.inputs_,
            outputs=self.outputs_,
            region=region,
        )
        self._describe_fit()
        self._note_outliers(fitted.left_out)
        return self

    def _fit(self, rows: Observations) -> Fitted:
        """Check the options, fit the rows, and keep this estimator's own attributes."""
        raise NotImplementedError

    def _describe_fit(self) -> None:
        """Keep the attributes that need ``network_``."""

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the predictions at X: shape (rows,), or (rows, outputs) after a 2-D y.

        Large batches go through `FastNetwork`, while ``network_(X)`` always sums exactly. For Dask
        input they are lazy: an array, or a series or frame with the index of X.

        `return_std` adds the standard deviations of their errors, which are of the function itself.
        For a new reading, add `noise_std_` in quadrature.
        """
        if not return_std and self._needs_no_checks(X):
            network = self.network_
            # No value that its kind forbids lies within the data.
            if (is_inside := network._contains_all(X)) or not network.has_transforms:
                if not is_inside:
                    warn_if_far(network, X)
                return (network if len(X) < _FEW else self._predictor())(X)
        check_is_fitted(self)
        values = self._evaluate(partial(_with_warning, self.network_, self._predictor()), X)
        return (
            (values, self._evaluate(self._deviations_in_users_units, X)) if return_std else values
        )

    def _predictor(self) -> Callable[[ArrayLike], Array]:
        return predictor(self.network_)

    def _deviations_in_users_units(self, points: Array) -> Array:
        deviations = self._deviations(u := transforms.forward(self.inputs_, points))
        if features.is_plain(self.outputs_):
            return deviations
        sums = predictor(self.network_._bare)(u).reshape(deviations.shape)
        return deviations_of_outputs(self.outputs_, sums, deviations)


def _with_warning(network: Network, function: Callable[[Array], Array], x: Array) -> Array:
    warn_if_far(network, x)
    return function(x)


def _if_allowed(kinds: Kinds, names: Any, function: Callable[[Array], Array], x: Array) -> Array:
    features.refuse_forbidden(kinds, x, "X", names)
    return function(x)
