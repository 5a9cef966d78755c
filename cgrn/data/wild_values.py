"""Finding values that cannot be readings of the function, such as a failed run stored as -9999.

A value is suspect if a gap parts it from the others that their own tail cannot explain, so the long
tail of counts or of losses is never trimmed. Suspects stay if where they lie confirms them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special
from scipy.spatial import KDTree

from cgrn import tuned
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import spreads
from cgrn.data.observations import Observations
from cgrn.data.outliers import find_fences, is_outside
from cgrn.tuned import columns as limits


def find_wild_rows(rows: Observations) -> Indices:
    """Return the rows in which some output is wild."""
    is_wild = np.zeros(len(rows), bool)
    for values in rows.values.T[_may_have_gaps(rows.values)]:
        for signed in values, -values:
            for band, reach in _suspect_bands(signed):
                if not _is_confirmed(rows.points, signed, band, reach):
                    is_wild[band] = True
    # Too many are the data itself, as on the two sides of a jump.
    is_few = is_wild.any() and np.average(is_wild, weights=rows.weights) <= limits.MOST_WILD
    return np.flatnonzero(is_wild & is_few)


def _may_have_gaps(values: Array) -> Any:
    """Return which outputs reach far enough beyond a sample's quartiles to be worth sorting."""
    some = np.sort(values[:: len(values) // 400 + 1], axis=0)
    low, middle, high = some[[int(share * (len(some) - 1) + 0.5) for share in (0.25, 0.5, 0.75)]]
    above, below = values.max(axis=0) - middle, middle - values.min(axis=0)
    return np.maximum(above, below) > 2 * limits.LEAST_GAP * np.minimum(high - middle, middle - low)


def _suspect_bands(values: Array) -> Iterator[tuple[Indices, float]]:
    """Yield each band of rows above a gap, and the value from which a row stands out at all.

    In a Pareto tail of index a, i log(d_i / d_(i+1)) is exponential with mean 1 / a, for d_i the
    i-th largest distance from the centre; lighter tails have smaller gaps. That mean is estimated
    from the gaps further in [1]. Repeats do not count.

    References
    ----------
    .. [1] B. M. Hill, "A simple general approach to inference about the tail of a distribution",
       Annals of Statistics 3(5), 1163-1174, 1975.
    """
    levels = np.unique(values)[::-1]
    if len(levels) < 3:
        return
    count = _levels_above_gap(levels, levels[-1 - int(tuned.TAIL * len(levels))])
    # Skewed values' long side hides a gap on their short side, where a code has the other sign.
    if (across := _levels_above_gap(levels, levels[len(levels) // 2])) > count:
        count = across if levels[across - 1] >= 0 >= levels[across] else count
    if count:
        heights = levels[:count] - levels[count]
        cuts = np.flatnonzero(heights[:-1] > limits.BAND_GAP * heights[1:]) + 1
        rest = levels[count:]
        trim = int(tuned.TAIL * len(rest))
        for band in np.split(levels[:count], cuts):
            rows = np.flatnonzero((values >= band[-1]) & (values <= band[0]))
            if len(band) <= max(limits.SECOND_POPULATION * len(levels), limits.FEW_LEVELS):
                yield rows, 2 * rest[trim] - rest[-1 - trim]


def _levels_above_gap(levels: Array, center: float) -> int:
    """Return how many of the descending levels lie above the innermost gap that is too wide."""
    gaps = -np.diff(np.log(levels[levels > center] - center))
    scaled = gaps * np.arange(1, len(gaps) + 1)
    most = max(int(limits.MOST_WILD * len(levels)), 1)
    for i in np.flatnonzero(gaps[:most] > np.log(limits.LEAST_GAP))[::-1]:
        inner = scaled[i + 1 : i + 1 + max(len(levels) // 10, limits.LEAST_TAIL_GAPS)]
        if len(inner) < limits.LEAST_TAIL_GAPS:
            is_wide = gaps[i] > np.log(limits.CODE_GAP) + 2 * gaps[i + 1 :].max(initial=0)
        else:
            is_wide = scaled[i] > limits.GAP_OVER_TAIL * inner.mean()
        if is_wide:
            return int(i) + 1
    return 0


def _is_confirmed(points: Array, values: Array, band: Indices, reach: float) -> bool:
    """Whether these rows are a peak, a plateau or the end of a trend, rather than scattered faults.

    One value repeated far out is a code wherever it lies: a solver fails in a whole region too.
    """
    least, width = values[band].min(), reach - np.median(values[values <= reach])
    is_remote = least - reach > limits.CODE_GAP * width
    if is_remote and len(band) > 1 and least == values[band].max():
        return False
    fences = find_fences(points, None, tuned.UNPREDICTABLE_WIDTHS)
    if not is_remote and fences is not None and is_outside(fences, points[band]).all():
        return True

    # Copies of a row confirm nothing.
    table = np.unique(np.column_stack([points, values]), axis=0)
    deviations = spreads(table[:, :-1])
    z = (table[:, :-1] - table[:, :-1].mean(axis=0)) / np.where(deviations > 0, deviations, 1)
    own = np.flatnonzero((table[:, -1] >= least) & (table[:, -1] <= values[band].max()))
    stands_out = table[:, -1] > max(reach, reach + (least - reach) / limits.CODE_GAP)
    stands_out[own] = True

    some, k = own[:: len(own) // 100 + 1], min(2 * z.shape[1], limits.CONFIRMERS, len(z) - 1)
    nearest = KDTree(z, balanced_tree=False).query(z[some], k + 1)[1]
    links = np.count_nonzero(stands_out[nearest] & (nearest != some[:, None]))
    # Two suspects side by side make two links.
    pairs = (links + 1) // 2 if len(some) > 1 else links
    chance = special.bdtrc(pairs - 1, k * len(some), (stands_out.sum() - 1) / len(z))
    # Among many inputs, the nearest rows say little; but the band may favour one input's end.
    leaning = abs(z[own].mean(axis=0)).max() * np.sqrt(len(own)) * (len(own) >= tuned.LEAST_LEVELS)
    return bool(min(chance, 2 * z.shape[1] * special.ndtr(-leaning)) < limits.CONFIRMING_CHANCE)
