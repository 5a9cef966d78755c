"""Least squares by the singular value decomposition, as in the memo's experiments.

It takes any design: singular, or from a function such as the sigmoid that defines no roughness.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from cgrn._native.types import Array
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.expansion import Expansion
from cgrn.fitting.memory import require_memory
from cgrn.fitting.outcome import Builder, Factored


class PseudoSolution(NamedTuple):
    """Coefficients of the design and of the polynomials, and each row's leverage, by output."""

    c: Array
    d: Array
    leverages: Array


def require_design_memory(n_rows: int, n_columns: int) -> None:
    """Raise MemoryError if there is no room for the design and its decomposition."""
    require_memory(48 * n_rows * n_columns, "The pseudo-inverse", 'Use `solver="auto"`.')


def pseudo_solve(
    design: Array, polynomials: Array, values: Array, weights: Array | None, ridge: Array
) -> PseudoSolution:
    """Return the shortest c that minimises the weighted squares plus ridge |c|^2, by output."""
    roots = np.ones((len(design), 1)) if weights is None else np.sqrt(weights)[:, None]
    Q, triangle = np.linalg.qr(roots * polynomials)
    design, values = roots * design, roots * values
    left, strengths, right = linalg.svd(design - Q @ (Q.T @ design), full_matrices=False)
    kept = strengths > 1e-15 * np.linalg.norm(design)
    left, strengths, right = left[:, kept], strengths[kept, None], right[kept]
    gains = strengths / (strengths**2 + ridge)
    c = right.T @ (gains * (left.T @ (values - Q @ (Q.T @ values))))
    d = np.linalg.solve(triangle, Q.T @ (values - design @ c))
    return PseudoSolution(c, d, left**2 @ (gains * strengths) + np.square(Q).sum(axis=1)[:, None])


class PseudoInverseFit:
    """A fit in which the smoothing is a plain ridge."""

    def __init__(
        self,
        expansion: Expansion,
        samples: Samples,
        null_space: NullSpace,
        smoothing: Array,
        build: Builder,
    ) -> None:
        sites = samples.sites
        require_design_memory(len(sites.points), len(expansion.centers))
        design = expansion.at(sites.points)
        c, d, self._leverages = pseudo_solve(design, null_space.values, *sites[1:], smoothing)
        self.expansion, self.samples, self.null_space = expansion, samples, null_space
        self.smoothing, self.effective_dof = smoothing, self._leverages.sum(axis=0)
        self.network = build(null_space.polynomial(d), expansion.terms(c))

    def loo_residuals(self) -> Array:
        """Return each row's leave-one-out residual. The centres stay put."""
        return self.samples.loo_residuals(self.network(self.samples.sites.points), self._leverages)

    def factored(self, smoothing: float) -> Factored:
        """Refuse: there is no prior behind a pseudo-inverse."""
        raise ValueError(
            'Deviations, dual kernels and refits are not offered with `solver="pinv"`.'
        )
