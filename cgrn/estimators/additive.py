"""`AdditiveNetwork`: a sum of smooth functions of one input each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from cgrn._native.types import Array
from cgrn.bases.additive import SPLINE_DEGREES
from cgrn.data.features import refuse_forbidden
from cgrn.data.observations import Observations
from cgrn.data.outliers import refuse_far_rows
from cgrn.data.sampling import kept_copy
from cgrn.errors import InputError
from cgrn.estimators import arguments
from cgrn.estimators.base import PINV_NEEDS_ROWS, NetworkRegressor
from cgrn.estimators.columns import Declared
from cgrn.estimators.estimates import Lazy
from cgrn.model import transforms
from cgrn.model.inputs import finite_array
from cgrn.model.kinds import Category, Kinds, Periodic, Sphere
from cgrn.model.labels import to_numbers
from cgrn.model.network import Network
from cgrn.model.parts import Domain
from cgrn.selection.additive import AdditiveFit
from cgrn.selection.additive_groups import held_out_additive, sites_with_codes, smooth_for_groups
from cgrn.selection.fitted import Fitted
from cgrn.selection.knots import AdditiveOptions, fit_in_span
from cgrn.selection.validation import HeldOut
from cgrn.training.error_bars import Posterior
from cgrn.training.preparation import Liberties


class AdditiveNetwork(NetworkRegressor):
    """``f(x) = intercept + sum_j f_j(x_j)``, with independent components (eq. 18 of the memo).

    Parameters
    ----------
    kernel : {"cubic", "linear", "gaussian", "sigmoid"}
        Natural splines with knots among the distinct values, whose roughness is the
        integral of the squared second or first derivative; or evenly spaced Gaussians or sigmoids.
    n_centers : "auto" or int
        For each component. An input with fewer distinct values gets fewer. "auto" starts at 20,
        and doubles for each input along which the residuals show a pattern.
    smoothing : "auto", float, or array_like of shape (inputs,) or (inputs, outputs)
        "auto" chooses one for each component and output, by restricted likelihood.
    epsilon : "auto" or float
        The factor on distances for Gaussians and sigmoids. "auto" suits their spacing.
    centers : sequence of array_like, optional
        The knots or centres of each input, in the user's units.
    normalize : bool
        By default `smoothing` and `epsilon` refer to each input mapped onto [-1, 1]. If False, they
        are in the user's units.
    fit_intercept : bool
        False leaves Gaussians or sigmoids with no constant.
    solver : {"auto", "pinv"}
        "pinv" is the memo's, for Gaussians and sigmoids: the shortest least-squares solution. The
        smoothing must then be one number, and is a plain ridge on the coefficients.
    inputs, outputs : kind, or dict or list of kinds
        What each column is, such as "log" or `Periodic`: see `NetworkRegressor`.

    Attributes
    ----------
    network_ : Network
    components_ : list of Network
        One for each input, of that input alone, with mean 0 over the training rows.
    intercept_, noise_std_ : float, or ndarray of shape (outputs,) after a 2-D y
    smoothing_, effective_dof_ : ndarray of shape (inputs,) or (inputs, outputs)
    """

    _is_linear, _TAKES_GRADIENTS = True, False

    def __init__(
        self,
        kernel: str = "cubic",
        n_centers: str | int = "auto",
        smoothing: str | ArrayLike = "auto",
        *,
        epsilon: str | float = "auto",
        centers: Sequence[ArrayLike] | None = None,
        normalize: bool = True,
        fit_intercept: bool = True,
        solver: str = "auto",
        inputs: Declared = "auto",
        outputs: Declared = "auto",
    ) -> None:
        self.kernel = kernel
        self.n_centers = n_centers
        self.smoothing = smoothing
        self.epsilon = epsilon
        self.centers = centers
        self.normalize = normalize
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.inputs = inputs
        self.outputs = outputs

    def _liberties(self) -> Liberties:
        is_scale_free = self.centers is None and self.normalize is True and self.solver != "pinv"
        return Liberties(is_scale_free, False, isinstance(self.smoothing, str))

    def _as_fitted(self, inputs: Kinds) -> Kinds:
        """An angle has one cyclic spline, and a category one table of its levels."""
        return tuple(
            replace(kind, form="scalar") if isinstance(kind, Periodic | Category) else kind
            for kind in inputs
        )

    def _fit(self, rows: Observations) -> Fitted:
        refuse_far_rows(rows)
        options = self._read_options(rows.points.shape[1], rows.values.shape[1])
        fit, domain = fit_in_span(rows, options)
        if options.smoothing is None:
            fit = smooth_for_groups(fit, rows, list(options.categories))
        self._additive_fit, network = fit, fit.network()
        # Rows in memory are kept for the error bars, and serve `_held_out_from_state` too.
        held_out = partial(_held_out, self.inputs_, fit, kept_copy(rows)) if rows.source else None
        return Fitted((network.polynomial, network.terms), domain, held_out)

    def _held_out_from_state(self) -> Lazy | None:
        sources = self._bar_sources
        return (
            partial(_held_out, self.inputs_, self._additive_fit, sources.rows) if sources else None
        )

    def _describe_fit(self) -> None:
        fit, kinds, domain = self._additive_fit, self.inputs_, self.network_.domain
        shape = (
            -1,
            *(self._output_shape if len(fit.noise) == len(self.outputs_) else [len(fit.noise)]),
        )
        self.components_ = [
            _component(fit, kinds, domain, j, len(shape) == 1) for j in range(len(kinds))
        ]
        self.intercept_ = fit.intercept.copy() if len(shape) > 1 else float(fit.intercept[0])
        self.smoothing_, self.effective_dof_ = (
            fit.smoothing.reshape(shape).copy(),
            fit.dof.reshape(shape),
        )

    def _posterior(self) -> Posterior:
        return Posterior(self._additive_fit.deviations, self._additive_fit.noise)

    def component_std(self, column: int, x: ArrayLike) -> Array:
        """Return the standard error of one centred component, at these values of its input.

        The two inputs of a sphere share a component, which takes rows of longitude and latitude.
        """
        check_is_fitted(self)
        if column not in range(self.n_features_in_):
            raise ValueError(
                f"`column` must be from 0 to {self.n_features_in_ - 1}; got {column!r}."
            )
        kinds, given = self.components_[column].inputs, np.asarray(x)
        if given.shape[1:] != (len(kinds),) and (given.ndim > 1 or len(kinds) > 1):
            raise ValueError(f"`x` must hold values of the one input; got shape {given.shape}.")
        values = finite_array(to_numbers(given.reshape(-1, len(kinds)), kinds, "x"), "x")
        refuse_forbidden(kinds, values, "x", None)
        features = _features_of(self.inputs_, column)
        deviations = self._additive_fit.deviations(transforms.forward(kinds, values), features)
        return deviations.reshape(-1, *self.components_[column].output_shape)

    def _obstacle_to_chunks(self) -> str | None:
        return PINV_NEEDS_ROWS if self.solver == "pinv" else None

    def _read_options(self, n_inputs: int, n_outputs: int) -> AdditiveOptions:
        kinds = dict(enumerate(getattr(self, "inputs_", ())))
        options = AdditiveOptions(
            cycles={
                j: (k.start, k.start + k.period)
                for j, k in kinds.items()
                if isinstance(k, Periodic)
            },
            categories={j: len(k.levels) for j, k in kinds.items() if isinstance(k, Category)},
            kernel=arguments.choice(
                "kernel", self.kernel, (*SPLINE_DEGREES, "gaussian", "sigmoid")
            ),
            n_centers=arguments.whole("n_centers", self.n_centers, 2, "auto"),
            smoothing=self._read_smoothing(n_inputs, n_outputs),
            epsilon=arguments.positive("epsilon", self.epsilon, "auto"),
            centers=self._read_centers(n_inputs),
            normalize=arguments.flag("normalize", self.normalize),
            has_constant=arguments.flag("fit_intercept", self.fit_intercept),
            is_pseudo_inverse=arguments.choice("solver", self.solver, ("auto", "pinv")) == "pinv",
        )
        if options.kernel in SPLINE_DEGREES and (
            options.is_pseudo_inverse or not options.has_constant
        ):
            raise InputError("Splines need {fit_intercept:True} and {solver:auto}.")
        if options.is_pseudo_inverse and (options.smoothing is None or np.ptp(options.smoothing)):
            raise InputError("{solver:pinv} needs one number for {smoothing}.")
        return options

    def _read_smoothing(self, n_inputs: int, n_outputs: int) -> Array | None:
        if isinstance(self.smoothing, str | None):
            arguments.choice("smoothing", self.smoothing, ["auto"], "numbers")
            return None
        smoothing = finite_array(self.smoothing, "smoothing")
        if smoothing.shape not in ((1,), (n_inputs,), (n_inputs, n_outputs)) or smoothing.min() < 0:
            wanted = f"one number, or one for each of the {n_inputs} inputs, and not negative"
            raise arguments.invalid("smoothing", wanted, self.smoothing)
        return np.full((n_inputs, n_outputs), smoothing.reshape(len(smoothing), -1))

    def _read_centers(self, n_inputs: int) -> list[Array] | None:
        if self.centers is None:
            return None
        centers = [finite_array(column, "centers") for column in self.centers]
        if len(centers) != n_inputs or any(
            column.ndim != 1 or not len(column) for column in centers
        ):
            raise ValueError(f"`centers` must hold a list for each of {n_inputs} inputs.")
        for j, kind in enumerate(getattr(self, "inputs_", ())):
            if not isinstance(kind, Category | Sphere):
                refuse_forbidden((kind,), centers[j][:, None], "centers", None)
                centers[j] = transforms.forward((kind,), centers[j][:, None])[:, 0]
        return centers


def _held_out(kinds: Kinds, fit: AdditiveFit, rows: Observations) -> HeldOut:
    codes = [j for j, kind in enumerate(kinds) if isinstance(kind, Category)]
    return held_out_additive(fit, sites_with_codes(rows, codes))


def _inputs_of(kinds: Kinds, column: int) -> list[int]:
    kind = kinds[column]
    return [kind.longitude, kind.latitude] if isinstance(kind, Sphere) else [column]


def _features_of(kinds: Kinds, column: int) -> list[int]:
    """Return the features of an input's component, in the order that its own network has them."""
    own, d = _inputs_of(kinds, column), len(kinds)
    return own + (d + np.flatnonzero(transforms.owners(kinds)[d:] == own[-1])).tolist()


def _component(
    fit: AdditiveFit, kinds: Kinds, domain: Domain, column: int, is_scalar: bool
) -> Network:
    """Return one input's part of the sum, as a function of that input in the user's units."""
    own = _inputs_of(kinds, column)
    box = Domain(domain.lower[own], domain.upper[own], domain.anchor[own], np.empty((0, len(own))))
    inputs = Sphere(0, 1) if len(own) > 1 else kinds[column]
    return Network(
        *fit.parts_of(_features_of(kinds, column)), box, is_scalar=is_scalar, inputs=inputs
    )
