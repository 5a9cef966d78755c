"""Which solver a fit with a centre at every site takes."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from cgrn.fitting.exact.system import has_matrix_memory, require_matrix_memory
from cgrn.fitting.expansion import AnyKernel, KernelSum
from cgrn.fitting.outcome import IllConditioned, NotConverged
from cgrn.model.kernels import RADIAL
from cgrn.summation.sums import MAX_RANK

Result = TypeVar("Result")

SOLVERS = ("auto", "direct", "iterative")

# By dimension, the number of sites at which the two take the same time for one output.
_EVEN = {1: 1000, 2: 1700, 3: 5000}
_LEAST_SITES = 200  # fewer are one small fit, which is a direct solve
_MOST_DEGREE = 4
# The most sites on which a direct solve is worth waiting for, if iteration fails.
_MOST_AFTER_FAILURE = 40_000


class Job(NamedTuple):
    """What the choice rests on."""

    kernel: AnyKernel
    degree: int
    n_sites: int
    rank: int
    n_outputs: int
    is_definite: bool = True  # no smoothing is negative

    @property
    def can_iterate(self) -> bool:
        """Whether the iterative solver takes this job."""
        return (
            self.rank <= MAX_RANK
            and not isinstance(self.kernel, KernelSum)
            and self.kernel.kind == RADIAL
            and self.kernel.min_degree <= self.degree <= _MOST_DEGREE
            and self.is_definite
        )

    def iterates(self, solver: str) -> bool:
        """Whether this solver begins by iterating. Raises if it cannot take the job at all."""
        if solver == "iterative":
            if not self.can_iterate:
                raise ValueError(
                    f'`solver="iterative"` needs one radial kernel, at most {MAX_RANK} dimensions, '
                    f"a `degree` from the kernel's least to {_MOST_DEGREE}, and no negative "
                    "`smoothing`."
                )
            return self.n_sites >= _LEAST_SITES
        if solver == "auto" and self.n_sites > _EVEN[1] and self.can_iterate:
            # A direct solve takes cubic time, but its outputs share it.
            even = _EVEN[self.rank] * (4 if self.kernel.has_width else 1)
            is_faster = self.n_sites**2 > even**2 * (1 + (self.n_outputs - 1) / 2)
            if is_faster or not has_matrix_memory(self.n_sites):
                return True
        require_matrix_memory(self.n_sites)
        return False

    def solve(self, solver: str, attempt: Callable[[bool], Result]) -> Result:
        """Return ``attempt(iterates)``. If iteration was a guess and fails, solve directly."""
        if self.iterates(solver):
            try:
                return attempt(True)
            except (IllConditioned, NotConverged):
                is_feasible = self.n_sites <= _MOST_AFTER_FAILURE and has_matrix_memory(self.n_sites)
                if solver != "auto" or not is_feasible:
                    raise
        return attempt(False)
