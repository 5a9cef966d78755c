"""Holding out whole groups from an additive network: for its error, and for its smoothing."""

from dataclasses import replace

import numpy as np

from cgrn.data.clusters import find_groups
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites, merge_sites
from cgrn.selection.additive import AdditiveFit
from cgrn.selection.knots import refit_additive
from cgrn.selection.validation import HeldOut, cross_validate
from cgrn.tuned import choices as tuned
from cgrn.tuned.validation import FEW_TRACKS


def sites_with_codes(rows: Observations, codes: list[int]) -> Sites:
    """Return the sites, where some inputs are a category's codes, which have nothing in between."""
    sites = merge_sites(rows, same_units=False, is_noisy=True)
    if codes and sites.groups is None:
        numbers = sites.points[:, codes].astype(np.intp)
        flags = numbers[:, :, None] >> np.arange(int(numbers.max()).bit_length()) & 1
        others = np.delete(sites.points, codes, axis=1)
        sites.has_only_flags = bool(np.isin(others, (0, 1)).all())
        sites.clusters = find_groups(np.hstack([others, flags.reshape(len(sites), -1)]))
    return sites


def held_out_additive(fit: AdditiveFit, sites: Sites, folds: int | None = None) -> HeldOut:
    """Cross-validate, with the fit's components and their smoothing."""
    options = {} if folds is None else {"folds": folds}
    return cross_validate(sites, lambda some: refit_additive(fit, some).network(), **options)


def smooth_for_groups(fit: AdditiveFit, rows: Observations, codes: list[int]) -> AdditiveFit:
    """Return the fit, with more smoothing for each output whose held-out groups clearly ask for it.

    The rows of a group share their misfit, which REML then takes for signal.
    """
    if fit.details or fit.equations is None:
        return fit
    some = rows
    if len(rows) > tuned.GROUPED_ROWS:
        chosen = np.random.default_rng(0).choice(len(rows), tuned.GROUPED_ROWS, replace=False)
        some = rows.take(chosen)
    sites = sites_with_codes(some, codes)
    if sites.clusters is None or sites.clusters.max() + 1 < FEW_TRACKS:
        return fit
    factors = 10.0 ** np.array(tuned.SMOOTHER_DECADES)
    trials = [replace(fit, smoothing=fit.smoothing * factor) for factor in factors]
    squares = np.array([held_out_additive(one, sites, tuned.QUICK_FOLDS).error() for one in trials])
    squares = (squares / np.where(squares[0] > 0, squares[0], np.nan)) ** 2
    if not (is_raised := squares.min(axis=0) < tuned.SMOOTHER_BY_GROUPS).any():
        return fit
    chosen = np.where(is_raised, factors[squares.argmin(axis=0)], 1)
    return refit_additive(replace(fit, smoothing=fit.smoothing * chosen), rows)
