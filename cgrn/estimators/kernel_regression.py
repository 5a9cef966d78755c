"""`KernelRegression`: the local counterpart of a regularization network."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from cgrn._native.types import Array
from cgrn.data.metrics import METRICS, candidate_metrics
from cgrn.data.observations import Observations
from cgrn.data.outliers import refuse_far_rows
from cgrn.data.sites import merge_sites
from cgrn.estimators import arguments
from cgrn.estimators.base import Regressor
from cgrn.estimators.columns import Declared
from cgrn.model import transforms
from cgrn.model.kinds import Kinds
from cgrn.selection.length_scales import fit_kernel_average
from cgrn.selection.validation import cross_validate
from cgrn.solvers.averaging import KERNELS, KernelAverage
from cgrn.training.preparation import Liberties


class KernelRegression(Regressor):
    """Nadaraya and Watson's estimator, ``sum_i w_i G_i(x) y_i / sum_i w_i G_i(x)``.

    It solves no equations, and never leaves the range of y: far from the data it tends to the value
    of the nearest sample. It is a ratio, so it has no ``network_``.

    Parameters
    ----------
    kernel : {"gaussian", "exponential", "inverse_quadratic", "inverse_multiquadric"}
    epsilon : "auto" or float
        The factor on distances, once the points are scaled to a root mean square radius of 1.
        "auto" minimises the leave-one-out error.
    metric : {"auto", "euclidean", "standardized"}
        As in `RegularizationNetwork`.
    inputs : kind, or dict or list of kinds
        As in `NetworkRegressor`.

    Attributes
    ----------
    epsilon_ : float
    metric_ : str
    """

    _FITTED = "_average"

    def __init__(
        self,
        kernel: str = "gaussian",
        epsilon: str | float = "auto",
        metric: str = "auto",
        *,
        inputs: Declared = "auto",
    ) -> None:
        self.kernel = kernel
        self.epsilon = epsilon
        self.metric = metric
        self.inputs = inputs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to X, shape (rows, inputs), and y, shape (rows,) or (rows, outputs)."""
        rows = self._prepare(X, y, sample_weight, None, groups)[1]
        refuse_far_rows(rows)
        kernel = arguments.choice("kernel", self.kernel, KERNELS)
        epsilon = arguments.positive("epsilon", self.epsilon, "auto")
        metric = arguments.choice("metric", self.metric, METRICS)
        sites = merge_sites(rows, same_units=metric == "euclidean", is_noisy=True)
        fit = fit_kernel_average(kernel, sites, candidate_metrics(sites, metric), epsilon)
        self._average, self.metric_, self.epsilon_ = fit

        def refit(training: Observations) -> KernelAverage:
            return KernelAverage.of(kernel, merge_sites(training, False), fit[0].term.W)

        self._keep_estimate(
            rows, partial(cross_validate, sites, refit), None, self._feature_names()
        )
        self._note_outliers()
        return self

    def predict(self, X: ArrayLike) -> Any:
        """Return the predictions at X: shape (rows,), or (rows, outputs) after a 2-D y."""
        check_is_fitted(self)
        return self._evaluate(self._predictor(), X)

    def _liberties(self) -> Liberties:
        return Liberties(self.metric != "euclidean", False, isinstance(self.epsilon, str))

    def _predictor(self) -> Callable[[ArrayLike], Array]:
        return partial(_at_features, self._average, self.inputs_)


def _at_features(average: KernelAverage, inputs: Kinds, x: Any) -> Array:
    return average(transforms.forward(inputs, x))
