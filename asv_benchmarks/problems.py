"""The synthetic problems of every suite, both here and in `benchmarks`.

They are here because asv can import no other folder.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_N_TESTED = 2000


class Problem(NamedTuple):
    """A function on the unit cube, which takes one array for each input."""

    function: Callable
    n_inputs: int
    noise: float = 0  # as a share of the function's standard deviation

    def noisy(self, noise):
        """Return the same problem with this much noise."""
        return self._replace(noise=noise)

    def truth(self, X):
        """Return the exact values, (rows,) or (rows, outputs)."""
        return self.function(*X.T)

    def observe(self, X, rng):
        """Return the values with their noise."""
        y = self.truth(X)
        return y + self.noise * y.std(axis=0) * rng.normal(size=y.shape)

    def samples(self, n, seed=0):
        """Return random points and their noisy values."""
        rng = np.random.default_rng(seed)
        X = rng.random((n, self.n_inputs))
        return X, self.observe(X, rng)

    def queries(self, n=_N_TESTED):
        """Return other points."""
        return np.random.default_rng(1).random((n, self.n_inputs))

    def error(self, predict, X=None):
        """Return the RMS error at X, or at new points, in percent of the standard deviation."""
        X = self.queries() if X is None else X
        y = self.truth(X)
        return float(100 * np.sqrt(np.mean(((predict(X) - y) / y.std(axis=0)) ** 2)))


def _terrain(u, v):
    return np.cos(9 * u * v) / (1 + 6 * (u - 0.3) ** 2) + np.exp(-30 * (v - u**2 - 0.2) ** 2)


def _plume(x, y, z):
    width = 0.04 + 0.15 * x
    return np.exp(-((y - 0.5 - 0.2 * np.sin(5 * x)) ** 2 + (z - 0.4) ** 2) / width) / width**0.5


def _oscillator(mass, spring, damper, frequency, force, _unused):
    omega = 0.5 + frequency
    return (1 + force) / np.hypot(1 + spring - (0.8 + mass) * omega**2, (0.5 + damper) * omega)


def _effects(a, b, c, d, e, _unused):
    return np.sin(9 * a**2) + np.log(0.1 + b) + 2 * abs(c - 0.6) + np.tanh(12 * d - 4) - e


def _directions(a, b, c, d, e, f):
    return np.sin(3 * a - 2 * b + 2 * e) + 1 / (1 + 4 * (b + c - d - 0.5 * f) ** 2)


TERRAIN = Problem(_terrain, 2)
PLUME = Problem(_plume, 3, 0.1)
OSCILLATOR = Problem(_oscillator, 6, 0.02)
EFFECTS = Problem(_effects, 6, 0.2)
DIRECTIONS = Problem(_directions, 6, 0.1)


def waves(d):
    """Return a smooth function, in which the first input interacts with every other."""
    return Problem(lambda *x: sum(np.sin(3 * axis) for axis in x) * np.cos(2 * x[0]), d)


def peak(d):
    """Return a broad wave with a narrow peak."""

    def function(*x):
        square = sum((axis - 0.6) ** 2 for axis in x)
        return np.cos(7 * x[0] - 3 * x[-1] ** 2) + 1 / (1 + 80 * square)

    return Problem(function, d)


def harmonics(d):
    """Return an additive function of the first seven inputs, each quicker than the last."""
    return Problem(lambda *x: sum(np.sin(1.5 * k * axis) for k, axis in enumerate(x[:7], 1)), d)


def field(d, n_outputs):
    """Return plane waves, with another direction for each output."""
    directions = 2 * np.random.default_rng(2).normal(size=(d, n_outputs))
    return Problem(lambda *x: np.sin(np.column_stack(x) @ directions), d)
