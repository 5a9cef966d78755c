"""Noticing that close points with different values have thrown an interpolant far off its data.

That interpolant is the correct one, and in real surveys close readings are normal. So nothing is
merged or refused, and the user is told only of a swing that has been seen in the fitted function.
"""

import warnings

import numpy as np

from cgrn._native.matrices import distances
from cgrn._native.scans import bounding_box, has_steep_pair
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.samples import Samples
from cgrn.model.network import Network

_CLOSE = 20  # times nearer to each other than to the rest of their neighbourhood
_NEIGHBORHOOD = 12
_WILD = 0.5  # of the range of the values, beyond either end of it
_SMALL, _STEEP = 1000, 10  # sites, and ranges of the values over the extent
_SITES_A_SUSPECT, _MOST_SUSPECTS = 100, 16
# Along the line through a pair, in gaps: out to 1e8, within which they would have been merged.
_STEPS = np.outer([-1, 1], np.geomspace(2, 1e8, 52)).reshape(-1, 1)


def warn_of_overshoot(
    network: Network, samples: Samples, numbers: Indices | None, stacklevel: int
) -> None:
    """Name the rows at fault, by their `numbers`, if a network on every site swings wildly."""
    points, values, _ = samples.sites
    n = len(points)
    # Small fits would feel what follows. Close sites are near each other in the sites' order.
    is_small = n < _SMALL and samples.view is None
    if n < 3 or (is_small and not has_steep_pair(points, values, _STEEP, n // 32 + 3)):
        return
    if len((term := network.terms[0]).centers) != n:
        return
    lower, upper, _, scales = bounding_box(values, False)
    # Such a pair has huge coefficients of opposite signs, so few sites need be looked at.
    sizes = abs(term.coefficients * scales)
    for _ in range(min(n // _SITES_A_SUSPECT + 1, _MOST_SUSPECTS)):
        site, output = divmod(int(sizes.argmax()), len(scales))
        gaps = distances(term.centers[site : site + 1], term.centers)[0]
        gaps[site] = np.inf
        pair = [site, int(gaps.argmin())]
        if np.count_nonzero(gaps < _CLOSE * gaps[pair[1]]) < min(_NEIGHBORHOOD, n - 1):
            low, high = lower[output], upper[output]
            reached = _values_along(network, points[pair], values[pair, output], high - low)
            excess = np.maximum(reached[:, output] - high, low - reached[:, output])
            if scales[output] and excess.max(initial=0) > _WILD * (high - low):
                rows = np.flatnonzero(np.isin(samples.grouping.site_of_row(), pair))
                rows = rows if numbers is None else numbers[rows]
                warnings.warn(
                    f"Rows {', '.join(map(str, rows[:20]))} are very close but differ in value, so "
                    f"the fit swings to {reached[excess.argmax(), output]:g} near them, while "
                    f"the data runs from {low:g} to {high:g}. Other rows may do the same. If "
                    "the values are noisy, use more `smoothing`: RegularizationNetwork() chooses "
                    "it.",
                    stacklevel=stacklevel + 1,
                )
                return
        sizes[pair] = 0


def _values_along(network: Network, pair: Array, values: Array, span: float) -> Array:
    """Return the fit on a pair's line, where it is in the domain and their slope is to blame."""
    steps = _STEPS[abs(_STEPS[:, 0]) * (abs(values[1] - values[0]) / (span or 1)) > _WILD]
    probes = pair[0] + steps * (pair[1] - pair[0])
    return network(probes[network.contains(probes)]).reshape(-1, network.n_outputs)
