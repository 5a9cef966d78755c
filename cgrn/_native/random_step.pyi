from collections.abc import Callable
from typing import Any

from cgrn._native.types import Array

class Objective:
    @staticmethod
    def from_python(function: Callable[[Array], float]) -> Objective: ...
    @staticmethod
    def from_c(low_level: Any) -> Objective: ...
    def at(self, points: Array) -> Array: ...

class Search:
    def __init__(
        self,
        objective: Objective,
        x: Array,
        lower: Array,
        upper: Array,
        steps: Array,
        min_step: float,
        seed: int,
        tol: float,
        patience: int,
    ) -> None: ...
    @property
    def value(self) -> float: ...
    @property
    def n_steps(self) -> int: ...
    @property
    def stalled(self) -> bool: ...
    def run_to(self, n_steps: int) -> None: ...
