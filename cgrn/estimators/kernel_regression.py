"""`KernelRegression`: the local counterpart of a regularization network."""

from typing import Any, Self

from numpy.typing import ArrayLike

from cgrn.estimators import arguments
from cgrn.estimators.base import Regressor
from cgrn.fitting.averaging import KERNELS, Averager, choose_width
from cgrn.fitting.data.metrics import METRICS, candidate_metrics
from cgrn.fitting.data.outliers import refuse_far_rows
from cgrn.fitting.data.samples import Samples
from cgrn.model.kernels import get_kernel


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

    Attributes
    ----------
    epsilon_ : float
    metric_ : str
    """

    _FITTED = "_averager"

    def __init__(
        self, kernel: str = "gaussian", epsilon: str | float = "auto", metric: str = "auto"
    ) -> None:
        self.kernel = kernel
        self.epsilon = epsilon
        self.metric = metric

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X, shape (rows, inputs), and y, shape (rows,) or (rows, outputs)."""
        rows = self._read_rows(X, y, sample_weight)
        refuse_far_rows(rows.chunk)
        kernel = get_kernel(arguments.choice("kernel", self.kernel, KERNELS))
        epsilon = arguments.positive("epsilon", self.epsilon, "auto")
        metric = arguments.choice("metric", self.metric, METRICS)
        samples = Samples(*rows[:3], same_units=metric == "euclidean", may_be_noisy=True)
        metrics = candidate_metrics(samples, metric, normalize=True)
        self.metric_, self.epsilon_ = choose_width(kernel, samples, metrics, epsilon)
        self._averager = Averager(kernel, samples, self.epsilon_ * metrics[self.metric_])
        return self

    def predict(self, X: ArrayLike) -> Any:
        """Return the predictions at X: shape (rows,), or (rows, outputs) after a 2-D y."""
        queries = self._read_queries(X)
        return self._evaluate(self._averager, queries)
