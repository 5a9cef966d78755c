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

# By dimension, the sites at which the two take the same time for one output of a thin plate.
_EVEN = {1: 1300, 2: 1500, 3: 2000}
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
    smoothing: float | None  # the least at any site; None if it is to be chosen

    @property
    def can_iterate(self) -> bool:
        """Whether the iterative solver takes this job."""
        return (
            self.rank <= MAX_RANK
            and not isinstance(self.kernel, KernelSum)
            and self.kernel.kind == RADIAL
            and self.kernel.min_degree <= self.degree <= _MOST_DEGREE
            and (self.smoothing or 0) >= 0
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
        may_iterate = solver == "auto" and self.n_sites > _EVEN[1] and self.can_iterate
        if may_iterate and (self._advantage > 1 or not has_matrix_memory(self.n_sites)):
            return True
        require_matrix_memory(self.n_sites)
        return False

    @property
    def _advantage(self) -> float:
        """The direct solver's time over iteration's. It is cubic, but the outputs share it."""
        assert not isinstance(self.kernel, KernelSum)
        even = float(_EVEN[self.rank])
        if self.smoothing is None:
            even *= 1 + (self.rank - 1) / 4
        if self.kernel.is_analytic and not self.smoothing:  # worth a try only if that is cheap
            even *= 3
        elif self.kernel.has_width or self.kernel.order > 1:  # more steps, the smoother it is
            even *= 1.3
        elif self.rank == 3:
            even *= 1 + (self.kernel.power - 2) / 7
        return (self.n_sites / even) ** 2 / (1 + (self.n_outputs - 1) / 2)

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
