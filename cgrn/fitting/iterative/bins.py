"""Groups of sites so close, for their smoothing, that only their mean tells of the function."""

import numpy as np

from cgrn._native.matrices import kernel_values
from cgrn._native.types import Array, Indices
from cgrn.model.kernels import Kernel
from cgrn.summation.tree import DEEPEST, Cloud

# The variance of the function's bend across a bin, at most, in that of the bin's mean noise.
_BEND = 6.0
_FEW_BINS = 0.9  # of the sites; more are not worth the work of binning


def find_bins(kernel: Kernel, points: Array, smoothing: Array) -> Indices | None:
    """Return the number of each site's bin, or None if few share one. The smoothing is positive."""
    corner = points.min(axis=0)
    cloud = Cloud(points, corner, float((points - corner).max()))
    weights, n_bins = 1 / smoothing, 0
    is_start = np.zeros(len(points), np.intp)
    for _ in range(DEEPEST):
        boxes = cloud.levels[-1]
        is_start[boxes.ranges[:, 0]] = 1
        counts = boxes.counts[:-1]
        totals = np.add.reduceat(np.append(weights[cloud.order], 0), boxes.ranges.ravel())[::2]
        is_coarse = (totals * _bend(kernel, boxes.width) > _BEND) & (counts > 1)
        n_bins += int(np.count_nonzero(~is_coarse))
        # A few sites, that would stay apart even in a far smaller box, will not share a bin.
        is_sparse = (counts <= 64) & (totals / counts * _bend(kernel, boxes.width / 64) > _BEND)
        if n_bins + counts.sum(where=is_coarse & is_sparse) >= _FEW_BINS * len(points):
            return None
        if not is_coarse.any():
            break
        cloud.split(np.flatnonzero(is_coarse))
    bins = np.empty_like(is_start)
    bins[cloud.order] = is_start.cumsum() - 1
    return bins


def _bend(kernel: Kernel, width: float) -> float:
    """Return the variance of the function's second difference at this step."""
    steps = width * np.arange(3.0)[:, None]
    return float(abs(kernel_values(kernel, steps[:1], steps)[0] @ [6, -8, 2]))
