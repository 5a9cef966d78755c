"""Error bars and `noise_std_`, for every estimator that has a network."""

from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from sklearn.utils.validation import check_is_fitted

from cgrn._native.types import Array
from cgrn.data.observations import Observations
from cgrn.data.sampling import kept_copy
from cgrn.estimators.estimates import ErrorEstimates
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.selection.fitted import Fitted
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.validation import HeldOut
from cgrn.training.error_bars import ErrorBars, Posterior


class RowsNotKept(ValueError, AttributeError):
    """Like scikit-learn's NotFittedError, it lets `hasattr` answer for a report that is missing."""


@dataclass(eq=False)
class BarSources:
    """What error bars are made from on first use, in the coordinates of the fit."""

    rows: Observations
    model: LinearFit | Network
    held_out: HeldOut | None = None  # set in a pickle that could not work it out again
    made: ErrorBars | None = field(default=None, init=False)
    lock: Lock = field(default_factory=Lock, init=False)


class ErrorBarsMixin(ErrorEstimates):
    """Works out error bars when they are first asked for."""

    _bar_sources: BarSources | None = None
    _is_linear = False  # in y, so that it has a `_posterior`
    _is_width_chosen = False  # for its centres
    _is_prior_given = False  # the user stated a Gaussian process, whose bars are not rescaled

    def _keep_for_bars(self, rows: Observations, fitted: Fitted) -> None:
        """Forget any earlier bars, and keep a copy of the rows that were fitted."""
        self._bar_sources = None
        if rows.source and self._is_linear:  # its posterior knows all the rows, not only a sample
            return
        linear = None if rows.source else fitted.linear
        model = linear or Network(*fitted.parts, fitted.domain)
        self._bar_sources = BarSources(kept_copy(rows.without(fitted.left_out)), model)

    def _posterior(self) -> Posterior | None:
        """Return the fit's own account of its errors, if it is linear in y."""
        return None

    @property
    def _error_bars(self) -> ErrorBars | Posterior:
        check_is_fitted(self)
        if (sources := self._bar_sources) is None:
            if posterior := self._posterior():
                return posterior
            raise RowsNotKept("Error bars need the training rows, which this model did not keep.")
        with sources.lock:
            if sources.made is None:
                held_out = None if self._is_prior_given else sources.held_out or self._held_out
                how: Any = {"is_tuned": not self._is_linear, "may_rescale": self._is_width_chosen}
                if isinstance(model := sources.model, LinearFit):
                    sources.made = ErrorBars(sources.rows, model.at, held_out, model, **how)
                else:
                    how["posterior"] = self._posterior()
                    sources.made = ErrorBars(sources.rows, predictor(model), held_out, **how)
            return sources.made

    def _deviations(self, points: Array) -> Array:
        """Return the error bars, (points, outputs), in the coordinates of the fit."""
        return self._error_bars.deviations(points)

    @property
    def noise_std_(self) -> float | Array:
        """The standard deviation of the noise in a row of weight 1: what no function explains.

        It has shape (outputs,) after a 2-D y. The first use may cost as much as a few fits.
        """
        return self._by_output(self._error_bars.noise)

    def __getstate__(self) -> dict[str, Any]:
        if (sources := self._bar_sources) and not self._held_out_from_state():
            sources.held_out = sources.held_out or self._held_out
        return super().__getstate__()
