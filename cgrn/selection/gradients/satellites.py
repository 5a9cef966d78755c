"""Centres beside each site, one for each of its slopes.

The exact fit to a slope has a derivative of the kernel as its term. A site's centre and one close
beside it make that by their difference, but with huge coefficients of opposite signs. For a smooth
kernel, centres as far as a width away span nearly the same functions, with small coefficients.
"""

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.types import Array
from cgrn.algebra.arrays import product
from cgrn.data.gradients import slopes_of
from cgrn.data.observations import Observations
from cgrn.tuned import gradients as tuned


class Satellites:
    """An order of centres, of which any first few cover the sites evenly.

    Attributes
    ----------
    n_equations : int
        The first so many are each site and its satellites. Their mirror images follow.
    most : int
    """

    def __init__(self, sites: Observations, random: np.random.RandomState) -> None:
        self._sites = sites
        self._is_known = np.asarray(np.isfinite(slopes_of(sites)[0]).any(axis=1))
        is_there = np.column_stack([np.ones(len(sites), bool), self._is_known])
        site, column = np.nonzero(is_there)
        draws = np.where(is_there, random.random_sample(is_there.shape), np.inf)
        turns = draws.argsort(axis=1).argsort(axis=1) + random.random_sample((len(sites), 1))
        order = np.argsort(turns[site, column])
        signs = random.choice([-1.0, 1.0], len(order)) * (column[order] > 0)
        mirrored = np.flatnonzero(signs)
        self._signs, order = np.r_[signs, -signs[mirrored]], np.r_[order, order[mirrored]]
        self._site, self._column = site[order], column[order] - 1
        self.n_equations, self.most = len(site), len(order)

    def points(self, W: Array, reach: float, count: int) -> Array:
        """Return the first centres, (count, inputs), at this distance from their sites under W.

        The distance is at least a fraction of that to the next site.
        """
        used, site = np.unique(self._site[:count], return_inverse=True)
        x, directions = self._sites.points[used], slopes_of(self._sites)[1][used]
        z = product(x, W.T)
        gaps = np.nan_to_num(KDTree(z).query(z, [2])[0], posinf=1)
        # The nearest orthonormal frame, since W may have folded the directions close together.
        left, sizes, right = np.linalg.svd(
            directions * self._is_known[used, :, None] @ W.T, full_matrices=False
        )
        frames = left * (sizes > tuned.THINNEST_FRAME * sizes[:, :1])[:, None] @ right
        offsets = frames[site, self._column[:count]] * self._signs[:count, None]
        offsets *= np.maximum(tuned.LEAST_REACH * gaps[site], reach)
        return x[site] + product(offsets, np.linalg.pinv(W, tuned.THINNEST_FRAME).T)
