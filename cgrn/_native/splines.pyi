import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array

def add_spline_sums(
    columns: NDArray[np.uintp],
    knots: Array,
    scales: Array,
    powers: Array,
    x: Array,
    roots: Array,
    y: Array,
    sums: Array,
) -> None: ...
