"""`RegularizationNetwork`: a radial network whose smoothing, width and metric choose themselves."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_random_state

from cgrn._native.types import Array
from cgrn.bases.kernels import KernelSum
from cgrn.data.metrics import METRICS
from cgrn.data.observations import Observations
from cgrn.data.outliers import refuse_far_rows
from cgrn.data.sites import merge_sites
from cgrn.errors import InputError
from cgrn.estimators import arguments
from cgrn.estimators.base import PINV_NEEDS_ROWS
from cgrn.estimators.columns import Declared
from cgrn.estimators.estimates import Lazy
from cgrn.estimators.kernel_options import read_kernel
from cgrn.estimators.linear import LinearRegressor
from cgrn.estimators.support_vectors import at_support_vectors
from cgrn.model.composites import AdditiveKernel, SumKernel, TensorKernel
from cgrn.model.inputs import finite_array
from cgrn.model.kernels import UNITS
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.selection.centers import Placement, at_means, at_random
from cgrn.selection.criteria import CRITERIA
from cgrn.selection.diagnostics import warn_of_conflicts, warn_of_lone_values, warn_of_overshoot
from cgrn.selection.fitted import Fitted
from cgrn.selection.gradients.fit import GradientFit
from cgrn.selection.gradients.regularization import fit_regularization_gradients
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.refitting import held_out_linear, refit_linear
from cgrn.selection.regularization import RegularizationOptions, fit_regularization
from cgrn.solvers.choice import METHODS
from cgrn.training.preparation import Liberties

_PLACEMENTS: dict[str, Placement | None] = {
    "auto": at_means,
    "kmeans": at_means,
    "random": at_random,
    "support": at_support_vectors,
    "greedy": None,
}


class RegularizationNetwork(LinearRegressor):
    """The smoothest function that fits the samples (eq. 3, 14 and 15 of the memo).

    Minimises ``sum_i w_i (y_i - f(x_i))^2 + smoothing * roughness(f)`` for each output:
    ``f(x) = sum_i c_i G(epsilon |W (x - x_i)|) + p(x)``.

    Parameters
    ----------
    kernel : str, TensorKernel, AdditiveKernel or SumKernel
        "linear", "thin_plate_spline", "cubic", "quintic", "multiquadric", "inverse_multiquadric",
        "inverse_quadratic", "gaussian", "exponential", "matern32", "matern52", or a name from
        `duchon`. "auto" is the thin-plate spline. With gradients it chooses among the Gaussian and
        the Materns, unless `smoothing` or `epsilon` is a number.
    smoothing : {"auto", "gcv", "reml"}, float, or array_like of shape (outputs,)
        0 interpolates. A name chooses it for each output: by generalized cross-validation, by
        restricted likelihood, or ("auto") by the first, starting from the choice of the second.
        "auto" then checks on held-out rows: it smooths less for a fast oscillation, more for
        groups or rare values, and gives the mean where that predicts better.
    epsilon : "auto" or float
        The factor on distances: the inverse of the kernel's width. Splines have no width.
    degree : int, optional
        Of the polynomial: no less than the kernel needs, and -1 for none. The default is that
        minimum, and at least 0.
    metric : {"auto", "euclidean", "standardized"} or array_like
        "euclidean" keeps the axes' proportions, "standardized" gives each the same spread, and
        "auto" lets the data decide: of two to four inputs it may also scale each, as for space
        against time. An array is W: a diagonal (inputs,) or a matrix (rows, inputs).
    n_centers : int, optional
        Fit by penalised least squares on this many centres. The default is one at every distinct
        point: above three dimensions, that takes memory of the square of their number.
    centers : {"auto", "kmeans", "random", "support", "greedy"} or array_like
        How to place them: at the means of clusters, at random samples, at the support vectors of a
        support vector machine, or one batch after another where the fit is worst. "auto" is
        "greedy" if there is a `max_error`, and else "kmeans". An array, (centres, inputs) in the
        user's units, is the centres themselves.
    max_error : float, optional
        Add centres greedily until no sample is missed by more than this, in the units of y, up to
        `n_centers` if that is given too; raise ValueError if that cannot be done. The samples are
        then taken as exact, so "auto" smoothing is 0.
    solver : {"auto", "direct", "iterative", "pinv"}
        With a centre at every point, "auto" takes the faster of the next two. "direct" factors a
        matrix. "iterative" needs none, and takes linear time, in up to three dimensions. "pinv" is
        the memo's: the shortest least-squares solution, whatever its residual. The smoothing must
        then be a number, and is a plain ridge on the coefficients.
    normalize : bool
        By default W is scaled so that the points have a root mean square radius of 1, and a change
        of units changes no prediction. If False, `epsilon`, `smoothing` and W are in the user's
        units, as in `RBFInterpolator`.
    tol : float, optional
        The largest relative residual to accept from the solve; the iterative solver stops there.
        By default that solver goes on to 1e-9, or as far as float64 allows. The default accepts
        1e-5 or, from that solver, up to 1e-3 where rounding allows no better.
    random_state : int, RandomState or None
        Draws the subsample on which the width and the metric are chosen, and the centres.
    inputs, outputs : kind, or dict or list of kinds
        What each column is, such as "log" or `Periodic`: see `NetworkRegressor`.

    Attributes
    ----------
    network_ : Network
    kernel_ : str, TensorKernel, AdditiveKernel or SumKernel
    smoothing_ : float, or ndarray of shape (outputs,) after a 2-D y
    epsilon_ : float
    metric_ : str or ndarray
        These four are the values used. Passed back as options, they repeat an exact fit, unless it
        fell back on the mean. Scales that were learned are an array.
    theta_ : ndarray or None
        The weights of a sum of kernels.
    retries_ : tuple of str
        What float64 forced on the fit, in order: another solver, more smoothing, a narrower kernel.
    effective_dof_, noise_std_, signal_std_, log_marginal_likelihood_ : float or ndarray
        Computed when first read.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> model = RegularizationNetwork().fit(X, np.sin(4 * X[:, 0]) * X[:, 1])
    >>> print(model.predict([[0.4, 0.5]]).round(2))
    [0.5]
    """

    def __init__(
        self,
        kernel: str | TensorKernel | AdditiveKernel | SumKernel = "auto",
        smoothing: str | ArrayLike = "auto",
        epsilon: str | float = "auto",
        degree: int | None = None,
        metric: str | ArrayLike = "auto",
        n_centers: int | None = None,
        centers: str | ArrayLike = "auto",
        max_error: float | None = None,
        solver: str = "auto",
        *,
        normalize: bool = True,
        tol: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        inputs: Declared = "auto",
        outputs: Declared = "auto",
    ) -> None:
        self.kernel = kernel
        self.smoothing = smoothing
        self.epsilon = epsilon
        self.degree = degree
        self.metric = metric
        self.n_centers = n_centers
        self.centers = centers
        self.max_error = max_error
        self.solver = solver
        self.normalize = normalize
        self.tol = tol
        self.random_state = random_state
        self.inputs = inputs
        self.outputs = outputs

    def _fit(self, rows: Observations) -> Fitted:
        rows.values = rows.values.copy()  # which later reports need as they are now
        options = self._read_options(rows)
        refuse_far_rows(rows)
        fitter = fit_regularization if rows.gradients is None else fit_regularization_gradients
        fit, (name, W, self.epsilon_) = fitter(rows, options)
        given = options.given_metric
        self.metric_ = (name or W.copy()) if given is None else given.copy()
        kernel, sites = fit.basis.kernel, fit.sites
        self.kernel_ = self.kernel if options.is_kernel_given else kernel.name
        self.theta_ = kernel.theta.copy() if isinstance(kernel, KernelSum) else None
        if isinstance(fit, GradientFit):
            self._keep_without_map(fit.smoothing, fit.solution.retries)
            return fit.fitted()
        parts, domain = fit.parts(), sites.span.domain

        is_few = (options.n_centers or np.inf) < len(sites) and not options.max_error
        if not (is_chosen := isinstance(options.smoothing, str)):
            if not (is_few or rows.source):
                warn_of_conflicts(sites, np.equal(options.smoothing, 0))
            if self.n_centers is None and isinstance(self.centers, str):
                warn_of_overshoot(Network(*parts, domain), sites)
        elif options.smoothing == "auto":
            warn_of_lone_values(sites, fit.at, "{smoothing:0}")
        self._keep(fit, is_chosen)
        return _as_fitted(fit, parts, is_chosen)

    def _liberties(self) -> Liberties:
        is_named = all(
            isinstance(option, str) for option in (self.kernel, self.metric, self.centers)
        )
        is_scale_free = is_named and self.normalize is True
        is_scale_free = is_scale_free and (self.metric != "euclidean" or self.n_features_in_ == 1)
        is_noisy = isinstance(self.smoothing, str) and self.max_error is None
        return Liberties(is_scale_free, False, is_noisy)

    def _held_out_from_state(self) -> Lazy | None:
        fit = getattr(self, "_linear_fit", None)
        return partial(held_out_linear, fit) if fit else None

    def _predictor(self) -> Callable[[ArrayLike], Array]:
        return predictor(self.network_, self.tol)

    def _obstacle_to_chunks(self) -> str | None:
        rule = self.centers if isinstance(self.centers, str) else None
        if self.max_error is not None or rule == "greedy":
            return 'Greedy centres need all the rows at once. Use `n_centers` with "kmeans".'
        if self.n_centers is None and rule is not None:
            return "A centre at every point needs all the rows at once. Give `n_centers`."
        return PINV_NEEDS_ROWS if self.solver == "pinv" else None

    def _read_options(self, rows: Observations) -> RegularizationOptions:
        metric, given = self._read_metric(rows.points.shape[1])
        is_kernel_given = not (isinstance(self.kernel, str) and self.kernel == "auto")
        n_axes = rows.points.shape[1] if given is None else len(given)
        kernel = read_kernel(self.kernel if is_kernel_given else "thin_plate_spline", n_axes)
        if (
            given is not None
            and len(np.asarray(self.metric)) > len(given)
            and not isinstance(self.kernel, str)
        ):
            raise ValueError("With this `kernel`, `metric` cannot have more rows than columns.")
        reason = f" for the {kernel.name} kernel"
        degree = arguments.whole("degree", self.degree, kernel.min_degree, None, reason)
        n_centers = arguments.whole("n_centers", self.n_centers, 1, None)
        max_error = arguments.positive("max_error", self.max_error, None)
        smoothing = self._read_smoothing(rows.values.shape[1])
        if max_error is not None and isinstance(smoothing, str) and smoothing == "auto":
            smoothing = np.zeros(rows.values.shape[1])
        solver = arguments.choice("solver", self.solver, (*METHODS, "pinv"))
        is_pseudo_inverse = solver == "pinv"
        if is_pseudo_inverse and isinstance(smoothing, str):
            raise InputError("{solver:pinv} needs a number for {smoothing}.")
        if kernel.kind == UNITS and not is_pseudo_inverse:
            raise InputError("The sigmoid defines no roughness: it needs {solver:pinv}.")
        seed: Any = self.random_state
        is_seed = type(seed) is int and 0 <= seed < 2**32
        return RegularizationOptions(
            kernel=kernel,
            is_kernel_given=is_kernel_given,
            smoothing=smoothing,
            epsilon=arguments.positive("epsilon", self.epsilon, "auto"),
            degree=max(kernel.min_degree, 0) if degree is None else degree,
            is_degree_given=degree is not None,
            metric=metric,
            given_metric=given,
            normalize=arguments.flag("normalize", self.normalize),
            n_centers=n_centers,
            centers=self._read_centers(),
            max_error=max_error,
            solver=solver,
            tol=arguments.positive("tol", self.tol, None),
            seed=seed if is_seed else check_random_state(seed),
        )

    def _read_centers(self) -> Array | Placement | None:
        is_name = isinstance(self.centers, str | None)
        name = (
            arguments.choice("centers", self.centers, list(_PLACEMENTS), "an array")
            if is_name
            else None
        )
        if self.max_error is not None:
            if name not in ("auto", "greedy"):
                raise ValueError('`max_error` needs `centers` to be "greedy" or "auto".')
            return None
        if name is not None:
            if name != "auto" and self.n_centers is None:
                raise ValueError(f"`centers={name!r}` needs `n_centers`.")
            return _PLACEMENTS[name]
        shape, n_inputs = np.shape(self.centers), self.n_features_in_
        if not shape or shape != (self.n_centers or shape[0], n_inputs) or not shape[0]:
            count = self.n_centers or "centres"
            raise ValueError(f"`centers` must have shape ({count}, {n_inputs}); got {shape}.")
        return self._features(self.centers, "centers")

    def _read_smoothing(self, n_outputs: int) -> str | Array:
        if isinstance(self.smoothing, str | None):
            return arguments.choice("smoothing", self.smoothing, CRITERIA, "a number")
        smoothing = finite_array(self.smoothing, "smoothing")
        if smoothing.shape not in ((1,), (n_outputs,)) or smoothing.min() < 0:
            wanted = f"one number, or one for each of the {n_outputs} outputs, and not negative"
            raise arguments.invalid("smoothing", wanted, self.smoothing)
        return np.full(n_outputs, smoothing)

    def _read_metric(self, n_inputs: int) -> tuple[str, Array | None]:
        if not isinstance(self.metric, str | None):
            return "euclidean", arguments.given_metric(self.metric, n_inputs)
        metric = arguments.choice("metric", self.metric, METRICS, "an array")
        if not self.normalize and metric == "standardized":
            raise ValueError('`metric="standardized"` needs `normalize=True`.')
        return metric if self.normalize else "euclidean", None


def _as_fitted(fit: LinearFit, parts: Any, is_noisy: bool) -> Fitted:
    def refit(rows: Observations) -> Fitted:
        other = refit_linear(fit, merge_sites(rows, same_units=False, is_noisy=is_noisy))
        return _as_fitted(other, other.parts(), is_noisy)

    return Fitted(parts, fit.sites.span.domain, partial(held_out_linear, fit), fit, refit)
