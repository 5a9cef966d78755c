"""The seams of periodic axes, which are closed after refinement."""

from collections.abc import Collection

import numpy as np

from cgrn._native.types import Array
from cgrn.bases.cells import Hierarchy
from cgrn.bases.cells_joining import close_seam

_MOST_HALVINGS = 24  # of a strip, which then rounds a kink over about 1e-8 of the period
_BLAME = 2  # closing is to blame for a miss if it raised the error by this factor


class Seams:
    """Closes a spline. Where the function has a kink at a seam, that takes a narrow strip."""

    def __init__(self, axes: Collection[int]) -> None:
        self.axes = list(axes)
        self._halvings = dict.fromkeys(axes, 0)

    def close(self, spline: Hierarchy) -> Hierarchy:
        """Return the spline, closed along each axis."""
        for axis, halvings in self._halvings.items():
            spline = close_seam(spline, axis, halvings)
        return spline

    def narrow(self, misses: Array, before: Array, after: Array) -> bool:
        """Narrow the strips that caused misses, and return whether any did.

        The misses are points of the cube, with their errors in tolerances before and after closing.
        """
        nearest = np.minimum(misses, 1 - misses)[:, self.axes].argmin(axis=1)
        is_caused, earlier = after > np.maximum(_BLAME * before, 1), dict(self._halvings)
        for i in np.unique(nearest[is_caused]):
            # The error falls as the width does, and is wanted under a quarter of the tolerance.
            more = int(np.ceil(np.log2(4 * after[is_caused & (nearest == i)].max())))
            self._halvings[self.axes[i]] = min(earlier[self.axes[i]] + more, _MOST_HALVINGS)
        return self._halvings != earlier
