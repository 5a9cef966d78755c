"""Error bars and noise, for every estimator that has a network."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from cgrn._native.types import Array
from cgrn.data.features import is_plain
from cgrn.data.observations import Observations
from cgrn.data.sampling import kept_copy, some_rows
from cgrn.estimators.estimates import ErrorEstimates
from cgrn.model import transforms
from cgrn.model.kinds import Bounded, Kinds
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.selection.between_levels import wiggle_between_levels
from cgrn.selection.fitted import Fitted
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.validation import HeldOut
from cgrn.training.error_bars import ErrorBars, Posterior
from cgrn.training.links import deviations_of_outputs
from cgrn.tuned.error_bars import TYPICAL_POINTS


class RowsNotKept(ValueError, AttributeError):
    """Like scikit-learn's NotFittedError, it lets `hasattr` answer for a report that is missing."""


@dataclass(eq=False)
class BarSources:
    """What error bars are made from on first use, in the coordinates of the fit."""

    rows: Observations
    model: LinearFit | Network
    held_out: HeldOut | None = None  # set in a pickle that could not work it out again
    made: ErrorBars | None = field(default=None, init=False)
    wiggle: Array | None = field(default=None, init=False)  # that no held-out row of a design shows
    lock: Lock = field(default_factory=Lock, init=False)


class ErrorBarsMixin(ErrorEstimates):
    """Works out error bars when they are first asked for."""

    network_: Network
    outputs_: Kinds
    _evaluate: Callable[[Callable[[Array], Array], ArrayLike], Any]
    _bar_sources: BarSources | None = None
    _typical_points: Array | None = None  # of the rows, if the size of the noise depends on y
    _is_linear = False  # in y, so that it has a `_posterior`
    _is_width_chosen = False  # for its centres
    _is_prior_given = False  # the user stated a Gaussian process, whose bars are not rescaled

    def _keep_for_bars(self, rows: Observations, fitted: Fitted) -> None:
        """Forget any earlier bars, and keep a copy of the rows that were fitted."""
        self._bar_sources = self._typical_points = None
        rows = rows.without(fitted.left_out)
        if not is_plain(self.outputs_):
            self._typical_points = some_rows(rows, TYPICAL_POINTS).points
        if rows.source and self._is_linear:  # its posterior knows all the rows, not only a sample
            return
        linear = None if rows.source else fitted.linear
        model = linear or Network(*fitted.parts, fitted.domain)
        self._bar_sources = BarSources(kept_copy(rows), model)

    def _posterior(self) -> Posterior | None:
        """Return the fit's own account of its errors, if it is linear in y."""
        return None

    @property
    def _error_bars(self) -> ErrorBars | Posterior:
        check_is_fitted(self)
        if (sources := self._bar_sources) is None:
            if posterior := self._posterior():
                return posterior
            raise RowsNotKept(
                "Error bars need the training rows, which this model did not keep. Fit it again."
            )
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
        deviations = self._error_bars.deviations(points)
        if self._crossings and (sources := self._bar_sources) and not self._is_linear:
            if sources.wiggle is None:
                is_kernels = isinstance(sources.model, LinearFit)
                crossings = [] if is_kernels else list(self._crossings)
                sources.wiggle = wiggle_between_levels(self.network_._bare, crossings)
            return np.hypot(deviations, sources.wiggle)
        return deviations

    def _noise(self, points: Array) -> Array:
        """Return the noise in the user's units, (points, outputs), at points of the fit."""
        noise = np.tile(self._error_bars.noise, (len(points), 1))
        if is_plain(self.outputs_):
            return noise
        # An angle's noise runs along the circle, so its cosine and its sine each show half of it.
        owners = transforms.owners(self.outputs_)
        noise *= np.sqrt(np.bincount(owners))[owners]
        unbounded = tuple("linear" if isinstance(k, Bounded) else k for k in self.outputs_)
        sums = predictor(self.network_._bare)(points).reshape(noise.shape)
        return deviations_of_outputs(unbounded, sums, noise)

    def noise_at(self, X: ArrayLike) -> Any:
        """Return the standard deviation of the noise in a reading of weight 1, shaped as `predict`.

        Error bars leave it out: a new reading has ``np.hypot(std, model.noise_at(X))``. It is the
        same everywhere, but for a logarithmic output, whose noise is in proportion to y.
        """
        return self._evaluate(lambda x: self._noise(transforms.forward(self.inputs_, x)), X)

    @property
    def noise_std_(self) -> float | Array:
        """The root mean square of `noise_at` over the rows: what no function explains.

        It is in units of y, with shape (outputs,) after a 2-D y. The first use may cost as much as
        a few fits.
        """
        if (points := self._typical_points) is None:
            return self._by_output(self._error_bars.noise)
        return self._by_output(np.hypot.reduce(self._noise(points)) / np.sqrt(len(points)))

    def __getstate__(self) -> dict[str, Any]:
        if (sources := self._bar_sources) and not self._held_out_from_state():
            sources.held_out = sources.held_out or self._held_out
        return super().__getstate__()
