"""Groups of sites so close, for their smoothing, that only their mean tells of the function."""

import numpy as np

from cgrn._native.matrices import kernel_values
from cgrn._native.types import Array, Indices
from cgrn.model.kernels import Kernel
from cgrn.summation.tree import DEEPEST, Cloud

# The variance of the function's bend across a bin, at most, in that of the bin's mean noise.
_BEND = 6.0


def find_bins(kernel: Kernel, points: Array, smoothing: Array) -> Indices:
    """Return the number of each site's bin. The smoothing is positive, at each site."""
    corner = points.min(axis=0)
    cloud = Cloud(points, corner, float((points - corner).max()))
    weights = 1 / smoothing
    is_start = np.zeros(len(points), np.intp)
    for _ in range(DEEPEST):
        boxes = cloud.levels[-1]
        is_start[boxes.ranges[:, 0]] = 1
        steps = boxes.width * np.arange(3.0)[:, None]
        bend = abs(kernel_values(kernel, steps[:1], steps)[0] @ [6, -8, 2])
        totals = np.add.reduceat(np.append(weights[cloud.order], 0), boxes.ranges.ravel())[::2]
        coarse = np.flatnonzero((totals * bend > _BEND) & (boxes.counts[:-1] > 1))
        if not len(coarse):
            break
        cloud.split(coarse)
    bins = np.empty_like(is_start)
    bins[cloud.order] = is_start.cumsum() - 1
    return bins
