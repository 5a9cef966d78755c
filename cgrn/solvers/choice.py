"""Which solvers a fit takes, in the order in which they are to be tried."""

from typing import Any, NamedTuple

import numpy as np

from cgrn import tuned
from cgrn.bases.kernels import AnyKernel, KernelBasis
from cgrn.errors import InputError
from cgrn.model.kernels import RADIAL, Kernel
from cgrn.multipole.sums import MAX_RANK
from cgrn.solvers.dense import DenseSolver, has_matrix_memory, require_matrix_memory
from cgrn.solvers.interface import Solver
from cgrn.solvers.iterative.solver import IterativeSolver
from cgrn.solvers.least_squares import LeastSquaresSolver
from cgrn.solvers.sampled import SampledSolver
from cgrn.solvers.svd import PseudoInverseSolver

METHODS = ("auto", "direct", "iterative")
_KINDS = DenseSolver, IterativeSolver, LeastSquaresSolver, PseudoInverseSolver
SOLVERS = {kind.name: kind for kind in _KINDS}


class ProblemSize(NamedTuple):
    """What the choice between the dense and the iterative solver rests on."""

    kernel: AnyKernel
    degree: int
    n_sites: int
    rank: int
    n_outputs: int
    smoothing: float | None  # the least at any site; None if it is to be chosen

    def iterates(self, method: str) -> bool:
        """Whether this method begins by iterating. Raises if it cannot take the problem at all."""
        kernel, n, most = self.kernel, self.n_sites, tuned.MOST_ITERATED_DEGREE
        can = kernel.kind == RADIAL and self.rank <= MAX_RANK and (self.smoothing or 0) >= 0
        can = can and kernel.min_degree <= self.degree <= most
        if method == "iterative" and not can:
            raise InputError(
                f"{{solver:iterative}} needs one radial kernel, at most {MAX_RANK} dimensions, a "
                f"{{degree}} from the kernel's least to {most}, and no negative {{smoothing}}."
            )
        if method == "iterative":
            return n >= tuned.LEAST_ITERATED_SITES
        may = method == "auto" and can and n > tuned.BREAK_EVEN_SITES[1]
        if may and (self.advantage > 1 or not has_matrix_memory(n)):
            return True
        require_matrix_memory(n)
        return False

    @property
    def advantage(self) -> float:
        """Dense time over iterative time: n^3 against n; only iteration pays for each output."""
        kernel, even = self.kernel, float(tuned.BREAK_EVEN_SITES[self.rank])
        assert isinstance(kernel, Kernel)
        if self.smoothing is None:
            even *= 1 + (self.rank - 1) * tuned.BREAK_EVEN_IF_CHOSEN
        if kernel.is_analytic and not self.smoothing:
            even *= tuned.BREAK_EVEN_IF_ANALYTIC
        elif kernel.has_width or kernel.order > 1:
            even *= tuned.BREAK_EVEN_IF_SMOOTH
        elif self.rank == 3:
            even *= 1 + (kernel.power - 2) * tuned.BREAK_EVEN_BY_POWER
        return (self.n_sites / even) ** 2 / (1 + (self.n_outputs - 1) * tuned.COST_OF_AN_OUTPUT)


def choose_solvers(basis: KernelBasis, sites: Any, smoothing: Any, method: str) -> list[Solver]:
    """Return the fastest solver for one of the `METHODS`, or "pinv", and then its fallback.

    The smoothing is numbers, or the name of a criterion.
    """
    least: Any = None if isinstance(smoothing, str) else smoothing
    least = least.min() if isinstance(least, np.ndarray) else least
    if least and sites.weights is not None and sites.weights.min() < 0:  # as SciPy's class allows
        least = -1
    if method == "pinv":
        return [PseudoInverseSolver(basis, sites)]
    # Identity, not equality: a basis with a centre at every site holds the sites' own array.
    if basis.points is not sites.points or sites.source:
        solvers = LeastSquaresSolver(basis, sites).attempts(least or 0)
        return [*SampledSolver.before(solvers[0], least), *solvers]
    n, degree = len(sites), basis.polynomials.degree
    size = ProblemSize(basis.kernel, degree, n, len(basis.W), sites.values.shape[1], least)
    if not size.iterates(method):
        return [DenseSolver(basis, sites)]
    iterative = IterativeSolver(basis, sites)
    if method != "auto" or n > tuned.MOST_SITES_RETRIED or not has_matrix_memory(n):
        return [iterative]
    iterative.budget = max(int(tuned.STEPS_BY_ADVANTAGE * size.advantage), tuned.LEAST_BUDGET)
    return [iterative, DenseSolver(basis, sites)]
