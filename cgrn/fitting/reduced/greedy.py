"""Growing a set of centres where the fit is worst."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.cluster.vq import vq

from cgrn._native.matrices import distances
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.outcome import Fit


def site_errors(fit: Fit, sites: Sites) -> Array:
    """Return the absolute errors, (sites, outputs)."""
    return abs(fit.network(sites.points).reshape(sites.values.shape) - sites.values)


def grow(
    fit_at: Callable[[Indices], Fit],
    sites: Sites,
    z: Array,
    units: Array | float,
    counts: list[int],
) -> Iterator[Fit]:
    """Yield a fit for each count of centres. z holds the sites in the metric of the fit.

    Outputs are compared in their `units`.
    """
    chosen = np.linspace(0, len(z) - 1, counts[0]).round().astype(np.intp)
    yield (fit := fit_at(chosen))
    for count in counts[1:]:
        errors = (site_errors(fit, sites) / units).max(axis=1)
        chosen = _add_worst(z, chosen, errors, count - len(chosen))
        yield (fit := fit_at(chosen))


def ladder(first: int, last: int, ratio: float) -> list[int]:
    """Return counts that rise by about this ratio: all their fits cost a few times the last."""
    counts = [min(first, last)]
    while counts[-1] < last:
        counts.append(min(max(int(ratio * counts[-1]), counts[-1] + 1), last))
    return counts


def _add_worst(z: Array, chosen: Indices, errors: Array, count: int) -> Indices:
    """Return `chosen` and `count` more sites: those of largest error, kept apart from each other.

    A new centre is taken to cure the error near it, by as much as it is nearer than the old ones.
    """
    free = np.setdiff1d(np.arange(len(z)), chosen)
    pool = free[np.argsort(-errors[free], kind="stable")[: 40 * count + 1000]]
    candidates, priorities, added = z[pool], errors[pool], []
    gaps = np.linalg.norm(candidates - z[chosen[vq(candidates, z[chosen])[0]]], axis=1)
    slopes = priorities / np.maximum(gaps, 1e-100)
    for _ in range(count):
        added.append(best := int(priorities.argmax()))
        np.minimum(
            priorities, slopes * distances(candidates[best, None], candidates)[0], out=priorities
        )
        priorities[best] = -1
    return np.concatenate([chosen, pool[added]])
