"""`KernelRegression`: the local counterpart of a regularization network."""

from typing import Any, Self

from numpy.typing import ArrayLike

from cgrn.data.metrics import METRICS, candidate_metrics
from cgrn.data.outliers import refuse_far_rows
from cgrn.data.sites import merge_sites
from cgrn.estimators import arguments
from cgrn.estimators.base import Regressor
from cgrn.selection.length_scales import fit_kernel_average
from cgrn.solvers.averaging import KERNELS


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

    _FITTED = "_average"

    def __init__(
        self, kernel: str = "gaussian", epsilon: str | float = "auto", metric: str = "auto"
    ) -> None:
        self.kernel = kernel
        self.epsilon = epsilon
        self.metric = metric

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X, shape (rows, inputs), and y, shape (rows,) or (rows, outputs)."""
        rows = self._read_rows(X, y, sample_weight)
        refuse_far_rows(rows)
        kernel = arguments.choice("kernel", self.kernel, KERNELS)
        epsilon = arguments.positive("epsilon", self.epsilon, "auto")
        metric = arguments.choice("metric", self.metric, METRICS)
        sites = merge_sites(rows, same_units=metric == "euclidean", is_noisy=True)
        fit = fit_kernel_average(kernel, sites, candidate_metrics(sites, metric), epsilon)
        self._average, self.metric_, self.epsilon_ = fit
        return self

    def predict(self, X: ArrayLike) -> Any:
        """Return the predictions at X: shape (rows,), or (rows, outputs) after a 2-D y."""
        queries = self._read_queries(X)
        return self._evaluate(self._average, queries)
