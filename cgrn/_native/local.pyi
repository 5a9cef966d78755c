from cgrn._native.matrices import _Kernel
from cgrn._native.types import Array, Table

class LocalFits:
    def __init__(
        self, kernel: _Kernel, points: Array, smoothing: Array, features: Array, degree: int
    ) -> None: ...
    def weights(self, points: Array, features: Array, neighbors: Table) -> tuple[Array, Array]: ...

def whiten_twice(
    weights: Array, neighbors: Table, precisions: Array, means: Array, values: Array, loads: Array
) -> None: ...
