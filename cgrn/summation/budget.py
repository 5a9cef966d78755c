"""How much error a batch may have, judged on some of its queries that were summed exactly."""

import numpy as np

from cgrn._native.matrices import kernel_values
from cgrn._native.types import Array
from cgrn.model.kernels import Kernel
from cgrn.model.parts import Term
from cgrn.summation.sums import rounding_of_sums

_EPSILON, _TINY = np.finfo(float).eps, np.finfo(float).tiny
_WEIGHED = 4  # queries at which rounding is worked out
_ROUNDINGS = 64  # that two float64 sums of the same terms may differ by, at most
_FINEST = 1e-20  # of the largest term; no series can do better


class Budget:
    """For `exact` values (queries, outputs) at z and, if they follow, their Jacobians.

    `tolerances` are those to ask of a `Summation`.
    """

    def __init__(
        self, kernel: Kernel, term: Term, z: Array, exact: list[Array], tol: float
    ) -> None:
        centers, extent = term.centers, float(np.ptp(term.centers, axis=0).max()) or 1.0
        units = np.maximum(abs(term.coefficients).max(axis=0), _TINY)
        ends = np.array([[0], [extent / 2], [extent]])
        size = abs(kernel_values(kernel, ends[:1], ends)).max() or 1.0
        kernels = kernel_values(kernel, z[:_WEIGHED], centers)
        kernels /= size
        typical = np.sqrt(np.einsum("ij,ij->j", kernels, kernels) / _WEIGHED)[:, None]
        rounding = units * rounding_of_sums(typical * (term.coefficients / units), size)
        rounding += _EPSILON * abs(exact[0]).max(axis=0)
        finest = _FINEST * size * units + _TINY

        self._exact, wanted = exact, tol * np.ptp(exact[0], axis=0) / 2
        self._limits = [wanted + _ROUNDINGS * rounding]
        self.tolerances = [np.fmax(wanted, rounding + finest)]
        if len(exact) > 1:
            stretch = abs(np.atleast_2d(term.W)).sum(axis=0).max()
            wanted = tol * abs(exact[1]).max(axis=(0, 2))
            rounding = rounding * stretch * len(centers) ** 0.5 / extent
            self._limits.append(wanted + _ROUNDINGS * rounding)
            self.tolerances.append(np.fmax(wanted, rounding) / stretch + finest / extent)

    def allows(self, results: list[Array]) -> bool:
        """Whether these results for the same queries are close enough."""
        return all(
            (abs(result - truth).swapaxes(1, -1) <= limit).all()
            for result, truth, limit in zip(results, self._exact, self._limits, strict=True)
        )
