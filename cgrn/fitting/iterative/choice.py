"""Which solver a fit with a centre at every site takes."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from cgrn._native.types import Array
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.exact.system import System, has_matrix_memory, require_matrix_memory
from cgrn.fitting.expansion import AnyKernel, KernelSum
from cgrn.fitting.iterative.system import IterativeSystem
from cgrn.fitting.outcome import IllConditioned, NotConverged
from cgrn.model.kernels import RADIAL
from cgrn.summation.sums import MAX_RANK

Result = TypeVar("Result")
SystemKind = Callable[[AnyKernel, Array, Array, NullSpace], System]

SOLVERS = ("auto", "direct", "iterative")

# By dimension, the number of sites at which the two take the same time for one output.
_EVEN = {1: 1000, 2: 1700, 3: 5000}
_FAILS_OFTEN = 9  # the advantage at which iteration is worth trying on a kernel with a width
_LEAST_SITES = 200  # fewer are one small fit, which is a direct solve
_MOST_DEGREE = 4
# The most sites on which a direct solve is worth waiting for, if iteration fails.
_MOST_RETRIED = 40_000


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
            even = _FAILS_OFTEN if self.kernel.has_width else 1
            if self._advantage > even or not has_matrix_memory(self.n_sites):
                return True
        require_matrix_memory(self.n_sites)
        return False

    @property
    def _advantage(self) -> float:
        """The direct solver's time over iteration's. It is cubic, but the outputs share it."""
        return (self.n_sites / _EVEN[self.rank]) ** 2 / (1 + (self.n_outputs - 1) / 2)

    def solve(self, solver: str, attempt: Callable[[SystemKind], Result]) -> Result:
        """Return the attempt with the right kind of system; or, if a guess fails, with `System`."""
        if not self.iterates(solver):
            return attempt(System)
        if solver != "auto" or self.n_sites > _MOST_RETRIED or not has_matrix_memory(self.n_sites):
            return attempt(IterativeSystem)
        with suppress(IllConditioned, NotConverged):
            # About a quarter of the direct solver's time, and enough for any spline.
            return attempt(partial(IterativeSystem, budget=max(int(4 * self._advantage), 60)))
        return attempt(System)
