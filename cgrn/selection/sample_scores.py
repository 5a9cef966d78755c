"""Scoring a metric on a subsample of the sites."""

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.algebra.arrays import EPSILON, TINY, spreads
from cgrn.bases.kernels import AnyKernel, KernelBasis, kernel_size
from cgrn.bases.polynomials import Polynomials
from cgrn.data.observations import Observations
from cgrn.data.sites import PureError, Sites
from cgrn.errors import IllConditioned
from cgrn.selection.criteria import Criteria
from cgrn.selection.leave_one_out import factor_block, full_inverse, group_residuals
from cgrn.selection.length_scales import subsample
from cgrn.solvers.dense import DenseSolver
from cgrn.tuned.choices import NOISE_HEADROOM
from cgrn.tuned.hyperbf import MOST_ROUNDING_NOISE, PEAK_OVER_TERMS
from cgrn.tuned.validation import FEW_TRACKS, ROWS_PER_GROUP


def group_squares(
    basis: KernelBasis, rows: Observations, smoothing: float, singly: bool = False
) -> Array:
    """Return the weighted sums of squared errors, (outputs,), with each group left out in turn.

    The basis has a centre at each row. The sums are infinite if float64 cannot solve it.
    With `singly`, those of leaving out each row alone are added.
    """
    P = basis.polynomials.at(rows.points)
    try:
        factors, matrix, c = factor_block(basis.kernel, basis.centers, P, rows, smoothing)
    except IllConditioned:
        return np.full(rows.values.shape[1], np.inf)
    B = full_inverse(factors, matrix)
    squares = np.square(group_residuals(B, c, np.asarray(rows.groups)))
    return np.asarray(
        (squares + np.square(c / B.diagonal()[:, None]) if singly else squares).sum(axis=0)
    )


class SampleScore:
    """The score of a fit with a centre at each of about `size` sites, as a function of W.

    It is REML, at the given smoothing or, if that is None, at its own best. Where the sites come in
    many groups, REML would reward a fit within each, so the score is then n log(squared error) with
    each group left out.

    Attributes
    ----------
    some : Observations
    n_independent : int
        The n of the score.
    """

    def __init__(
        self,
        sites: Sites,
        kernel: AnyKernel,
        polynomials: Polynomials,
        smoothing: float | None,
        size: int,
        random: np.random.RandomState,
    ) -> None:
        chosen, outputs = subsample(sites, size + polynomials.size, random)
        self.some = some = sites.grouped().take(chosen, outputs).clip_weights()
        pure = smoothing != 0 and sites.pure_error
        self._pure = PureError(*(table[chosen, outputs] for table in pure)) if pure else None
        self._kernel, self._polynomials, self._smoothing = kernel, polynomials, smoothing
        self._spreads = np.maximum(spreads(some.values), TINY)
        n_groups = 0 if some.groups is None else len(np.unique(some.groups))
        self._by_groups, self.n_independent = n_groups >= FEW_TRACKS, len(some)
        if self._by_groups:
            self.n_independent = min(len(some), ROWS_PER_GROUP * n_groups)

    def __call__(self, W: Array) -> float:
        """Return the score under W."""
        kernel, some = self._kernel, self.some
        solver = DenseSolver(KernelBasis.at_points(kernel, some.points, W, self._polynomials), some)
        criteria, is_exact = Criteria(solver, self._pure), self._smoothing == 0
        most = None
        if kernel.has_width:
            # Under a flat kernel, rounding alone smooths noise away: a fine score, no interpolant.
            outputs = np.arange(some.values.shape[1])
            terms = solver.residual_terms(criteria.floor, outputs) if is_exact else (np.zeros(1),)
            if terms is None or terms[0].max() >= tuned.INTERPOLATION_MISFIT**2:
                return np.inf
            size = kernel_size(kernel, solver.basis.centers) * some.dense_weights.mean() ** 0.5
            most = (
                NOISE_HEADROOM
                * MOST_ROUNDING_NOISE
                / (PEAK_OVER_TERMS * EPSILON * size)
                * self._spreads
            )
        score, chosen = criteria.overall("reml", self._smoothing, most)
        if not (self._by_groups and np.isfinite(score)):
            return score
        smoothing = max(float(np.median(chosen)), tuned.ROUNDING_MARGINS["width"] * criteria.floor)
        scaled = some.take(slice(None))
        scaled.values = (some.values - solver.offset(some.values)) / self._spreads
        squares = group_squares(solver.basis, scaled, smoothing) + len(some) * EPSILON
        return float(self.n_independent * np.log(squares).mean())
