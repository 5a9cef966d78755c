"""Ridges, while their directions are being sought (eq. 19 to 21 of the memo).

A ridge is a row (w, t), and its profile a combination of some functions of s = w . x - t. Each kind
gives its functions at some rows, in blocks that side by side are (rows, ridges x functions), and
the map from one output's coefficients to each profile's slope by s, (rows, ridges).
"""

from collections.abc import Callable

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import kernel_values
from cgrn._native.perceptron import unit_responses
from cgrn._native.types import Array
from cgrn.model.kernels import Kernel, get_kernel

Profiles = tuple[list[Array], Callable[[Array], Array]]


def unit_profiles(kernel: Kernel, x: Array, ridges: Array) -> Profiles:
    """One function for each ridge: a perceptron's units."""
    values, slopes = unit_responses(kernel, x, ridges)
    return [values], lambda c: slopes * c


def free_profiles(x: Array, ridges: Array) -> Profiles:
    """Evenly spaced Gaussians and a line for each ridge, which cover an s of spread 1."""
    count, reach, epsilon = tuned.PROFILE_GAUSSIANS
    centers, n_ridges = epsilon * np.linspace(-reach, reach, count)[:, None], len(ridges)
    z = epsilon * (x @ ridges[:, :-1].T - ridges[:, -1])
    values = kernel_values(get_kernel("gaussian"), z.reshape(-1, 1), centers)

    def slopes(coefficients: Array) -> Array:
        """The slope of exp(-(z - t)^2) is 2 (t - z) times itself."""
        c = coefficients[:-n_ridges].reshape(n_ridges, count, 1)
        sums = values.reshape(*z.shape, count).transpose(1, 0, 2) @ np.dstack([c, c * centers])
        curved: Array = 2 * epsilon * (sums[..., 1].T - z * sums[..., 0].T)
        return curved + coefficients[-n_ridges:]

    return [values.reshape(len(x), -1), z / epsilon], slopes
