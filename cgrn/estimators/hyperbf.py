"""`HyperBF`: a small radial network whose centres and metric are learned."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_random_state

from cgrn._native.types import Array
from cgrn.algebra.arrays import as_matrix
from cgrn.data.observations import Observations
from cgrn.errors import InputError
from cgrn.estimators import arguments
from cgrn.estimators.base import NetworkRegressor
from cgrn.estimators.columns import Declared
from cgrn.model.kernels import get_kernel
from cgrn.model.transforms import owners
from cgrn.selection.diagnostics import warn_of_lone_values
from cgrn.selection.fitted import Fitted
from cgrn.solvers.whitening import require_basis_memory
from cgrn.training.gradients import fit_hyperbf_gradients
from cgrn.training.hyperbf.candidates import HyperBFOptions
from cgrn.training.hyperbf.fit import fit_hyperbf
from cgrn.training.preparation import Liberties

_METRICS = ("auto", "euclidean", "scalar", "diagonal", "full")
_OPTIMIZERS = ("auto", "projection", "random_step")


class HyperBF(NetworkRegressor):
    """A network that learns its centres t and its metric W (eq. 14 to 16 of the memo).

    ``f(x) = sum_a c_a G(|W (x - origin) - t_a|) + p(x)``. With no options it chooses the kernel,
    the kind of metric, the number of centres and the smoothing, by their error on held-out rows.

    Parameters
    ----------
    n_centers : "auto" or int
        "auto" takes the fewest that lose no accuracy, up to one at every sample. A number is met
        exactly, unless there are fewer distinct points.
    kernel : str
        "auto" chooses among "gaussian", "matern52", "matern32" and "exponential". Any kernel of
        `RegularizationNetwork` may be named.
    metric : {"auto", "euclidean", "scalar", "diagonal", "full"}, int or array_like
        What is learned of W. "euclidean" is one width in the user's units, "scalar" one width after
        standardizing, "diagonal" a width for each input, and "full" also mixes them. A number k
        learns k rows, and so reduces the dimension. An array is W itself, in the user's units, and
        stays fixed.
    move_centers : bool
        If False, the centres stay at samples.
    optimizer : {"auto", "projection", "random_step"}
        "projection" follows the gradient, with the coefficients eliminated. "auto" does too, and
        also tries centres at the samples, under a metric tuned by leave-one-out error.
        "random_step" is the memo's own method, which is slower and less accurate.
    max_time : float, optional
        Seconds after which the search stops with its best model so far. The final solve follows.
        With a budget, the result depends on the machine's speed.
    random_state : int, RandomState or None
    inputs, outputs : kind, or dict or list of kinds
        What each column is, such as "log" or `Periodic`: see `NetworkRegressor`.

    Attributes
    ----------
    network_ : Network
    error_estimate_ : float, or ndarray of shape (outputs,) after a 2-D y
        The RMSE to expect at a new point in the region that the data covers, in the units of y.
    relevance_ : ndarray of shape (inputs,)
        Each input's share of the change in the predictions when it alone varies. They sum to 1.
    history_ : list of named tuples
        The stage, kernel, metric, n_centers, error and seconds of each model that was tried.
    kernel_, metric_ : str
    n_centers_ : int
    W_ : ndarray of shape (rows, inputs)
        It acts on the inputs in the user's units, or on their features if they have kinds.
    smoothing_ : float or ndarray
    retries_ : tuple of str
        As in `RegularizationNetwork`, for the final solve.
    outliers_ : ndarray of int
        The rows that were left out, with a warning: those of a wild y, and those so far from all
        the others that they would spoil the fit. The latter are outside the network's domain.
    """

    _TAKES_GRADIENTS = True

    def __init__(
        self,
        n_centers: str | int = "auto",
        kernel: str = "auto",
        metric: str | int | ArrayLike = "auto",
        move_centers: bool = True,
        optimizer: str = "auto",
        *,
        max_time: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        inputs: Declared = "auto",
        outputs: Declared = "auto",
    ) -> None:
        self.n_centers = n_centers
        self.kernel = kernel
        self.metric = metric
        self.move_centers = move_centers
        self.optimizer = optimizer
        self.max_time = max_time
        self.random_state = random_state
        self.inputs = inputs
        self.outputs = outputs

    def _fit(self, rows: Observations) -> Fitted:
        options = self._read_options(*rows.points.shape)
        fit = (fit_hyperbf if rows.gradients is None else fit_hyperbf_gradients)(rows, options)
        basis = fit.linear.basis
        self.kernel_, self.n_centers_ = basis.kernel.name, len(basis.centers)
        is_euclidean = options.same_units and options.given_metric is None
        self.metric_ = "euclidean" if is_euclidean else fit.metric
        self.W_ = as_matrix(basis.W).copy()
        self.smoothing_ = self._by_output(fit.linear.smoothing)
        self.relevance_, self.history_ = fit.relevance, fit.history
        self.retries_ = fit.linear.solution.retries
        warn_of_lone_values(fit.linear.sites, fit.linear.at)
        return fit.fitted()

    def _describe_fit(self) -> None:
        self.relevance_ = np.bincount(owners(self.inputs_), self.relevance_).astype(float)

    def _liberties(self) -> Liberties:
        is_given = not isinstance(self.metric, str | Integral | None)
        return Liberties(logs_inputs=not (is_given or self.metric == "euclidean"))

    def _obstacle_to_chunks(self) -> None:
        return None

    def _read_options(self, n_rows: int, n_inputs: int) -> HyperBFOptions:
        n_centers = arguments.whole("n_centers", self.n_centers, 1, "auto")
        require_basis_memory(min(n_centers or 0, n_rows), 160)  # a batch holds four rows a centre
        kernels = HyperBFOptions.kernels if self.kernel == "auto" else [get_kernel(self.kernel)]
        metric, rank, given_metric = self._read_metric(n_inputs)
        return HyperBFOptions(
            kernels=kernels,
            metric="scalar" if metric == "euclidean" else metric,
            same_units=metric in ("euclidean", "fixed"),
            rank=rank,
            given_metric=given_metric,
            n_centers=n_centers,
            move_centers=arguments.flag("move_centers", self.move_centers),
            optimizer=arguments.choice("optimizer", self.optimizer, _OPTIMIZERS),
            max_time=arguments.positive("max_time", self.max_time, None),
            random=check_random_state(self.random_state),
        )

    def _read_metric(self, n_inputs: int) -> tuple[str, int | None, Array | None]:
        """Return the kind of metric, the rows of a rectangular one, and a given one."""
        if isinstance(self.metric, str | None):
            otherwise = "a number of rows, or an array"
            return arguments.choice("metric", self.metric, _METRICS, otherwise), None, None
        if isinstance(self.metric, bool) or not isinstance(self.metric, Integral):
            return "fixed", None, arguments.given_metric(self.metric, n_inputs)
        if not 1 <= int(self.metric) <= n_inputs:
            raise InputError(
                f"{{metric}} may ask for 1 to {n_inputs} rows of W; got {self.metric}."
            )
        return "full", int(self.metric), None
