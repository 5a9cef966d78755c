from cgrn._native.matrices import _Kernel
from cgrn._native.types import Array, Table

def add_near(
    kernel: _Kernel,
    table: Table,
    cost: int,
    centers: Array,
    coefficients: Array,
    center_ranges: Table,
    points: Array,
    point_ranges: Table,
    out: Array,
) -> None: ...
def add_mutual(
    kernel: _Kernel,
    table: Table,
    cost: int,
    centers: Array,
    coefficients: Array,
    ranges: Table,
    out: Array,
) -> None: ...
