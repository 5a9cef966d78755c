"""`AutoNetwork`: tries the other models, and chooses among them."""

import numpy as np
from sklearn.utils.validation import check_random_state

from cgrn.data.observations import Observations
from cgrn.estimators import arguments
from cgrn.estimators.additive import AdditiveNetwork
from cgrn.estimators.base import NetworkRegressor
from cgrn.estimators.columns import Declared
from cgrn.estimators.hyperbf import HyperBF
from cgrn.estimators.regularization import RegularizationNetwork
from cgrn.model.network import Network
from cgrn.selection.fitted import Fitted
from cgrn.selection.validation import HeldOut, Validation
from cgrn.training.auto.trials import Trial, Trials


class AutoNetwork(NetworkRegressor):
    """Tries the models that suit the data, and keeps the best on held-out rows.

    Attributes
    ----------
    network_ : Network
    chosen_ : str
    trials_ : tuple of named tuples
        The name, error, cost and weight of each model that was tried. It prints as a table.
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

    def _fit(self, rows: Observations) -> Fitted:
        max_cost = arguments.positive("max_cost", self.max_cost, None) or np.inf
        seconds = arguments.positive("max_time", self.max_time, None)
        models: dict[str, NetworkRegressor] = {"additive": AdditiveNetwork()}
        if rows.points.shape[1] <= 3:
            models["radial"] = RegularizationNetwork()
        else:
            models["HyperBF"] = HyperBF(max_time=seconds and seconds / 2)
        validation = Validation(rows, check_random_state(self.random_state))
        held_out, training = validation.hold_out(len(rows) // 5)
        trials, predictions = [], {}
        for name, model in models.items():
            model._output_shape = rows.values.shape[1:]
            fitted = model._fit(training)
            network = Network(*fitted.parts, fitted.domain)
            predictions[name] = network(held_out.points)
            error = np.sqrt(held_out.mean_square(predictions[name] - held_out.values))
            trials.append(Trial(name, error / (rows.values.std() or 1), network.cost, 0))
        self.chosen_ = min(trials, key=lambda trial: (trial.cost > max_cost, trial.error)).name
        self.trials_ = Trials(t._replace(weight=float(t.name == self.chosen_)) for t in trials)
        outcome = HeldOut(held_out, predictions[self.chosen_])
        return models[self.chosen_]._fit(rows)._replace(held_out=lambda: outcome)
