"""Weights for replicates whose scatter differs from site to site."""

from dataclasses import replace

import numpy as np
from scipy import special

from cgrn._native.types import Array
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites, merge_sites
from cgrn.tuned import error_bars as tuned


def weigh_by_scatter(rows: Observations) -> Observations:
    """Return the rows with their weights divided by their site's variance, over the pooled one.

    They are returned as they are unless Bartlett's test [1] shows that the variances differ. Sites
    with few readings are taken to have the pooled variance. Outputs share their weights.

    References
    ----------
    .. [1] M. S. Bartlett, "Properties of sufficiency and statistical tests", Proceedings of the
       Royal Society A 160, 268-282, 1937.
    """
    # Two sites' worth of repeats must show in any one column, which costs only a sort to see.
    column = np.sort(rows.points[:, 0])
    if rows.source or np.count_nonzero(column[1:] == column[:-1]) < 2 * tuned.LEAST_SCATTER_DOF:
        return rows
    sites = merge_sites(rows, same_units=False)
    if (ratios := _relative_variances(sites)) is None:
        return rows
    return replace(rows, weights=rows.dense_weights / ratios[sites.grouping.site_of_row()])


def _relative_variances(sites: Sites) -> Array | None:
    """Return each site's variance over the pooled one, (sites,), or None if they may be equal."""
    if sites.pure_error is None:
        return None
    lengths, dof = sites.pure_error
    is_known = (dof.max(axis=1) >= tuned.LEAST_SCATTER_DOF) & lengths.any(axis=1)
    if is_known.sum() < 2:
        return None
    lengths, dof = lengths[is_known], dof[is_known]
    scatters = lengths.any(axis=0)
    squares = np.square(lengths[:, scatters] / lengths.max(axis=0)[scatters])
    pooled = squares.sum(axis=0) / dof[:, scatters].sum(axis=0)
    # Outputs may move together, so they count as one.
    variances, dof = (squares / pooled).sum(axis=1) / dof[:, scatters].sum(axis=1), dof.max(axis=1)
    variances /= np.average(variances, weights=dof)
    correction = 1 + (np.sum(1 / dof) - 1 / dof.sum()) / (3 * (len(dof) - 1))
    if special.chdtrc(len(dof) - 1, -dof @ np.log(variances) / correction) > tuned.UNEQUAL_SCATTER:
        return None
    ratios = np.ones(len(sites))
    ratios[is_known] = moderated(variances, dof)
    return ratios


def moderated(variances: Array, dof: Array) -> Array:
    """Return sample variances, shrunk together by as much as chance explains their differences.

    log s^2 - digamma(dof / 2) + log(dof / 2) is unbiased for the log of the true variance, and
    varies by trigamma(dof / 2) through chance. The logs are shrunk by the share of their variance
    that this explains, which unlike shrinking the variances lets a site be far quieter than most.
    """
    logs = np.log(variances) - special.digamma(dof / 2) + np.log(dof / 2)
    by_chance = special.polygamma(1, dof / 2)
    between = max(logs.var(ddof=1) - by_chance.mean(), 0)
    return np.asarray(np.exp(logs + (logs.mean() - logs) * by_chance / (by_chance + between)))
