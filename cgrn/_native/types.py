"""Names for the arrays that every layer passes around."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Table = NDArray[np.int32]  # of indices, as C takes them
