"""Error bars for any model: a Gaussian process gives their shape, and held-out errors their size.

A fit with a centre at every site is the mean of its own process. Beside any other model m stands a
process, of mean mu and variance v, under which the model's squared error is v + (mu - m)^2. How far
the process is to be believed over the model is its weight in their best blend on held-out rows [1]:

    variance = trust (v + (mu - m)^2) + (1 - trust) (the model's own variance, or else v).

So what a model cannot represent is in its bars, and only what neither can explain is noise.

References
----------
.. [1] L. Breiman, "Stacked regressions", Machine Learning 24, 49-64, 1996.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.matrices import project
from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, blocks_of, column_dots, spreads
from cgrn.data.observations import Observations
from cgrn.data.span import find_box, find_span
from cgrn.selection.calibration import Calibration
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.validation import HeldOut
from cgrn.solvers.kriging import Estimate
from cgrn.training.process import Process, own_process, tuned_process
from cgrn.tuned import error_bars as tuned

_BLOCK_NUMBERS = 1 << 16


class Posterior(NamedTuple):
    """What a penalised least-squares fit knows of its own errors, if it can represent f."""

    deviations: Callable[[Array], Array]  # from (points, inputs) to (points, outputs)
    noise: Array


class ErrorBars:
    """The standard deviation of a model's error in the function. Any thread may call it.

    Parameters
    ----------
    rows : Observations
        Those that the model was fitted to.
    model : callable
        From points to its values.
    held_out : HeldOut
    linear : LinearFit, optional
        The model, if it is a sum of kernels.
    posterior : Posterior, optional
        Of any other model that has one.

    Attributes
    ----------
    noise : ndarray of shape (outputs,)
        The standard deviation that a reading of weight 1 adds.
    """

    def __init__(
        self,
        rows: Observations,
        model: Callable[[Array], Array],
        held_out: HeldOut,
        linear: LinearFit | None = None,
        posterior: Posterior | None = None,
    ) -> None:
        self._spreads = spreads(rows.values)
        self._units = units = np.where(self._spreads > 0, self._spreads, 1)
        # Centres that have moved, and gradients, are not of a process that values alone can solve.
        if linear is None or linear.basis.points is None or rows.gradients is not None:
            linear = None
        self._is_own = linear is not None and linear.has_every_site
        if linear is not None and self._is_own:
            process = own_process(linear, units)
        else:
            process = tuned_process(rows, units, linear and linear.basis)
            if linear is not None:
                posterior = Posterior(linear.deviations, linear.evidence.noise)
        self._process, self._model, self._posterior = process, model, posterior
        self._off_span = OffSpan(rows.points)

        (scored, predictions), groups, estimate = _score(process, held_out)
        errors = (scored.values - predictions) / units
        gaps = estimate.mean - (predictions - process.origin) / units
        self._trust = np.ones(len(units))
        if not self._is_own:
            self._trust = np.clip(column_dots(errors, gaps) / (column_dots(gaps, gaps) + TINY), 0, 1)
        self._has_own, noise = np.zeros(len(units), bool), process.noise**2
        own = np.zeros_like(errors)
        if posterior is not None:
            own_noise = (posterior.noise / units) ** 2
            self._has_own = noise > tuned.LACK_OF_FIT**2 * own_noise
            noise = np.where(self._has_own, own_noise + self._trust * (noise - own_noise), noise)
            # Without its row, the variance at a point is greater by 1 / (1 - leverage).
            own = (posterior.deviations(scored.points) / units) ** 2
            leverages = own * scored.dense_weights[:, None] / (own_noise + TINY)
            own /= 1 - np.minimum(leverages, tuned.MOST_LEVERAGE)
        variances = *self._variances(estimate, gaps, own), noise / scored.dense_weights[:, None]
        z, is_known = process.basis.mapped(scored.points), self._has_own | self._is_own
        self._calibrations = [
            Calibration(z, groups, errors[:, k], tuple(v[:, k] for v in variances), is_known[k])
            for k in range(len(units) if len(z) else 0)
        ]
        self._most_scored = estimate.of_signal.max(axis=0, initial=0)
        factors = [calibration.of_noise for calibration in self._calibrations] or np.nan
        self.noise: Array = np.sqrt(noise * factors) * self._spreads

    def _variances(self, estimate: Estimate, gaps: Array, own: Array) -> tuple[Array, Array]:
        """Return the part of the variance whose scale is in doubt, and the part that noise sets."""
        _, of_signal, of_noise = estimate
        if self._is_own:
            return of_signal, of_noise
        trust, doubt = self._trust, np.where(self._has_own, 0, of_signal + of_noise)
        own = np.where(self._has_own, own, 0)
        return trust * (of_signal + gaps**2) + (1 - trust) * doubt, trust * of_noise + (1 - trust) * own

    def __call__(self, points: Array) -> Array:
        """Return the deviations at these points, (points, outputs); NaN if nothing was held out."""
        deviations = np.full((len(points), len(self._units)), np.nan)
        blocks = blocks_of(len(points) if self._calibrations else 0, _BLOCK_NUMBERS // len(self._units))
        with progress("error bars", len(points), show=len(blocks) > 1) as report:
            for rows in blocks:
                deviations[rows] = np.sqrt(self._variance(points[rows])) * self._spreads
                report(rows.stop)
        return deviations

    def _variance(self, points: Array) -> Array:
        process, units = self._process, self._units
        estimate, z = process.at(points), process.basis.mapped(points)
        gaps = own = np.zeros_like(estimate.mean)
        if not self._is_own:
            gaps = estimate.mean - (self._model(points) - process.origin) / units
        if self._posterior is not None and self._has_own.any():
            own = (self._posterior.deviations(points) / units) ** 2
        signal, noise = self._variances(estimate, gaps, own)
        scaled = [one(z, signal[:, k], noise[:, k]) for k, one in enumerate(self._calibrations)]
        # Held-out errors say nothing of points that are farther from the data than they were.
        variance = np.maximum(np.column_stack(scaled), estimate.of_signal - self._most_scored)
        return np.asarray(variance + self._off_span(points)[:, None] ** 2)


def _score(process: Process, held_out: HeldOut) -> tuple[HeldOut, Indices, Estimate]:
    """Return held-out rows, their groups, and the process's estimates without those groups."""
    rows, predictions = held_out
    mapped = process.basis.mapped
    site = KDTree(mapped(process.sites.points), balanced_tree=False).query(mapped(rows.points))[1]
    # Rows of one site were held out together if they have one prediction. Groups are numbered by
    # their sites, so that the order of the rows does not matter.
    order = np.lexsort((rows.values[:, 0], predictions[:, 0], site))
    order = order[np.isfinite(predictions[order]).all(axis=1)]
    if rows.groups is None:
        is_new = (np.diff(site[order], prepend=-1) != 0) | (np.diff(predictions[order, 0], prepend=0) != 0)
        groups = is_new.cumsum() - 1
    else:
        _, first, groups = np.unique(rows.groups[order], return_index=True, return_inverse=True)
        groups = first.argsort().argsort()[groups]
    random = np.random.default_rng(0)
    groups = random.permutation(groups.max(initial=-1) + 1)[groups]
    # Each fold takes a small part of all the sites, however few rows were held out.
    share = len(np.unique(site)) / len(process.sites)
    folds = groups % max(int(np.ceil(tuned.FOLDS * share)), 1)
    is_scored = folds < process.affordable_folds
    is_scored &= random.random(len(order)) * is_scored.sum() < tuned.MOST_SCORED_ROWS
    parts = np.full((3, len(order), predictions.shape[1]), np.nan)
    for fold in np.unique(folds[is_scored]):
        left_out, asked = order[folds == fold], is_scored & (folds == fold)
        rest = process.without(rows.take(left_out), site[left_out])
        if len(rest.sites) >= max(process.basis.polynomials.size, 1):
            parts[:, asked] = rest.at(rows.points[order[asked]])
    is_scored = np.isfinite(parts).all(axis=(0, 2))
    scored = HeldOut(rows.take(order[is_scored]), predictions[order[is_scored]])
    return scored, np.unique(groups[is_scored], return_inverse=True)[1], Estimate(*parts[:, is_scored])


class OffSpan:
    """How far points lie off the line, plane or flat of the data, in units of the data's extent.

    Nothing shows how f changes that way, so it is taken to change by its spread over one such unit.
    """

    def __init__(self, points: Array) -> None:
        self._span = span = find_span(points, find_box(points, to_rounding=True))
        # An input that never varied has no extent but the others', or its own size if that is less.
        widths, sizes = spreads(points), abs(span.box.middle)
        fallback = np.minimum(np.hypot.reduce(widths) or 1, np.where(sizes > 0, sizes, np.inf))
        self._units = np.where(span.box.scales != 0, widths, fallback)
        self._thickness = 0.0
        self._thickness = self(points).max()

    def __call__(self, points: Array) -> Array:
        """Return the distances, (points,)."""
        span = self._span
        if span.directions is None:
            return np.zeros(len(points))
        across = points - span.shift - project(points, span.shift, span.W) @ span.directions.T
        distances = np.hypot.reduce(across / self._units, axis=1, initial=0)
        return np.asarray(np.maximum(distances - self._thickness, 0))
