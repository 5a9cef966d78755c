import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array

def bspline_weights(degree: int, fractions: Array, step: float = 0) -> Array: ...
def banded_product(starts: NDArray[np.int64], weights: Array, c: Array) -> Array: ...
