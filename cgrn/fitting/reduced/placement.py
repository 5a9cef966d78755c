"""Ways to place a given number of centres."""

from collections.abc import Callable

import numpy as np
from scipy.cluster.vq import vq

from cgrn._native.types import Array
from cgrn.fitting.data.sites import Sites

# From the sites, the same in the metric of the fit, and a count, to centres in the user's units.
Placement = Callable[[Sites, Array, int, np.random.RandomState], Array]

_SITES_PER_MEAN, _LLOYD_STEPS = 12, 6
_LEVELS = 2**24


def at_random(sites: Sites, z: Array, count: int, random: np.random.RandomState) -> Array:
    """Return a random subset of the sites."""
    return sites.points[random.permutation(len(z))[:count]]


def at_means(sites: Sites, z: Array, count: int, random: np.random.RandomState) -> Array:
    """Return the means of clusters.

    A few of Lloyd's steps on a subsample spread the centres evenly, which is all that a fit needs.
    SciPy's own loops lose or warn of empty clusters, which here simply keep their centres.
    """
    some = random.permutation(len(z))[: max(_SITES_PER_MEAN * count, 3000)]
    # Gridded data is full of ties, which the rounding of other units must not settle otherwise.
    z = np.rint((z[some] - z[0]) / (np.ptp(z[some], axis=0).max() or 1) * _LEVELS)
    table, rank = np.hstack([z, sites.points[some] - sites.points[0]]), z.shape[1]
    means = table[:count].copy()
    for _ in range(_LLOYD_STEPS):
        cluster = vq(table[:, :rank], means[:, :rank], check_finite=False)[0]
        sizes, totals = np.bincount(cluster, minlength=count)[:, None], np.zeros_like(means)
        np.add.at(totals, cluster, table)
        np.divide(totals, sizes, out=means, where=sizes > 0)
    centers: Array = means[:, rank:] + sites.points[0]
    return centers
