"""How much error a batch may have, judged on some of its queries that were summed exactly."""

import numpy as np

from cgrn._native.matrices import kernel_values
from cgrn._native.scans import bounding_box
from cgrn._native.types import Array
from cgrn.model.kernels import Kernel
from cgrn.model.parts import Term
from cgrn.multipole.sums import rounding_of_sums

_EPSILON, _TINY = np.finfo(float).eps, np.finfo(float).tiny
_WEIGHED = 4  # queries at which rounding is worked out
_ROUNDINGS = 64  # that two float64 sums of the same terms may differ by, at most
_FINEST = 1e-19  # of the largest term; no series can do better


def scales_of(exact: list[Array]) -> list[Array]:
    """Return for each output half the range of its values, and then its largest slope."""
    return [np.ptp(exact[0], axis=0) / 2, *(abs(slopes).max(axis=(0, 2)) for slopes in exact[1:])]


class Budget:
    """For `exact` values (queries, outputs) at z and, if they follow, their Jacobians.

    `wanted` has the errors to allow in each, and `tolerances` are those to ask of a `Summation`.
    """

    def __init__(
        self, kernel: Kernel, term: Term, z: Array, exact: list[Array], wanted: list[Array]
    ) -> None:
        lower, upper, _, _ = bounding_box(centers := term.centers, False)
        extent = float((upper - lower).max()) or 1.0
        units = np.maximum(abs(term.coefficients).max(axis=0), _TINY)
        ends = np.array([[0], [extent / 2], [extent]])
        size = abs(kernel_values(kernel, ends[:1], ends)).max() or 1.0
        kernels = kernel_values(kernel, z[:_WEIGHED], centers)
        kernels /= size
        typical = np.sqrt(np.einsum("ij,ij->j", kernels, kernels) / _WEIGHED)[:, None]
        rounding = units * rounding_of_sums(typical * (term.coefficients / units), size)
        rounding += _EPSILON * abs(exact[0]).max(axis=0) + _TINY

        self._exact, self._limits = exact, [wanted[0] + _ROUNDINGS * rounding]
        self.tolerances = [np.fmax(wanted[0], rounding)]
        # As in the tail of a narrow kernel, whose exact sums are tiny and still accurate.
        self.is_beyond_series = bool((self.tolerances[0] < _FINEST * size * units).any())
        if len(exact) > 1:
            stretch = abs(np.atleast_2d(term.W)).sum(axis=0).max()
            rounding = rounding * stretch * len(centers) ** 0.5 / extent
            self._limits.append(wanted[1] + _ROUNDINGS * rounding)
            self.tolerances.append(np.fmax(wanted[1], rounding) / stretch)

    def allows(self, results: list[Array]) -> bool:
        """Whether these results for the same queries are close enough."""
        return all(
            (abs(result - truth).swapaxes(1, -1) <= limit).all()
            for result, truth, limit in zip(results, self._exact, self._limits, strict=True)
        )
