"""Where to put fewer centres than there are sites."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.cluster.vq import vq

from cgrn import tuned
from cgrn._native.matrices import distances
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, blocks_of, spreads
from cgrn.algebra.threads import map_blocks
from cgrn.bases.kernels import KernelBasis
from cgrn.data.observations import Observations
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.selection.search import geometric_counts

# From the sites, the same in the metric of the fit, and a count, to centres in the user's units.
Placement = Callable[[Observations, Array, int, np.random.RandomState], Array]


def at_random(sites: Observations, z: Array, count: int, random: np.random.RandomState) -> Array:
    """Return a random subset of the sites."""
    return sites.points[random.permutation(len(z))[:count]]


def at_means(sites: Observations, z: Array, count: int, random: np.random.RandomState) -> Array:
    """Return k-means centres, (count, inputs).

    A few of Lloyd's steps on a subsample spread the centres evenly, which is all that a fit needs.
    SciPy's own loops lose or warn of empty clusters, which here simply keep their centres.
    """
    some = random.permutation(len(z))[: max(tuned.SITES_PER_MEAN * count, tuned.LEAST_CLUSTERED)]
    # Gridded data is full of ties, which the rounding of other units must not settle otherwise.
    z = np.rint((z[some] - z[0]) / (np.ptp(z[some], axis=0).max() or 1) / tuned.CLUSTERING_GRID)
    table, rank = np.hstack([z, sites.points[some] - sites.points[0]]), z.shape[1]
    means = table[:count].copy()
    for _ in range(tuned.LLOYD_STEPS):
        cluster = _nearest(z, means[:, :rank].copy())
        sizes, totals = np.bincount(cluster, minlength=count)[:, None], np.zeros_like(means)
        np.add.at(totals, cluster, table)
        np.divide(totals, sizes, out=means, where=sizes > 0)
    return np.asarray(means[:, rank:] + sites.points[0])


def _nearest(z: Array, centers: Array) -> Indices:
    """Return each point's nearest centre. In blocks, since SciPy stores every distance."""
    blocks = blocks_of(len(z), (1 << 17) // len(centers))
    return np.concatenate(map_blocks(lambda at: distances(z[at], centers).argmin(axis=1), blocks))


def greedy_counts(basis: KernelBasis, most: int, growth: float) -> list[int]:
    """Return the numbers of centres for `greedy_fits`, from a few more than the polynomials."""
    return geometric_counts(2 * basis.polynomials.size + 2, min(most, len(basis.centers)), growth)


def greedy_fits(
    basis: KernelBasis, sites: Observations, counts: list[int], y_scales: Any = None, **solve: Any
) -> Iterator[tuple[LinearFit, float]]:
    """Yield `fit_linear` and its largest error for each count of centres, of a basis at all sites.

    Centres are added where the last fit was worst [1], a batch at a time. Errors are divided by
    `y_scales`, which by default is each output's spread.

    References
    ----------
    .. [1] R. Schaback and H. Wendland, "Adaptive greedy techniques for approximate solution of
       large RBF systems", Numerical Algorithms 24, 239-254, 2000.
    """
    scale, z = y_scales or np.maximum(spreads(sites.values), TINY), basis.centers
    chosen = np.linspace(0, len(z) - 1, counts[0]).round().astype(np.intp)
    for count in [*counts[1:], None]:
        some = basis._replace(centers=z[chosen], points=sites.points[chosen])
        latest = fit_linear(basis if len(chosen) == len(z) else some, sites, **solve)
        errors = (abs(latest.at(sites.points) - sites.values) / scale).max(axis=1)
        yield latest, errors.max()
        if count:
            chosen = _add_worst(z, chosen, errors, count - len(chosen))


def _add_worst(z: Array, chosen: Indices, errors: Array, count: int) -> Indices:
    """Return `chosen` and `count` more sites: those of largest error, kept apart from each other.

    After each pick, a candidate's priority is capped at its error times its distance to the pick,
    over its distance to the nearest old centre.
    """
    free, (each, least) = np.setdiff1d(np.arange(len(z)), chosen), tuned.GREEDY_CANDIDATES
    pool = free[np.argsort(-errors[free], kind="stable")[: each * count + least]]
    candidates, priorities, added = z[pool], errors[pool], []
    gaps = np.linalg.norm(candidates - z[chosen[vq(candidates, z[chosen])[0]]], axis=1)
    slopes = priorities / np.maximum(gaps, 1e-100)
    for _ in range(count):
        added.append(best := int(priorities.argmax()))
        remaining = slopes * distances(candidates[best, None], candidates)[0]
        np.minimum(priorities, remaining, out=priorities)[best] = -1
    return np.concatenate([chosen, pool[added]])
