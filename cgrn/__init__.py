"""Generalized Regularization Networks: fit in Python, run in C.

The layers, each of which imports only from those after it:

    cli            the command line
    plot           pictures of models, in Matplotlib
    estimators     scikit-learn estimators, and the replacement for SciPy's RBFInterpolator
    approximation  sampling a function until a network is within a tolerance of it
    training       what is nonlinear: moving centres and metrics, ridges and layers
    selection      criteria, smoothing, length scales, centres, and held-out rows
    solvers        from a basis, observations and a smoothing to coefficients
    bases          what is linear in the coefficients: kernels, polynomials, splines, ridges
    data           observations: checking, merging, scaling, chunks
    algebra        products and factors, and the threads that they run on
    multipole      fast sums of large radial networks; NumPy only
    model          Network, its terms, its file format, and the table of kernels; NumPy only
    _native      the Cython binding of src_c, and the threads that run it

`cython_api` and `numba_api` make a Network callable from compiled code; see docs/embedding.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cgrn import migration as _migration
from cgrn.config import get_include, show_config
from cgrn.model.composites import AdditiveKernel, SumKernel, TensorKernel
from cgrn.model.distances import kernel_matrix, weighted_distances
from cgrn.model.kernels import duchon
from cgrn.model.kinds import Bounded, Periodic
from cgrn.model.network import Network, load

if TYPE_CHECKING:
    from cgrn import plot as plot
    from cgrn.approximation.failure import ToleranceError
    from cgrn.approximation.samples import Samples
    from cgrn.estimators.additive import AdditiveNetwork
    from cgrn.estimators.approximate import approximate
    from cgrn.estimators.auto import AutoNetwork
    from cgrn.estimators.extrapolation import ExtrapolationWarning
    from cgrn.estimators.hyperbf import HyperBF
    from cgrn.estimators.interpolator import RBFInterpolator
    from cgrn.estimators.kernel_regression import KernelRegression
    from cgrn.estimators.layered import LayeredNetwork
    from cgrn.estimators.optimizer import random_step
    from cgrn.estimators.regularization import RegularizationNetwork
    from cgrn.estimators.ridge import RidgeNetwork
    from cgrn.gridding import grid
    from cgrn.multipole.network import FastNetwork

__version__ = "0.3.0"

_migration.install()

__all__ = [
    "AdditiveKernel",
    "AdditiveNetwork",
    "AutoNetwork",
    "Bounded",
    "ExtrapolationWarning",
    "FastNetwork",
    "HyperBF",
    "KernelRegression",
    "LayeredNetwork",
    "Network",
    "Periodic",
    "RBFInterpolator",
    "RegularizationNetwork",
    "RidgeNetwork",
    "Samples",
    "SumKernel",
    "TensorKernel",
    "ToleranceError",
    "approximate",
    "duchon",
    "get_include",
    "grid",
    "kernel_matrix",
    "load",
    "random_step",
    "show_config",
    "weighted_distances",
]

# Imported on first use: SciPy and scikit-learn take a second to start; evaluation needs neither.
_LAZY = {
    "AdditiveNetwork": "cgrn.estimators.additive",
    "AutoNetwork": "cgrn.estimators.auto",
    "ExtrapolationWarning": "cgrn.estimators.extrapolation",
    "FastNetwork": "cgrn.multipole.network",
    "HyperBF": "cgrn.estimators.hyperbf",
    "KernelRegression": "cgrn.estimators.kernel_regression",
    "LayeredNetwork": "cgrn.estimators.layered",
    "RBFInterpolator": "cgrn.estimators.interpolator",
    "RegularizationNetwork": "cgrn.estimators.regularization",
    "RidgeNetwork": "cgrn.estimators.ridge",
    "Samples": "cgrn.approximation.samples",
    "ToleranceError": "cgrn.approximation.failure",
    "approximate": "cgrn.estimators.approximate",
    "grid": "cgrn.gridding",
    "random_step": "cgrn.estimators.optimizer",
}


def __getattr__(name: str) -> object:
    if name == "plot":  # not listed by `dir`, since it needs an extra
        return import_module("cgrn.plot")
    if name not in _LAZY:
        raise AttributeError(f"module 'cgrn' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_LAZY[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
