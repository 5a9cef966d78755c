"""Warnings about rows that an interpolant cannot honour, or that throw it far off its data.

Such an interpolant is the correct one, and in real surveys close readings are normal. So nothing is
merged or refused, and the user is told only of a swing that has been seen in the fitted function.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import distances
from cgrn._native.scans import bounding_box, has_steep_pair
from cgrn._native.types import Array
from cgrn.data.sites import Sites
from cgrn.errors import DataWarning, warn
from cgrn.model.network import Network
from cgrn.tuned import choices

# Along the line through a pair, in gaps: out to 1e8, within which they would have been merged.
_STEPS = np.outer([-1, 1], np.geomspace(2, 1e8, 52)).reshape(-1, 1)
_CHOSEN = "or leave it out of {RegularizationNetwork} to have it chosen"
_INTERPOLATE = "{RegularizationNetwork:smoothing=0}"


def warn_of_conflicts(sites: Sites, is_exact: Any) -> None:
    """Name the rows that cannot all be interpolated, in the entries of y where `is_exact`."""
    if sites.grouping.starts is not None and len(rows := sites.conflicting_rows(is_exact)):
        message = "Rows {rows} repeat a point with different values, which no function can "
        message += "interpolate. Their weighted mean is fitted."
        warn(DataWarning(message, rows=sites.rows.row_numbers(rows)))


def warn_of_lone_values(
    sites: Sites, function: Callable[[Array], Array], remedy: str = _INTERPOLATE
) -> None:
    """Say so if a few rows that differ from a constant were smoothed away: no data can tell."""
    most = min(choices.MOST_LONE_SITES, choices.LONE_SHARE * len(sites))
    head = np.sort(sites.values[: 2 * choices.MOST_LONE_SITES + 1], axis=0)
    constant = head[len(head) // 2]
    differs = sites.values != constant
    if not (is_lone := differs & (differs.sum(axis=0) <= most)).any():
        return
    some = np.flatnonzero(is_lone.any(axis=1))
    values = sites.values[some]
    fitted = function(sites.points[some]).reshape(values.shape)
    is_lost = is_lone[some] & (abs(fitted - values) > choices.LOST_SHARE * abs(values - constant))
    if is_lost.any():
        rows = np.flatnonzero(np.isin(sites.grouping.site_of_row(), some[is_lost.any(axis=1)]))
        message = "All values are equal but in rows {rows}, which were taken for noise."
        remedy = f"if they are exact, as when a point is moved, use {remedy}"
        warn(DataWarning(message, [remedy], sites.rows.row_numbers(rows)))


def warn_of_overshoot(network: Network, sites: Sites) -> None:
    """Name a close pair of sites, if a network with a centre at each swings wildly beside them."""
    points, values, n = sites.points, sites.values, len(sites)
    # Small fits would feel what follows. Close sites are near each other in the sites' order.
    is_small = n < tuned.SCREENED_SITES and sites.span.given_metric is None
    if n < 3 or (is_small and not has_steep_pair(points, values, tuned.STEEP, n // 32 + 3)):
        return
    term: Any = network.terms[0]
    lower, upper, _, scales = bounding_box(values, False)
    # Such a pair has huge coefficients of opposite signs, so few sites need be looked at.
    sizes, (each, most) = abs(term.coefficients * scales), tuned.SUSPECTS
    for _ in range(min(n // each + 1, most) if len(sizes) == n else 0):
        site, k = divmod(int(sizes.argmax()), len(scales))
        gaps, (ratio, others) = distances(term.centers[[site]], term.centers)[0], tuned.CLOSE_PAIR
        gaps[site] = np.inf
        sizes[pair := [site, int(gaps.argmin())]] = 0
        if not scales[k] or np.count_nonzero(gaps < ratio * gaps[pair[1]]) >= min(others, n - 1):
            continue
        # The fit on the pair's line, where that is in the domain and their slope is to blame.
        wild = tuned.OVERSHOOT * (upper[k] - lower[k])
        steps = _STEPS[abs(_STEPS[:, 0]) * np.ptp(values[pair, k]) > wild]
        probes = points[site] + steps * (points[pair[1]] - points[site])
        reached = network(probes[network.contains(probes)]).reshape(-1, len(scales))[:, k]
        if (excess := np.maximum(reached - upper[k], lower[k] - reached)).max(initial=0) > wild:
            warning = DataWarning(
                "Rows {rows} are very close but differ in value, so the fit swings to "
                f"{reached[excess.argmax()]:g} near them, while the data runs from {lower[k]:g} to "
                f"{upper[k]:g}. Other rows may do the same.",
                ["if the values are noisy, use more {smoothing}, " + _CHOSEN],
                sites.rows.row_numbers(np.flatnonzero(np.isin(sites.grouping.site_of_row(), pair))),
            )
            return warn(warning)
