"""What a ridge may do along its direction, while directions are being sought.

A ridge is a row (w, t), and its profile a combination of some functions of s = w . x - t.
"""

from typing import Protocol

import numpy as np

from cgrn._native.matrices import kernel_values
from cgrn._native.perceptron import unit_responses
from cgrn._native.types import Array
from cgrn.model.kernels import Kernel, get_kernel


class Responses(Protocol):
    """Some ridges at some rows."""

    blocks: list[Array]  # side by side they are (rows, ridges x functions)

    def slopes(self, coefficients: Array) -> Array:
        """Return each profile's derivative by s, (rows, ridges), for one output's coefficients."""


class UnitResponses:
    """One function for each ridge: a perceptron's units."""

    def __init__(self, kernel: Kernel, x: Array, ridges: Array) -> None:
        *self.blocks, self._slopes = unit_responses(kernel, x, ridges)

    def slopes(self, coefficients: Array) -> Array:
        """Return each profile's derivative."""
        return self._slopes * coefficients


class FreeResponses:
    """A line and evenly spaced Gaussians for each ridge, which cover an s of spread 1."""

    def __init__(self, count: int, x: Array, ridges: Array) -> None:
        self._epsilon = 0.15 * count
        self._centers = self._epsilon * np.linspace(-2.5, 2.5, count + 1)
        self._z = self._epsilon * (x @ ridges[:, :-1].T - ridges[:, -1])
        values = kernel_values(
            get_kernel("gaussian"), self._z.reshape(-1, 1), self._centers[:, None]
        )
        self._values = values.reshape(*self._z.shape, count + 1)
        self.blocks = [values.reshape(len(x), -1), self._z / self._epsilon]

    def slopes(self, coefficients: Array) -> Array:
        """Return each profile's derivative."""
        n_ridges = self._z.shape[1]
        c = coefficients[:-n_ridges].reshape(n_ridges, -1, 1)
        sums = self._values.transpose(1, 0, 2) @ np.concatenate(
            [c, c * self._centers[:, None]], axis=2
        )
        return np.asarray(
            2 * self._epsilon * (sums[..., 1].T - self._z * sums[..., 0].T)
            + coefficients[-n_ridges:]
        )
