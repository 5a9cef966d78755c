"""What an estimator with fixed centres offers because it is linear in y."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator
from sklearn.utils.validation import check_is_fitted

from cgrn._native.types import Array
from cgrn.data.features import is_plain
from cgrn.errors import InputError
from cgrn.estimators.base import NetworkRegressor
from cgrn.estimators.error_bars import RowsNotKept
from cgrn.estimators.tables import names_of_outputs
from cgrn.memory import require_memory
from cgrn.model.inputs import finite_array
from cgrn.model.network import Network
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.validation import HeldOut
from cgrn.training.error_bars import Posterior
from cgrn.training.links import in_users_units


class LinearRegressor(NetworkRegressor):
    """Reports on a `LinearFit`."""

    _is_linear = True
    epsilon: str | float

    def _keep(self, fit: LinearFit, is_chosen: bool) -> None:
        has_width = fit.basis.kernel.has_width and not isinstance(self.epsilon, str)
        self._is_prior_given = has_width and not is_chosen and bool(fit.smoothing.all())
        self._is_arbitrary = is_chosen & (np.ptp(fit.sites.rows.values, axis=0) == 0)
        self._linear_fit, self.retries_, self._is_linear = fit, fit.solution.retries, True
        self.smoothing_ = self._by_output(fit.smoothing)

    def _keep_without_map(self, smoothing: Array, retries: tuple[str, ...]) -> None:
        """Keep what a fit to gradients has: it is no map of y alone."""
        self.__dict__.pop("_linear_fit", None)
        self._is_linear = self._is_prior_given = False
        self.smoothing_, self.retries_ = self._by_output(smoothing), retries

    @property
    def _solved(self) -> LinearFit:
        check_is_fitted(self)
        if not self._is_linear:
            raise RowsNotKept(
                "This needs a fit that is linear in `y` alone, and this one was given `gradients`. "
                "It has `error_estimate_` and error bars."
            )
        return self._linear_fit

    @property
    def _linear(self) -> LinearFit:
        """The fit, if it has the rows that most reports need."""
        check_is_fitted(self)
        if self._is_summary:
            raise RowsNotKept(
                "This needs the training rows, and a fit to large Dask input does not keep them. "
                "Fit to rows in memory or, for error bars, use AdditiveNetwork."
            )
        return self._solved

    @property
    def effective_dof_(self) -> float | Array:
        """The trace of the map from values to fitted values: from the polynomial's size to N."""
        return self._by_output(self._solved.effective_dof)

    @property
    def noise_std_(self) -> float | Array:
        """The standard deviation of the noise in a row of weight 1: what no function explains."""
        is_exact = self._is_linear and self._linear.has_every_site
        return self._by_output((self._linear.evidence if is_exact else self._error_bars).noise)

    def _posterior(self) -> Posterior | None:
        if not self._is_linear:
            return None
        return Posterior(self._linear.deviations, self._linear.evidence.noise)

    @property
    def signal_std_(self) -> float | Array:
        """The most likely s for a prior covariance of s^2 times the kernel."""
        return self._by_output(self._linear.evidence.signal)

    @property
    def log_marginal_likelihood_(self) -> float | Array:
        """The log likelihood at those two, of the part of y that no polynomial explains."""
        return self._by_output(self._linear.evidence.log_likelihood)

    def loo_residuals(self) -> Array:
        """Return each y less its prediction by the same model fitted without that row.

        The residuals are exact for the chosen smoothing, width, metric and centres, and cost about
        two fits at a fixed smoothing. They are NaN for a row of weight 0, and for one that the
        polynomial cannot be determined without.
        """
        linear = self._linear
        residuals = np.full((self._n_rows, self.network_.n_outputs), np.nan)
        rows, errors = linear.sites.rows, linear.loo_residuals()
        if not is_plain(self.outputs_):
            held = in_users_units(self.outputs_, 0, None, HeldOut(rows, rows.values - errors))
            errors = np.where(
                np.isnan(errors[:, : len(self.outputs_)]),
                np.nan,
                held.rows.values - held.predictions,
            )
        residuals[rows.numbers] = errors
        return residuals.reshape(-1, *self.network_.output_shape)

    def refit(self, y: ArrayLike) -> Network:
        """Return the network for new values at the training rows. The estimator does not change.

        The centres, metric, weights and smoothing stay as they are, so nothing is factored again.
        """
        linear, values = self._linear_map("refit"), finite_array(y, "y")
        if values.ndim > 2 or len(values) != self._n_rows:
            raise ValueError(
                f"`y` must have the {self._n_rows} rows of the fit; got {values.shape}."
            )
        columns = values.reshape(self._n_rows, -1)[linear.sites.rows.numbers]
        names, fitted_names = names_of_outputs(y), self.network_.output_names
        if names and fitted_names and tuple(names) != fitted_names:
            raise ValueError(f"The columns of `y` must be {list(fitted_names)}; got {names}.")
        q = columns.shape[1]
        is_alike = q == self.network_.n_outputs
        smoothing = np.array([self._smoothing_of(k if is_alike else None) for k in range(q)])
        polynomial, terms = linear.refit(columns, smoothing)
        return self.network_.replace(
            polynomial=polynomial,
            terms=terms,
            is_scalar=values.ndim == 1,
            output_names=self.network_.output_names if is_alike else None,
        )

    def dual_kernels(self, X: ArrayLike, output: int | None = None) -> Array:
        """Return b, of shape (queries, training rows), such that the predictions are ``b @ y``.

        `output` is needed if the outputs were given different smoothings.
        """
        linear, points = self._linear_map("dual_kernels"), self._features(X)
        require_memory(8 * len(points) * self._n_rows, "That matrix", "use `operator` instead")
        matrix = np.zeros((len(points), self._n_rows))
        linear.dual_kernels(points, self._smoothing_of(output), matrix)
        return matrix

    def operator(self, X: ArrayLike, output: int | None = None) -> LinearOperator:
        """Return `dual_kernels` as an operator, with its transpose, that stores no matrix."""
        linear, points = self._linear_map("operator"), self._features(X)
        smoothing, n = self._smoothing_of(output), self._n_rows
        kept, domain = linear.sites.rows.numbers, linear.sites.span.domain

        def forward(y: Any) -> Array:
            columns = finite_array(y, "y").reshape(n, -1)[kept]
            return Network(*linear.refit(columns, np.full(columns.shape[1], smoothing)), domain)(
                points
            )

        def backward(loads: Any) -> Array:
            columns = finite_array(loads, "loads").reshape(len(points), -1)
            result = np.zeros((n, columns.shape[1]))
            result[kept] = linear.transposed(points, columns, smoothing)
            return result

        return LinearOperator((len(points), n), forward, backward, forward, np.float64, backward)

    def _linear_map(self, call: str) -> LinearFit:
        """Return the fit, unless a transform keeps the outputs from being linear in y."""
        linear = self._linear
        if not is_plain(self.outputs_):
            message = f"`{call}` needs a fit that is linear in y, but {{outputs}} is {{kinds}}."
            raise InputError(message, ["fit with {outputs:linear}"], kinds=list(self.outputs_))
        return linear

    def _smoothing_of(self, output: int | None) -> float:
        smoothing = self._linear_fit.smoothing
        if output is None and np.ptp(smoothing):
            raise ValueError(
                "Each output has its own smoothing, and so its own map: give `output` or, to "
                "`refit`, a column for each."
            )
        if output is not None and not (
            isinstance(output, Integral) and 0 <= output < len(smoothing)
        ):
            raise ValueError(f"`output` must be from 0 to {len(smoothing) - 1}; got {output!r}.")
        if self._is_arbitrary[output or 0]:
            raise ValueError(
                "The smoothing was chosen for a constant y, and means nothing for other values. "
                "Give `smoothing` to the estimator: 0 interpolates."
            )
        return float(smoothing[output or 0])
