"""What every solver shares: how it makes a network, and how it fails."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from cgrn._native.types import Array
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.expansion import AnyKernel, Expansion
from cgrn.model.network import Network

# A direct solve leaves only rounding, which grows with the conditioning. Past this relative
# residual, a model no longer fits its own data.
DEFAULT_TOL = 1e-5
LENIENT_TOL = 1e-4  # for `RBFInterpolator`, so that what SciPy can fit is not refused

# Network's constructor, with all but the polynomial and the terms already given.
Builder = Callable[..., Network]


class Factored(Protocol):
    """A fit's equations at one smoothing. Values and coefficients have a column for each output."""

    smoothing: float
    log_determinant: float  # of the weighted covariance, on the vectors that no polynomial reaches

    def solve(self, values: Array) -> tuple[Array, Array]:
        """Return the kernels' coefficients and the polynomials', for values at the sites."""

    def adjoint(self, kernels: Array, polynomials: Array) -> Array:
        """Apply the transpose of `solve`."""

    def energy(self, values: Array) -> Array:
        """Return the values' squared length under the inverse of that covariance."""

    def variance(self, kernels: Array, polynomials: Array) -> Array:
        """Return the posterior variance, for a signal of 1, where the bases have these rows."""


class Fit(Protocol):
    """A linear fit. Arrays have one entry, or one column, for each output."""

    network: Network
    smoothing: Array
    samples: Samples
    null_space: NullSpace

    @property
    def expansion(self) -> Expansion:
        """The kernels and their centres."""

    @property
    def effective_dof(self) -> Array:
        """The trace of the map from values to fitted values."""

    def loo_residuals(self) -> Array:
        """Return each row's value less the prediction of the same fit without that row."""

    def factored(self, smoothing: float) -> Factored:
        """Factor the equations again, to keep."""


class IllConditioned(np.linalg.LinAlgError):
    """The equations could not be solved to the tolerance in float64."""


class NotConverged(np.linalg.LinAlgError):
    """Iteration stalled short of what float64 allows, so a direct solve may yet succeed."""


def not_converged(kernel: AnyKernel) -> NotConverged:
    """Return that error, with the remedy."""
    return NotConverged(
        f"The iterative solver does not converge with the {kernel.name} kernel on this data. Use "
        "the thin-plate, linear or cubic spline, more `smoothing`, fewer centres as in "
        'RegularizationNetwork(n_centers=2000), or `solver="direct"`.'
    )


def ill_conditioned(kernel: AnyKernel, misfit: float, tol: float) -> IllConditioned:
    """Return the error for a solve that missed its tolerance, with the remedy."""
    if np.isfinite(misfit):
        fault = f"is off by {misfit:.1e} of the data's spread (`tol` is {tol:g})"
    else:
        fault = "is singular or overflows"
    remedy = "a larger `epsilon`" if kernel.has_width else "a kernel of lower order"
    return IllConditioned(
        f"The {kernel.name} fit is too ill-conditioned for float64: it {fault}. Use more "
        f"`smoothing` or {remedy}; or, if that much error will do, a larger `tol`."
    )
