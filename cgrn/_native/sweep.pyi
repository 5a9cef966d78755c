from cgrn._native.matrices import _Kernel
from cgrn._native.types import Array

METRICS: dict[str, int]

def sweep(
    kernel: _Kernel,
    u: Array,
    y: Array,
    weights: Array | None,
    centers: Array,
    coefficients: Array,
    move_centers: bool,
    metric: str,
    n_steps: int,
    seed: int,
) -> tuple[Array, float]: ...
