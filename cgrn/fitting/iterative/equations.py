"""The equations at one smoothing, and conjugate gradients on them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cgrn._native.matrices import kernel_values
from cgrn._native.types import Array
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.exact.system import balance
from cgrn.fitting.iterative.preconditioner import Preconditioners
from cgrn.model.kernels import Kernel
from cgrn.summation.sums import Summation, rounding_of_sums
from cgrn.summation.translations import Translations

_PATIENCE = 25  # steps, without halving the residual


def rms(columns: Array) -> Array:
    """Return the root mean square of each column."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(columns)))


def _quotients(a: Array, b: Array, divisors: Array) -> Array:
    """Return each column's a'b over its divisor; 0 for a column that has nothing left to solve."""
    return np.asarray(np.einsum("ij,ij->j", a, b) / np.where(divisors > 0, divisors, np.inf))


class Step(NamedTuple):
    """Coefficients, their residuals, and the preconditioner's guess at what they still lack."""

    c: Array
    residuals: Array
    lacking: Array


def least_residuals(steps: Iterator[Step]) -> Iterator[tuple[Array, Array]]:
    """Yield the best blend of each step with those before: c, and the size of its residuals.

    Conjugate gradients shrink the error's energy, while its residuals may rise (Zhou and Walker,
    1994).
    """
    c, residuals, _ = next(steps)
    yield c, rms(residuals)
    for step in steps:
        gain = residuals - step.residuals
        share = _quotients(residuals, gain, np.einsum("ij,ij->j", gain, gain))
        c, residuals = c + share * (step.c - c), residuals - share * gain
        yield c, rms(residuals)


class Matrix:
    """What the equations share at every smoothing: the sums of the kernel, and the polynomials."""

    def __init__(
        self, kernel: Kernel, points: Array, null_space: NullSpace, tol: float, most_steps: int
    ) -> None:
        self.most_steps = most_steps
        self.kernel, self.points, self.P = kernel, points, null_space.values
        self.preconditioner = Preconditioners(kernel, points, null_space)
        self.typical = float(abs(kernel_values(kernel, points[:1], points)).max()) or 1.0
        # The preconditioner turns rough errors in a residual into far larger smooth ones, the more
        # so for a smoother kernel. So sums are this much finer than the residual that is wanted.
        self.finer = 256 if kernel.has_width else min(4 ** (kernel.power + 1), 256)
        self._sums = Summation(Translations(kernel), points, None, tol)

    def rounding(self, c: Array) -> Array:
        """Return about the least residual that float64 can show for these coefficients."""
        return rounding_of_sums(c, self.typical)

    def times(self, c: Array, tolerance: Array) -> Array:
        """Return K c, with errors of about the tolerance in each column, or of rounding."""
        return self._sums(c, np.maximum(tolerance, self.rounding(c) / 8 + 1e-100))[:, :, 0]


class Equations:
    """(K + diag(smoothing)) c + P d = y and P'c = 0, for values as (sites, outputs)."""

    def __init__(self, matrix: Matrix, smoothing: float | Array) -> None:
        self.matrix, n = matrix, len(matrix.points)
        # A smoothing this small leaves residuals below rounding, and keeps the small fits definite.
        least = matrix.rounding(np.ones((n, 1)))[0] / 4
        self.smoothing = np.maximum(smoothing, np.full(n, least))[:, None]
        self.scale = balance(matrix.typical, self.smoothing)
        self._basis, self._triangle = linalg.qr(self.scale * matrix.P, mode="economic")
        self.preconditioner = matrix.preconditioner(self.smoothing[:, 0])

    def _off_polynomials(self, scaled: Array) -> Array:
        return np.asarray(scaled - self._basis @ (self._basis.T @ scaled))

    def residuals(self, values: Array, c: Array, tolerance: Array) -> Array:
        """Return what the kernels and the smoothing leave of the values."""
        return np.asarray(values - self.matrix.times(c, tolerance) - self.smoothing * c)

    def polynomial(self, residuals: Array) -> tuple[Array, Array]:
        """Return the d that best fits the residuals, and what it leaves of them."""
        d = np.linalg.solve(self._triangle, self._basis.T @ (self.scale * residuals)).astype(float)
        return d, residuals - self.matrix.P @ d

    def steps(self, values: Array, tolerance: Array) -> Iterator[Step]:
        """Yield ever better solutions, until they stall. The residuals are scaled by `scale`.

        Sums serve for residuals down to `tolerance`. As they are inexact, each direction is made
        conjugate to the last explicitly (Notay, 2000).
        """
        scale, r = self.scale, self._off_polynomials(self.scale * values)
        c, direction, image = np.zeros((3, *values.shape))
        energy, best, last_gain = np.zeros(values.shape[1]), np.inf, 0
        for count in range(self.matrix.most_steps):
            z = self._off_polynomials(self.preconditioner(r / scale) / scale)
            yield Step(c, r, scale * z)
            if (size := (rms(r) / tolerance).max()) < best / 2 or count < 3:
                best, last_gain = size, count
            if count - last_gain > _PATIENCE or not np.isfinite(size):
                return
            direction = z - _quotients(z, image, energy) * direction
            change = scale * direction
            # Steps have a length near 1, so the error of each sum goes into the residual as it is.
            # Near the end, and when progress slows, sums are cheap and those errors matter most.
            wanted = np.minimum(np.maximum(tolerance, self.matrix.rounding(c)), rms(r) / 32)
            wanted /= self.matrix.finer * 2 ** min(count - last_gain, 8)
            image = scale * (self.matrix.times(change, wanted) + self.smoothing * change)
            image = self._off_polynomials(image)
            energy = np.einsum("ij,ij->j", direction, image)
            length = _quotients(direction, r, energy)
            c, r = c + length * change, r - length * image
