"""The normal equations in their eigenvectors."""

import numpy as np
from scipy import linalg

from cgrn._native.types import Array, Indices
from cgrn.fitting.algebra import product
from cgrn.fitting.criteria import Criteria
from cgrn.fitting.data.sites import Scatter
from cgrn.fitting.reduced.basis import Basis
from cgrn.fitting.reduced.sums import Weighted, accumulate

_EPSILON = float(np.finfo(float).eps)


class Spectrum(Criteria):
    """Scores and solves any smoothing in O(centres)."""

    def __init__(
        self, basis: Basis, weighted: Weighted, scatter: Scatter | None, whiten_first: bool
    ) -> None:
        n, k = weighted.n_sites, len(weighted.triangle)
        super().__init__(1, n - k, weighted.lengths, scatter)
        sums = accumulate(basis, weighted, self.units, whiten_first)
        strengths, self.vectors = linalg.eigh(
            sums.gram, lower=False, overwrite_a=True, driver="evd"
        )
        self.floor *= max(sums.size, 1e-100)
        self.strengths, self.along = np.maximum(strengths, 0)[:, None], sums.along
        self.moments = product(self.vectors.T, sums.moments)
        self.squares, self._n_beyond = sums.squares, n - k - len(strengths)

    def gains(self, smoothing: Array) -> Array:
        """Return the inverse eigenvalues for each output, with no less smoothing than rounding."""
        return np.asarray(1 / (self.strengths + np.maximum(smoothing, self.floor)))

    def _unexplained(self, gains: Array, outputs: Indices) -> Array:
        total = self.squares[outputs]
        # The difference is only known down to the rounding of its terms.
        explained = (gains * self.moments[:, outputs] ** 2).sum(axis=0)
        return np.asarray(abs(total - explained) + 16 * _EPSILON * total)

    def log_determinant(self, smoothing: float) -> float:
        """Return that of M + smoothing I."""
        return float(np.log(self.strengths + smoothing).sum() + self._n_beyond * np.log(smoothing))

    def _likelihood_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float]:
        squares = self._unexplained(1 / (self.strengths + smoothing), outputs)
        return squares / smoothing, self.log_determinant(smoothing)

    def _residual_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float]:
        shifted = self.strengths + smoothing
        squares = self._unexplained((1 + smoothing / shifted) / shifted, outputs)
        return squares, self._n_beyond + (smoothing / shifted).sum()
