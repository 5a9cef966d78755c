"""`LayeredNetwork`: a small perceptron of several layers, trained to second order."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

import numpy as np
from sklearn.utils.validation import check_random_state

from cgrn import tuned
from cgrn._native.evaluator import MAX_LAYERS, MAX_UNITS
from cgrn.data.observations import Observations
from cgrn.data.outliers import refuse_far_rows
from cgrn.estimators import arguments
from cgrn.estimators.base import NetworkRegressor
from cgrn.estimators.columns import Declared
from cgrn.selection.fitted import Fitted
from cgrn.selection.gradients.values_alone import better_without_gradients
from cgrn.training.layers.fit import fit_layers_to_rows
from cgrn.tuned.gradients import TIME_WITH_GRADIENTS


class LayeredNetwork(NetworkRegressor):
    """Ridge networks (eq. 19 of the memo), each on the units of the one before.

    A layer maps h to ``G(W h - t)``, with G(s) either ``s / sqrt(1 + s^2)`` or ``sqrt(1 + s^2)``.
    The first h is x, and the outputs are linear in the last. It suits thousands of samples of a
    smooth function in 3 to 30 inputs, which it then evaluates in tens of nanoseconds. G, the
    penalties and when to stop are chosen from the data.

    Parameters
    ----------
    layers : "auto" or tuple of int
        The units of each hidden layer, such as ``(16, 16)``: at most 8 layers and 10,000 weights.
        "auto" tries larger networks while the error on held-out rows falls.
    max_time : float, optional
        Seconds after which training stops with its best network so far. With a budget, the result
        depends on the machine's speed.
    random_state : int, RandomState or None
    inputs, outputs : kind, or dict or list of kinds
        What each column is, such as "log" or `Periodic`: see `NetworkRegressor`.

    Attributes
    ----------
    network_ : Network
    layers_ : tuple of int
        Empty if the mean or a plane did as well on held-out rows: `network_` is then that.
    """

    def __init__(
        self,
        layers: str | Sequence[int] = "auto",
        *,
        max_time: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        inputs: Declared = "auto",
        outputs: Declared = "auto",
    ) -> None:
        self.layers = layers
        self.max_time = max_time
        self.random_state = random_state
        self.inputs = inputs
        self.outputs = outputs

    def _fit(self, rows: Observations) -> Fitted:
        widths = self._read_widths()
        seconds = arguments.positive("max_time", self.max_time, None) or np.inf
        refuse_far_rows(rows, tuned.RIDGE_WIDTHS)

        random = partial(check_random_state, self.random_state)
        fit_rows = partial(fit_layers_to_rows, widths=widths, random=random)
        if rows.gradients is None:
            fit = fit_rows(rows, seconds=seconds)
        else:
            fit = fit_rows(rows, seconds=TIME_WITH_GRADIENTS * seconds)
            rival = partial(fit_rows, seconds=(1 - TIME_WITH_GRADIENTS) * seconds)
            error, held_out = fit.held_out.error(), attrgetter("held_out")
            fit = better_without_gradients(rows, fit.domain, error, rival, held_out) or fit
        self.layers_ = fit.widths
        return Fitted(fit.parts, fit.domain, lambda: fit.held_out)

    def _read_widths(self) -> tuple[int, ...] | None:
        given = self.layers
        if isinstance(given, str) and given == "auto":
            return None
        widths = list(given) if isinstance(given, tuple | list | np.ndarray) else []
        are_whole = all(isinstance(w, int | np.integer) and w is not True and w > 0 for w in widths)
        if not (are_whole and 0 < len(widths) <= MAX_LAYERS and sum(widths) <= MAX_UNITS):
            wanted = f"1 to {MAX_LAYERS} widths, such as (16, 16), of {MAX_UNITS} units in all"
            raise arguments.invalid("layers", wanted, given, "auto")
        return tuple(map(int, widths))
