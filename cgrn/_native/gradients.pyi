from cgrn._native.matrices import _Kernel
from cgrn._native.types import Array

def kernel_gradients(
    kernel: _Kernel, z: Array, t: Array, left: Array, right: Array | None = None
) -> tuple[Array, Array]: ...
