"""The equations at one smoothing, and preconditioned conjugate gradients on them.

References
----------
.. [1] Y. Notay, "Flexible conjugate gradients", SIAM J. Scientific Computing 22(4), 1444-1460,
   2000.
.. [2] L. Zhou and H. F. Walker, "Residual smoothing techniques for iterative methods", SIAM J.
   Scientific Computing 15(2), 297-312, 1994.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cgrn import tuned
from cgrn._native.progress import progress
from cgrn._native.types import Array
from cgrn.algebra.arrays import column_dots
from cgrn.bases.kernels import kernel_size
from cgrn.model.kernels import Kernel
from cgrn.multipole.sums import Summation, rounding_of_sums
from cgrn.multipole.translations import Translations
from cgrn.solvers.dense import equilibration
from cgrn.solvers.iterative.neighborhoods import Orderings
from cgrn.solvers.iterative.preconditioner import Preconditioner


def rms(columns: Array) -> Array:
    """Return the root mean square of each column."""
    return np.asarray(np.sqrt(column_dots(columns, columns) / len(columns)))


def _quotients(a: Array, b: Array, divisors: Array) -> Array:
    """Return each column's a'b over its divisor; 0 for a column that has nothing left to solve."""
    return np.asarray(column_dots(a, b) / np.where(divisors > 0, divisors, np.inf))


class Iterate(NamedTuple):
    """Coefficients, their residuals, and the preconditioner's guess at their error."""

    c: Array
    residuals: Array
    error: Array


def least_residuals(steps: Iterator[Iterate]) -> Iterator[tuple[Array, Array]]:
    """Yield c and its RMS residuals, under minimal residual smoothing [2].

    Each is c + t (c_k - c), for the new iterate c_k and the t of least residual in each column.
    Conjugate gradients shrink the error's energy, while its residuals may rise.
    """
    c, residuals, _ = next(steps)
    yield c, rms(residuals)
    for step in steps:
        gain = residuals - step.residuals
        length = _quotients(residuals, gain, column_dots(gain, gain))
        c, residuals = c + length * (step.c - c), residuals - length * gain
        yield c, rms(residuals)


class KernelOperator:
    """What the equations share at every smoothing: products with K by fast sums, and P."""

    def __init__(self, kernel: Kernel, points: Array, P: Array, degree: int, tol: float) -> None:
        self.P, self.orderings = P, Orderings(kernel, points, P, degree)
        self.size = kernel_size(kernel, points)
        most = tuned.MOST_SUM_MARGIN
        self.margin = most if kernel.has_width else min(4 ** (kernel.power + 1), most)
        self._sums = Summation(Translations(kernel), points, None, tol)

    def rounding(self, c: Array) -> Array:
        """Return about the least residual that float64 can show for these coefficients."""
        return rounding_of_sums(c, self.size)

    def times(self, c: Array, tolerance: Array) -> Array:
        """Return K c, with errors of about the tolerance in each column, or of rounding."""
        return self._sums(c, np.maximum(tolerance, self.rounding(c) / 8 + 1e-100))[:, :, 0]


class Equations:
    """(K + diag(noise)) c + P d = y and P'c = 0, for values y as (sites, outputs)."""

    def __init__(self, K: KernelOperator, noise: float | Array, most_steps: int) -> None:
        self.K, self._most_steps, n = K, most_steps, len(K.P)
        # Noise this small leaves residuals below rounding, and keeps the small fits definite.
        self.noise = np.maximum(noise, np.full(n, K.rounding(np.ones((n, 1)))[0] / 4))[:, None]
        self.scale = equilibration(K.size, self.noise)
        self._basis, self._triangle = linalg.qr(self.scale * K.P, mode="economic")
        self.preconditioner = Preconditioner(K.orderings, self.noise[:, 0])

    def _off_polynomials(self, scaled: Array) -> Array:
        return np.asarray(scaled - self._basis @ (self._basis.T @ scaled))

    def steps(self, values: Array, tolerance: Array) -> Iterator[Iterate]:
        """Yield ever better solutions, until they stall. The residuals are scaled by `scale`.

        Sums serve for residuals down to `tolerance`. As they are inexact, each direction is made
        conjugate to the last explicitly [1].
        """
        # Flexible CG on A = D (K + diag(noise)) D, for D = diag(scale), with D P projected out. In
        # the usual letters, `direction` is p, `image` is A p, `energy` is p'Ap, `length` is alpha.
        scale, r = self.scale, self._off_polynomials(self.scale * values)
        c, direction, image = np.zeros((3, *values.shape))
        energy, best, last_gain = np.zeros(values.shape[1]), np.inf, 0
        for count in range(self._most_steps):
            z = self._off_polynomials(self.preconditioner(r / scale) / scale)
            yield Iterate(c, r, scale * z)
            if (size := (rms(r) / tolerance).max()) < best / 2 or count < 3:
                best, last_gain = size, count
            if count - last_gain > tuned.STALLED_STEPS or not np.isfinite(size):
                return
            direction = z - _quotients(z, image, energy) * direction
            change = scale * direction
            # Steps have a length near 1, so the error of each sum goes into the residual as it is.
            # Near the end, and when progress slows, sums are cheap and those errors matter most.
            wanted = np.minimum(
                np.maximum(tolerance, self.K.rounding(c)), rms(r) / tuned.SUM_OVER_STEP
            )
            wanted /= self.K.margin * 2 ** min(count - last_gain, tuned.MOST_SUM_HALVINGS)
            image = scale * (self.K.times(change, wanted) + self.noise * change)
            image = self._off_polynomials(image)
            energy = column_dots(direction, image)
            length = _quotients(direction, r, energy)
            c, r = c + length * change, r - length * image

    def solve(self, y: Array, goal: Array) -> tuple[Array, Array, Array]:
        """Return c, d and the true residuals, which meet the goal if restarts can make them."""
        c, residuals, rounding = np.zeros_like(y), y, self.K.rounding
        excess, decades = np.inf, -np.log10(min(goal.min(), 0.1))
        with progress("solving", decades, show=y.size > 50_000) as report:
            for _ in range(tuned.RESTARTS):
                steps = self.steps(residuals, np.maximum(goal, rounding(c)))
                for change, sizes in least_residuals(steps):
                    # Short of the goal, since the true residual also holds the errors of the sums.
                    aim = np.maximum(tuned.STEP_GOAL * goal, rounding(c + change) / 2)
                    if (left := (sizes / aim).max()) <= 1:
                        break
                    report(np.nan_to_num(np.clip(decades - np.log10(left), 0, decades)))
                c = c + change
                residuals = y - self.K.times(c, goal / 4) - self.noise * c
                d = np.linalg.solve(self._triangle, self._basis.T @ (self.scale * residuals))
                residuals -= self.K.P @ d
                sizes, before = rms(self.scale * residuals), excess
                excess = (sizes / np.maximum(tuned.RESTART_GOAL * goal, 2 * rounding(c))).max()
                if (
                    not 1 < excess < before / 2 or left > tuned.HOPELESS
                ):  # met, or no longer gaining
                    break
        return c, np.asarray(d, np.float64), residuals
