from collections.abc import Sequence

from cgrn._native.types import Array

class LayerSums:
    n_parameters: int
    n_sums: int
    def __init__(self, widths: Sequence[int], is_multiquadric: bool) -> None: ...
    def values(self, parameters: Array, x: Array) -> Array: ...
    def gradient(
        self, parameters: Array, base: Array | None, x: Array, y: Array, weights: Array
    ) -> tuple[float, Array]: ...
    def gram(
        self, parameters: Array, x: Array, weights: Array, is_single: bool, out: Array
    ) -> None: ...
