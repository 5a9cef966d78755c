"""Error bars for any model: a Gaussian process gives their shape, and held-out errors their size.

A fit with a centre at every site is the mean of its own process. Beside any other model m stands a
process, of mean mu and variance v, under which the model's squared error is v + (mu - m)^2. How far
the process is to be believed over the model is its weight in their best blend on held-out rows [1]:

    variance = trust (v + (mu - m)^2) + (1 - trust) v,

or trust^2 (v + (mu - m)^2) + (1 - trust) u, if the model has a posterior variance u of its own.

So what a model cannot represent is in its bars, and only what neither can explain is noise.

References
----------
.. [1] L. Breiman, "Stacked regressions", Machine Learning 24, 49-64, 1996.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.progress import progress
from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY, blocks_of, column_dots, spreads
from cgrn.data.observations import Observations
from cgrn.data.span import find_box, find_span
from cgrn.selection.calibration import Calibration
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.validation import HeldOut
from cgrn.solvers.kriging import Estimate
from cgrn.training.process import own_process, tuned_process
from cgrn.training.process_folds import ProcessFolds
from cgrn.tuned import error_bars as tuned

_BLOCK_NUMBERS = 1 << 16


class Posterior(NamedTuple):
    """What a penalised least-squares fit knows of its own errors, if it can represent f."""

    deviations: Callable[[Array], Array]  # from (points, inputs) to (points, outputs)
    noise: Array


class ErrorBars:
    """The standard deviation of a model's error in the function. Any thread may ask.

    Parameters
    ----------
    rows : Observations
        Those that the model was fitted to.
    model : callable
        From points to its values.
    held_out : HeldOut or None
        Without it the process is believed as it stands.
    linear : LinearFit, optional
        The model, if it is a sum of kernels.
    posterior : Posterior, optional
        Of any other model that has one.
    is_tuned : bool
        Whether a search, such as for a metric, saw the held-out rows.
    may_rescale : bool
        Whether the width of `linear` was chosen to suit its few centres.

    Attributes
    ----------
    noise : ndarray of shape (outputs,)
        The standard deviation that a reading of weight 1 adds.
    """

    def __init__(
        self,
        rows: Observations,
        model: Callable[[Array], Array],
        held_out: HeldOut | None,
        linear: LinearFit | None = None,
        posterior: Posterior | None = None,
        is_tuned: bool = False,
        may_rescale: bool = False,
    ) -> None:
        self._spreads = spreads(rows.values)
        self._units = units = np.where(self._spreads > 0, self._spreads, 1)
        if linear is not None and linear.basis.points is None:
            linear = None  # centres that have moved stand for no process
        self._is_own = linear is not None and linear.has_every_site
        if linear is not None and (self._is_own or held_out is None):
            self._process = own_process(linear, units, is_exact=held_out is None)
        else:
            basis = None if linear is None else linear.basis
            self._process = tuned_process(rows, units, basis, may_rescale)
            if linear is not None:
                posterior = Posterior(linear.deviations, linear.evidence.noise)
        self._model, self._posterior = model, posterior
        self._off_span = OffSpan(rows.points) if rows.gradients is None else None
        self._trust, self._has_own = np.ones(len(units)), np.zeros(len(units), bool)
        self._calibrations: list[Calibration] = []
        noise = self._process.noise**2 if held_out is None else self._calibrate(held_out, is_tuned)
        self.noise: Array = np.sqrt(noise) * self._spreads

    def _calibrate(self, held_out: HeldOut, is_tuned: bool) -> Array:
        """Find the trust and the scales, and return the variance of the noise."""
        process, units, noise = self._process, self._units, self._process.noise**2
        folds = ProcessFolds(process, held_out)
        places, estimate = folds.estimates()
        if not len(places):
            return noise
        rows, predictions = folds.held_out.rows.take(places), folds.held_out.predictions[places]
        errors, weights = (rows.values - predictions) / units, rows.dense_weights[:, None]
        gaps, own = estimate.mean - (predictions - process.origin) / units, np.zeros_like(errors)
        if not self._is_own:
            self._trust = _share(errors, gaps, weights)
        if self._posterior is not None:
            own_noise = (self._posterior.noise / units) ** 2
            self._has_own = noise > tuned.LACK_OF_FIT**2 * own_noise
            noise = np.where(self._has_own, own_noise + self._trust * (noise - own_noise), noise)
            # Without its row, the variance at a point is greater by 1 / (1 - leverage).
            own = (self._posterior.deviations(rows.points) / units) ** 2
            own /= 1 - np.minimum(own * weights / (own_noise + TINY), tuned.MOST_LEVERAGE)
        variances = np.stack([*self._variances(estimate, gaps, own), noise / weights])

        is_replicated = len(np.unique(rows.points, axis=0)) <= tuned.MOST_UNREPLICATED * len(rows)
        if not is_replicated:
            # A little noise may as well be fine detail, so it stays in the bars.
            shares = np.mean(variances[2] / (variances.sum(axis=0) + TINY), axis=0)
            variances[2] *= np.interp(shares, tuned.PROVEN_NOISE, [0, 1])
            if is_tuned and len(process.sites) <= tuned.MOST_RETUNED_SITES:
                of_process = errors - gaps
                retuned = of_process + np.nan_to_num(estimate.mean - folds.retuned_means()[places])
                errors = _without_optimism(errors, of_process, retuned, weights)

        z, is_known = process.basis.mapped(rows.points), self._has_own | self._is_own
        groups = np.unique(folds.groups[places], return_inverse=True)[1]
        self._calibrations = [
            Calibration(z, groups, errors[:, k], variances[..., k], is_known[k], is_replicated)
            for k in range(len(units))
        ]
        self._most_scored = estimate.of_signal.max(axis=0)
        return np.asarray(noise * [one.noise_factor for one in self._calibrations])

    def _variances(self, estimate: Estimate, gaps: Array, own: Array) -> tuple[Array, Array]:
        """Return the part of the variance whose scale is in doubt, and the part that noise sets."""
        (_, of_signal, of_noise), trust = estimate, self._trust
        if self._is_own:
            return of_signal, of_noise
        borrowed = np.where(self._has_own, 0, of_signal + of_noise)
        # Independent errors alone earn the process some trust, and a model's variance has those.
        weight = np.where(self._has_own, trust**2, trust)
        signal = weight * (of_signal + gaps**2) + (1 - trust) * borrowed
        return signal, weight * of_noise + (1 - trust) * np.where(self._has_own, own, 0)

    def deviations(self, points: Array) -> Array:
        """Return the error bars at these points, (points, outputs)."""
        deviations = np.empty((len(points), len(self._units)))
        blocks = blocks_of(len(points), _BLOCK_NUMBERS // len(self._units))
        with progress("error bars", len(points), show=len(blocks) > 1) as report:
            for rows in blocks:
                variance = self._variance(points[rows])
                if self._off_span is not None:
                    variance += self._off_span(points[rows])[:, None] ** 2
                deviations[rows] = np.sqrt(variance) * self._spreads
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
        if not self._calibrations:
            return signal + noise
        scaled = [one(z, signal[:, k], noise[:, k]) for k, one in enumerate(self._calibrations)]
        # Held-out errors say nothing of points that are farther from the data than they were.
        return np.asarray(np.maximum(np.transpose(scaled), estimate.of_signal - self._most_scored))


def _share(errors: Array, others: Array, weights: Array) -> Array:
    """Return the slope of the errors on the others, from 0 to 1, for each output."""
    weighted = weights * others
    slopes = column_dots(weighted, errors) / (column_dots(weighted, others) + TINY)
    return np.asarray(slopes.clip(0, 1))


def _without_optimism(errors: Array, tuned_once: Array, retuned: Array, weights: Array) -> Array:
    """Return a model's errors, given the process's when its tuning saw their rows and when not.

    What that sight gained the process, it gained the model too, as far as their errors are alike.
    Errors never shrink, nor grow far past the process's: they may have been held out fairly.
    """
    fair = errors + _share(errors, tuned_once, weights) * (retuned - tuned_once)
    limit = tuned.RETUNED_MARGIN * retuned
    before, after, most = (np.linalg.norm(one, axis=0) for one in (errors, fair, limit))
    return np.where(
        np.minimum(after, most) > before, fair * np.minimum(most / (after + TINY), 1), errors
    )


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
