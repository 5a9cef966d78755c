from cgrn._native.matrices import _Kernel
from cgrn._native.types import Array

def unit_responses(kernel: _Kernel, x: Array, units: Array) -> tuple[Array, Array]: ...
def add_and_backfit(
    kernel: _Kernel,
    x: Array,
    roots: Array,
    residuals: Array,
    units: Array,
    coefficients: Array,
    has_constant: bool,
    seed: int,
) -> None: ...
