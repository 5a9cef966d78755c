"""`RidgeNetwork`: projection pursuit, and the perceptron with one hidden layer."""

from functools import partial

import numpy as np
from sklearn.utils.validation import check_random_state

from cgrn import tuned
from cgrn.data.observations import Observations
from cgrn.data.outliers import refuse_far_rows
from cgrn.data.sites import Sites, fit_on_sites
from cgrn.errors import InputError
from cgrn.estimators import arguments
from cgrn.estimators.base import NetworkRegressor
from cgrn.estimators.columns import Declared
from cgrn.model.kernels import UNIT_NAMES
from cgrn.model.network import Network
from cgrn.selection.diagnostics import warn_of_lone_values
from cgrn.selection.fitted import Fitted
from cgrn.training.ridge.fit import RidgeFit, fit_ridges, held_out_ridges
from cgrn.training.ridge.growth import RidgeOptions

_PROFILES = ("cubic", "linear", "gaussian")


class RidgeNetwork(NetworkRegressor):
    """``f(x) = intercept + sum_k h_k(w_k . x)``, with learned w (eq. 19 to 21 of the memo).

    Parameters
    ----------
    n_ridges : "auto" or int
        "auto" adds ridges while the error on held-out rows falls. Free profiles must beat a line,
        and that the mean, by more than chance. The mean is one ridge whose direction is 0.
    kernel : str
        For free profiles h: "cubic", "linear" or "gaussian", as in `AdditiveNetwork`. For a
        perceptron's units, ``h(s) = c G(s - t)``: "gaussian", "sigmoid", "abs", "ramp" (Breiman's
        hinges), "linear_sigmoid" or "bump".
    n_centers : "auto" or int
        For each ridge. 1 makes a perceptron, and is what "auto" means for a kernel that can only be
        a unit.
    optimizer : {"auto", "random_step"}
        "auto" is Levenberg and Marquardt's method, with the coefficients eliminated.
        "random_step" is the memo's own, for perceptrons: add a unit, take random steps, backfit.
    fit_intercept : bool
        False leaves a perceptron with no constant, as in the memo.
    random_state : int, RandomState or None
    inputs, outputs : kind, or dict or list of kinds
        What each column is, such as "log" or `Periodic`: see `NetworkRegressor`.

    Attributes
    ----------
    network_ : Network
    n_ridges_ : int
    directions_ : ndarray of shape (ridges, inputs)
        The rows w, in the user's units.
    """

    _TAKES_GRADIENTS = False

    def __init__(
        self,
        n_ridges: str | int = "auto",
        kernel: str = "cubic",
        n_centers: str | int = "auto",
        optimizer: str = "auto",
        *,
        fit_intercept: bool = True,
        random_state: int | np.random.RandomState | None = 0,
        inputs: Declared = "auto",
        outputs: Declared = "auto",
    ) -> None:
        self.n_ridges = n_ridges
        self.kernel = kernel
        self.n_centers = n_centers
        self.optimizer = optimizer
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.inputs = inputs
        self.outputs = outputs

    def _fit(self, rows: Observations) -> Fitted:
        options = self._read_options()
        refuse_far_rows(rows, tuned.RIDGE_WIDTHS)

        def fit_sites(sites: Sites) -> RidgeFit:
            return fit_ridges(sites, options, check_random_state(self.random_state))

        fit = fit_on_sites(rows, fit_sites, lambda done: done.error, same_units=False)
        self.directions_, self.n_ridges_ = fit.directions, len(fit.directions)
        warn_of_lone_values(fit.sites, lambda points: Network(*fit.parts, fit.domain)(points))
        return Fitted(fit.parts, fit.domain, partial(held_out_ridges, fit.sites, options))

    def _read_options(self) -> RidgeOptions:
        kernel = arguments.choice(
            "kernel", self.kernel, list(dict.fromkeys(_PROFILES + UNIT_NAMES))
        )
        n_centers = arguments.whole("n_centers", self.n_centers, 1, "auto")
        optimizer = arguments.choice("optimizer", self.optimizer, ("auto", "random_step"))
        options = RidgeOptions(
            kernel=kernel,
            n_ridges=arguments.whole("n_ridges", self.n_ridges, 1, "auto"),
            n_centers=n_centers or (None if kernel in _PROFILES else 1),
            is_random_step=optimizer == "random_step",
            has_constant=arguments.flag("fit_intercept", self.fit_intercept),
        )
        if kernel not in (_PROFILES if options.is_free else UNIT_NAMES):
            raise InputError(f"The {kernel} {{kernel}} cannot have {{n_centers:{n_centers}}}.")
        if options.is_free and (options.is_random_step or not options.has_constant):
            raise ValueError(
                '`optimizer="random_step"` and `fit_intercept=False` are for perceptrons: give a '
                "unit's `kernel`, and `n_centers=1`."
            )
        return options
