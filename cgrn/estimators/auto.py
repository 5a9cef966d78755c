"""`AutoNetwork`: tries the other models, and chooses among them or blends them."""

import time
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_random_state

from cgrn.bases.polynomials import constant
from cgrn.data.observations import Observations
from cgrn.estimators import arguments
from cgrn.estimators.base import NetworkRegressor
from cgrn.estimators.columns import Declared
from cgrn.estimators.hyperbf import HyperBF
from cgrn.estimators.regularization import RegularizationNetwork
from cgrn.model import angles
from cgrn.model.network import Network
from cgrn.model.parts import Domain
from cgrn.selection.fitted import Fitted
from cgrn.training.auto.contest import Limits
from cgrn.training.auto.search import CELLS, Estimators, fit_auto

_BETWEEN_NODES = "Measured between the nodes of the table, against a spline of another degree."


class AutoNetwork(NetworkRegressor):
    """Tries the models that suit the data, and keeps the cheapest that is as good as any.

    They are the mean, a line, `AdditiveNetwork`, splines from rough to smooth, `HyperBF`,
    `LayeredNetwork`, a sum of two kernels, a radial network on an additive one's residuals, and
    cells through an exact table on a grid, of which a few rows may be missing. Up to four may be
    blended. Errors on held-out rows decide.

    Parameters
    ----------
    max_cost : float, optional
        The most nanoseconds a call, as ``network_.cost`` counts them.
    max_time : float, optional
        Seconds that the search shares among the models. With a budget, the result depends on the
        machine's speed. Without one, a fit does a fixed amount of work.
    random_state : int, RandomState or None
    inputs, outputs : kind, or dict or list of kinds
        What each column is, such as "log" or `Periodic`: see `NetworkRegressor`.

    Attributes
    ----------
    network_ : Network
    chosen_ : str
        The name of the winner, or the members of the blend with their weights.
    trials_ : tuple of named tuples
        The name, error, cost and weight of each model that was tried. It prints as a table.
    error_estimate_ : float, or ndarray of shape (outputs,) after a 2-D y
        The RMSE to expect at a new point in the region that the data covers, in the units of y.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((50, 2))
    >>> AutoNetwork().fit(X, X @ [2, -1]).chosen_
    'line'
    """

    def __init__(
        self,
        max_cost: float | None = None,
        max_time: float | None = None,
        *,
        random_state: int | np.random.RandomState | None = 0,
        inputs: Declared = "auto",
        outputs: Declared = "auto",
    ) -> None:
        self.max_cost = max_cost
        self.max_time = max_time
        self.random_state = random_state
        self.inputs = inputs
        self.outputs = outputs

    def _prepare(self, *tables: Any) -> tuple[Observations, Observations]:
        max_cost = arguments.positive("max_cost", self.max_cost, None) or np.inf
        seconds = arguments.positive("max_time", self.max_time, None) or np.inf
        deadline = time.monotonic() + seconds
        given, rows = super()._prepare(*tables)
        self._limits = Limits(max_cost, deadline, self._cost_of_transforms(given, rows))
        self._found: Fitted | None = None
        return given, rows

    def _cost_of_transforms(self, given: Observations, rows: Observations) -> float:
        def cost(points: Any, **kinds: Any) -> float:
            corners = angles.enclose(kinds.get("inputs", ()), points)
            box = Domain.from_bounds(np.transpose(corners), len(points.T))
            return float(
                Network(constant(len(rows.points.T), rows.values[0]), [], box, **kinds).cost
            )

        return cost(given.points, inputs=self.inputs_, outputs=self.outputs_) - cost(rows.points)

    def _fit(self, rows: Observations) -> Fitted:
        # A logarithmic output may ask for a second fit, to values that differ only by noise.
        if found := self._found:
            if not found.refit or self._limits.deadline < np.inf:  # the search has spent the time
                return found
            return found.refit(rows)._replace(held_out=found.held_out, left_out=found.left_out)
        kinds = RegularizationNetwork, HyperBF
        estimators = Estimators(*(partial(_fit_plain_rows, kind) for kind in kinds))
        seed = int(check_random_state(self.random_state).randint(2**31))
        self._found, self.trials_ = fit_auto(rows, estimators, self._limits, seed)
        self.chosen_ = self.trials_.chosen
        return self._found

    def _describe_fit(self) -> None:
        del self._limits, self._found
        if any(one.name in CELLS for one in self.trials_):  # then all were judged between levels
            self._crossings = ()

    @property
    def error_note_(self) -> str:
        """How `error_estimate_` was measured, or why it could not be."""
        error, note = self._estimate
        return _BETWEEN_NODES if self.chosen_ in CELLS and np.isfinite(error).all() else note


def _fit_plain_rows(kind: Any, rows: Observations, **options: Any) -> Fitted:
    """Return another estimator's fit to rows that have already been read and transformed."""
    model = kind(**options)
    model._output_shape = rows.values.shape[1:]
    return model._fit(rows)  # type: ignore[no-any-return]
