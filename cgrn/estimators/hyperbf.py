"""`HyperBF`: a small radial network whose centres and metric are learned."""

import warnings
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_random_state

from cgrn._native.types import Array
from cgrn.estimators import arguments
from cgrn.estimators.base import NetworkRegressor
from cgrn.fitting.blas_threads import serial_if
from cgrn.fitting.data.samples import settle_faint_columns
from cgrn.fitting.hyper.at_sites import BLOCK
from cgrn.fitting.hyper.backfit import Sweeps
from cgrn.fitting.hyper.contest import Choices, Optimizer
from cgrn.fitting.hyper.learn import learn
from cgrn.fitting.hyper.projection import Descent
from cgrn.fitting.reduced.basis import require_basis_memory
from cgrn.model.kernels import get_kernel

_SMOOTH_TO_ROUGH = ("matern52", "gaussian", "matern32", "exponential")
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

    Attributes
    ----------
    network_ : Network
    error_estimate_ : float, or ndarray of shape (outputs,) after a 2-D y
        The RMSE to expect on new rows like the training rows, in the units of y.
    relevance_ : ndarray of shape (inputs,)
        Each input's share of the change in the predictions when it alone varies. They sum to 1.
    history_ : list of named tuples
        The stage, kernel, metric, n_centers, error and seconds of each model that was tried.
    kernel_, metric_ : str
    n_centers_ : int
    W_ : ndarray of shape (rows, inputs)
        In the user's units.
    smoothing_ : float or ndarray
    outliers_ : ndarray of int
        Rows so far from all the others that they were left out, with a warning, lest they spoil
        the fit. They are outside the network's domain.
    """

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
    ) -> None:
        self.n_centers = n_centers
        self.kernel = kernel
        self.metric = metric
        self.move_centers = move_centers
        self.optimizer = optimizer
        self.max_time = max_time
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X, shape (rows, inputs), and y, shape (rows,) or (rows, outputs).

        A row of weight 2 counts as that row twice, and a row of weight 0 is left out.
        """
        rows, random = self._read_rows(X, y, sample_weight), check_random_state(self.random_state)
        choices = self._read_choices(len(rows.points), rows.points.shape[1], random)
        attempt = partial(learn, rows.chunk, rows.population, choices, random, rows.build)
        with serial_if(len(rows.points) <= BLOCK):
            learned = settle_faint_columns(rows.points, attempt, lambda outcome: outcome.error)

        self.network_ = learned.fit.network
        term = self.network_.terms[0]
        self.kernel_, self.n_centers_ = term.kernel, len(term.centers)
        self.metric_ = (
            "euclidean" if choices.same_units and choices.view is None else learned.metric
        )
        self.W_ = np.diag(term.W) if term.W.ndim == 1 else term.W.copy()
        self.smoothing_ = self._by_output(learned.fit.smoothing)
        self.error_estimate_ = self._by_output(learned.error)
        self.relevance_, self.history_ = learned.relevance, learned.history
        self.outliers_ = learned.left_out
        if len(self.outliers_):
            warnings.warn(
                f"{len(self.outliers_)} rows of `X`, from row {self.outliers_[0]} on, lie so far "
                "from the others that they would spoil the fit, and were left out. `outliers_` "
                "lists them.",
                stacklevel=2,
            )
        return self

    def _obstacle_to_chunks(self) -> None:
        return None

    def _read_choices(self, n_rows: int, n_inputs: int, random: np.random.RandomState) -> Choices:
        n_centers = arguments.whole("n_centers", self.n_centers, 1, "auto")
        require_basis_memory(2 * min(n_centers or 0, n_rows))  # a batch holds four rows a centre
        names = _SMOOTH_TO_ROUGH if self.kernel == "auto" else (self.kernel,)
        optimizer = arguments.choice("optimizer", self.optimizer, _OPTIMIZERS)
        move_centers = arguments.flag("move_centers", self.move_centers)
        new_optimizer: Callable[[], Optimizer] = partial(Descent, move_centers)
        if optimizer == "random_step":
            new_optimizer = partial(Sweeps, move_centers, random)
        metric, rank, view = self._read_metric(n_inputs)
        return Choices(
            kernels=[get_kernel(name) for name in names],
            metric="scalar" if metric == "euclidean" else metric,
            same_units=metric in ("euclidean", "fixed"),
            rank=rank,
            view=view,
            n_centers=n_centers,
            new_optimizer=new_optimizer,
            may_tune=optimizer == "auto",
            max_time=arguments.positive("max_time", self.max_time, None),
        )

    def _read_metric(self, n_inputs: int) -> tuple[str, int | None, Array | None]:
        """Return the kind of metric, the rows of a rectangular one, and a given one."""
        if isinstance(self.metric, str | None):
            otherwise = "a number of rows, or an array"
            return arguments.choice("metric", self.metric, _METRICS, otherwise), None, None
        if isinstance(self.metric, bool) or not isinstance(self.metric, Integral):
            return "fixed", None, arguments.view(self.metric, n_inputs)
        if not 1 <= int(self.metric) <= n_inputs:
            raise ValueError(f"`metric` may ask for 1 to {n_inputs} rows of W; got {self.metric}.")
        return "full", int(self.metric), None
