"""`RegularizationNetwork`: a radial network whose smoothing, width and metric choose themselves."""

from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, check_random_state

from cgrn._native.types import Array
from cgrn.estimators import arguments
from cgrn.estimators.base import NetworkRegressor
from cgrn.fitting.exact import ExactFit
from cgrn.fitting.geometry import choose_geometry
from cgrn.fitting.metrics import METRICS, candidate_metrics, refuse_far_outliers
from cgrn.fitting.samples import Samples
from cgrn.fitting.sites import conflicting_rows, warn_of_conflicts
from cgrn.fitting.smoothing import CRITERIA
from cgrn.fitting.system import IllConditioned, System, require_matrix_memory
from cgrn.model.inputs import as_metric, finite_array
from cgrn.model.kernels import get_kernel

# A width chosen on a subsample may be too flat to solve with on all the sites.
_NARROWINGS = (1.0, 1.4, 2.0, 2.8, 4.0, 8.0, 16.0)


class RegularizationNetwork(NetworkRegressor):
    """The smoothest function that fits the samples (eq. 3 and 14 of the memo).

    Minimises ``sum_i w_i (y_i - f(x_i))^2 + smoothing * roughness(f)`` for each output:
    ``f(x) = sum_i c_i G(epsilon |W (x - x_i)|) + p(x)``.

    Parameters
    ----------
    kernel : str
        "linear", "thin_plate_spline", "cubic", "quintic", "multiquadric", "inverse_multiquadric",
        "inverse_quadratic", "gaussian", "exponential", "matern32", "matern52", or a name from
        `duchon`.
    smoothing : {"auto", "gcv", "reml"}, float, or array_like of shape (outputs,)
        0 interpolates. A name chooses it for each output: by generalized cross-validation, by
        restricted likelihood, or ("auto") by the first, starting from the choice of the second.
    epsilon : "auto" or float
        The factor on distances: the inverse of the kernel's width. Splines have no width.
    degree : int, optional
        Of the polynomial; -1 for none. The default is the kernel's minimum, and at least 0.
    metric : {"auto", "euclidean", "standardized"} or array_like
        "euclidean" keeps the axes' proportions, "standardized" gives each the same spread, and
        "auto" lets the data decide. An array is W: a diagonal (inputs,) or a matrix (rows, inputs).
    normalize : bool
        By default W is scaled so that the points have a root mean square radius of 1, and a change
        of units changes no prediction. If False, `epsilon`, `smoothing` and W are in the user's
        units, as in `RBFInterpolator`.
    tol : float, optional
        The largest relative residual to accept from the solve. The default is 1e-5.
    random_state : int, RandomState or None
        Draws the subsample on which the width and the metric are chosen.

    Attributes
    ----------
    network_ : Network
    smoothing_ : float, or ndarray of shape (outputs,) after a 2-D y
    epsilon_ : float
    metric_ : str or ndarray
        These three are the values used. Passed back as options, they give the same model.
    effective_dof_ : float or ndarray
        The trace of the map from values to fitted values.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> model = RegularizationNetwork().fit(X, np.sin(4 * X[:, 0]) * X[:, 1])
    >>> print(model.predict([[0.4, 0.5]]).round(2))
    [0.5]
    """

    def __init__(
        self,
        kernel: str = "thin_plate_spline",
        smoothing: str | ArrayLike = "auto",
        epsilon: str | float = "auto",
        degree: int | None = None,
        metric: str | ArrayLike = "auto",
        *,
        normalize: bool = True,
        tol: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.kernel = kernel
        self.smoothing = smoothing
        self.epsilon = epsilon
        self.degree = degree
        self.metric = metric
        self.normalize = normalize
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X, shape (rows, inputs), and y, shape (rows,) or (rows, outputs).

        A row of weight 2 counts as that row twice, and a row of weight 0 is left out.
        """
        self.__dict__.pop("network_", None)  # a failed fit must not leave the last model behind
        kernel = get_kernel(self.kernel)
        epsilon = arguments.positive("epsilon", self.epsilon, "auto")
        tol = arguments.positive("tol", self.tol, None)
        reason = f" for the {kernel.name} kernel"
        degree = arguments.whole("degree", self.degree, kernel.min_degree, None, reason)
        rows = self._read_rows(X, y, sample_weight)
        smoothing = self._read_smoothing(rows.values.shape[1])
        metric, view = self._read_metric(rows.points.shape[1])

        refuse_far_outliers(rows.points, rows.numbers)
        samples = Samples(
            rows.points,
            rows.values.copy(),
            rows.weights,
            same_units=metric == "euclidean",
            view=view,
        )
        require_matrix_memory(len(samples.sites.points))
        if not isinstance(smoothing, str) and samples.grouping.starts is not None:
            conflicts = conflicting_rows(
                samples.grouping, samples.sites, rows.values, smoothing == 0
            )
            warn_of_conflicts(rows.numbers[conflicts], 2)

        null_space = samples.null_space(max(kernel.min_degree, 0) if degree is None else degree)
        geometry = choose_geometry(
            samples,
            kernel,
            null_space,
            candidate_metrics(samples, metric, self.normalize),
            epsilon,
            None if isinstance(smoothing, str) else float(np.median(smoothing)),
            check_random_state(self.random_state),
        )
        build = partial(rows.build, domain=samples.domain)
        narrowings = _NARROWINGS if epsilon is None and kernel.has_width else (1.0,)
        for narrowing in narrowings:
            self.epsilon_ = geometry.epsilon * narrowing
            system = System(kernel, samples.sites.points, geometry.W * self.epsilon_, null_space)
            try:
                self._fit = ExactFit(system, samples, smoothing, tol, build)
                break
            except IllConditioned:
                if narrowing == narrowings[-1]:
                    raise

        self.network_ = self._fit.network
        self.metric_ = geometry.metric if view is None else view.copy()
        self.smoothing_ = self._by_output(self._fit.smoothing)
        self._rows_kept, self._n_rows = rows.numbers, rows.n_given
        return self

    def _read_smoothing(self, n_outputs: int) -> str | Array:
        if isinstance(self.smoothing, str | None):
            return arguments.choice("smoothing", self.smoothing, CRITERIA, "a number")
        smoothing = finite_array(self.smoothing, "smoothing")
        if smoothing.shape not in ((1,), (n_outputs,)) or smoothing.min() < 0:
            raise ValueError(
                f"`smoothing` must be one number, or one for each of the {n_outputs} outputs, and "
                f"not negative; got {self.smoothing!r}."
            )
        return np.full(n_outputs, smoothing)

    def _read_metric(self, n_inputs: int) -> tuple[str, Array | None]:
        if not isinstance(self.metric, str | None):
            return "euclidean", as_metric(self.metric, n_inputs, "metric").copy()
        metric = arguments.choice("metric", self.metric, METRICS, "an array")
        if not self.normalize and metric == "standardized":
            raise ValueError('`metric="standardized"` needs `normalize=True`.')
        return metric if self.normalize else "euclidean", None

    def _by_output(self, values: Array) -> float | Array:
        return values.copy() if self.network_.output_shape else float(values[0])

    @property
    def effective_dof_(self) -> float | Array:
        """The trace of the map from values to fitted values: from the polynomial's size to N."""
        check_is_fitted(self)
        return self._by_output(self._fit.effective_dof)

    def loo_residuals(self) -> Array:
        """Return each y less its prediction by the same model fitted without that row.

        The residuals are exact for the chosen smoothing, width and metric, and cost about two fits
        at a fixed smoothing. They are NaN for a row of weight 0, and for one that the polynomial
        cannot be determined without.
        """
        check_is_fitted(self)
        residuals = np.full((self._n_rows, self.network_.n_outputs), np.nan)
        residuals[self._rows_kept] = self._fit.loo_residuals()
        return residuals.reshape(-1, *self.network_.output_shape)
