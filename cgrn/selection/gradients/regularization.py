"""`RegularizationNetwork`'s options, for a fit with gradients."""

from functools import partial

import numpy as np

from cgrn.data.metrics import radius
from cgrn.data.observations import Observations
from cgrn.errors import InputError
from cgrn.model.kernels import USUAL_KERNELS
from cgrn.selection.gradients.fit import GradientFit, GradientOptions, fit_gradients, gradient_sites
from cgrn.selection.gradients.values_alone import better_without_gradients
from cgrn.selection.metric import Metric
from cgrn.selection.refitting import held_out_linear
from cgrn.selection.regularization import (
    RegularizationFit,
    RegularizationOptions,
    fit_regularization,
)


def fit_regularization_gradients(
    rows: Observations, options: RegularizationOptions
) -> tuple[GradientFit, Metric] | RegularizationFit:
    """Return the fit and its metric. "auto" learns a scale for each input from the gradients."""
    _refuse_what_needs_values(options)
    given, epsilon = options.given_metric, options.epsilon
    same_units, is_learned = options.metric == "euclidean", options.metric == "auto"
    sites, centers = gradient_sites(rows, same_units, given), options.centers
    unit = 1.0
    if not options.normalize:
        unit = radius(sites.points, np.ones(sites.points.shape[1]) if given is None else given)
    is_placed = isinstance(centers, np.ndarray) or (options.n_centers or np.inf) <= len(sites)
    # A number for the width or the smoothing has a meaning only for a known kernel.
    is_kernel_free = not (options.is_kernel_given or epsilon) and isinstance(options.smoothing, str)
    kernels = USUAL_KERNELS if is_kernel_free else (options.kernel,)
    settings = GradientOptions(
        kernels=[(kernel, options.degree) for kernel in kernels],
        random=options.random,
        metric="diagonal" if is_learned else "scalar",
        same_units=same_units,
        radius=None if epsilon is None and kernels[0].has_width else unit * (epsilon or 1),
        smoothing=options.smoothing,
        n_centers=options.n_centers,
        centers=centers if is_placed else None,
    )
    fit = fit_gradients(sites, settings)
    if isinstance(options.smoothing, str) and (is_placed or options.n_centers is None):
        rival = partial(fit_regularization, options=options)
        if alone := better_without_gradients(
            rows, sites.span.domain, fit.error, rival, lambda done: held_out_linear(done.linear)
        ):
            return alone
    epsilon = (
        radius(sites.points, fit.basis.W) / unit if settings.radius is None else epsilon or 1.0
    )
    return fit, Metric(None if is_learned else options.metric, fit.basis.W / epsilon, epsilon)


def _refuse_what_needs_values(options: RegularizationOptions) -> None:
    obstacles = {
        "{max_error}": options.max_error is not None,
        "{centers:greedy}": options.centers is None,
        f"{{solver:{options.solver}}}": options.solver in ("iterative", "pinv"),
    }
    for option, is_given in obstacles.items():
        if is_given:
            raise InputError(option + " cannot be used with {gradients}.", ["leave out either"])
