"""Choosing the weights of a sum of kernels by leave-one-out cross-validation."""

import numpy as np
from scipy import optimize

from cgrn._native.matrices import kernel_values
from cgrn._native.types import Array
from cgrn.fitting.blas_threads import serial_blas
from cgrn.fitting.data.metrics import spreads
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.exact.sensitivity import LOG_SMOOTHING_BOUNDS, caution_for, sensitivity
from cgrn.fitting.expansion import KernelSum, kernel_triangle

_PRIOR = 0.02  # on the square of each log weight


@serial_blas()
def choose_theta(kernel: KernelSum, sites: Sites, z: Array, polynomials: Array) -> KernelSum:
    """Return the kernel with the best weights of mean 1, for some sites that are at z."""
    n, count = len(z), len(kernel.summands)
    weights = np.ones(n) if sites.weights is None else sites.weights
    roots = np.sqrt(weights / weights.mean())
    y = sites.values - sites.values[0] * bool(polynomials.size)
    y = roots[:, None] * y / np.maximum(spreads(y), np.finfo(float).tiny)

    def objective(logs: Array) -> tuple[float, Array]:
        smoothing, theta = np.exp(logs[0]), np.exp(logs[1:])
        matrix = kernel_triangle(kernel.weighted(theta), z, roots)
        score = sensitivity(
            matrix, polynomials * roots[:, None], y, smoothing, caution_for(n, count)
        )
        if score is None:
            return 100.0, np.zeros_like(logs)
        by_matrix = score.symmetric + np.triu(score.symmetric, 1).T + score.left @ score.c.T
        by_matrix *= np.outer(roots, roots)
        by_theta = [
            np.vdot(by_matrix, kernel_values(summand.kernel, *[summand.mapped(z)] * 2))
            for summand in kernel.summands
        ]
        gradient = np.append(
            score.by_smoothing * smoothing, by_theta * theta + 2 * _PRIOR * logs[1:]
        )
        return (score.value + _PRIOR * np.sum(logs[1:] ** 2)) / n, gradient / n

    start = np.append(np.log(0.01), np.zeros(count))
    bounds = [LOG_SMOOTHING_BOUNDS] + [(-14.0, 14.0)] * count
    result = optimize.minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxfun": 40, "ftol": 1e-6},
    )
    theta = np.exp(result.x[1:])
    return kernel.weighted(theta / theta.mean())
