"""`Contest`: the rows that all models are judged on, their errors there, and the winner."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import spreads
from cgrn.data.designs import Crossing
from cgrn.data.observations import Observations
from cgrn.data.outliers import find_fences, is_outside
from cgrn.data.sampling import some_rows
from cgrn.data.sites import Sites
from cgrn.errors import InputError
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.selection.between_levels import wiggle_between_levels
from cgrn.selection.blending import Losses, blend_fits, choose_blend
from cgrn.selection.fitted import Fitted
from cgrn.selection.validation import HeldOut, Validation
from cgrn.training.auto.trials import Trial, Trials
from cgrn.tuned import UNPREDICTABLE_WIDTHS
from cgrn.tuned import auto as tuned
from cgrn.tuned.validation import LACK_OF_FIT

Fitter = Callable[[Observations], Fitted]


class Limits(NamedTuple):
    """What the user allows. Each is infinite if there is no limit."""

    max_cost: float
    deadline: float  # on the clock of `time.monotonic`
    overhead: float = 0  # the cost of the transforms, which is part of every call

    @property
    def for_terms(self) -> float:
        """The cost that is left for the network within the transforms."""
        return self.max_cost - self.overhead


class Entry(NamedTuple):
    """A model, and its errors over the spread of y at the judged rows, (rows, outputs).

    Where it has not `scored` a row, they are the best earlier model's, times the ratio of the two
    at the other rows plus a standard error. So a win on few rows must be a clear one.
    """

    name: str
    fitted: Fitted
    cost: float
    errors: Array
    scored: NDArray[np.bool_]
    error: float
    may_mix: bool
    fit: Fitter | None  # the search that found it


def network_of(fitted: Fitted) -> Network:
    """Return the function, with no transforms."""
    return Network(*fitted.parts, fitted.domain)


def cost_of(fitted: Fitted) -> float:
    """Return the nominal nanoseconds of a call."""
    return float(network_of(fitted).cost)


def _hold_out(sites: Sites, seed: int) -> tuple[Indices, Indices]:
    """Return some whole groups of sites; and, if the groups were found, single sites of the rest.

    Far from every row, as a whole group is, a blurred map does as well as a sharp one. New points
    also lie beside the rows, so both kinds count equally in a choice. Only the first kind shows
    the error to expect.
    """
    count = len(sites) // tuned.SITES_OVER_HELD_OUT
    count = min(count, tuned.MOST_HELD_OUT) if sites.clusters is None else count
    apart, others = Validation(sites.grouped(), np.random.default_rng(seed)).hold_out(count)
    are_found = sites.clusters is not None and sites.groups is None
    n_beside = are_found * min(count // 2, tuned.CHECKED_ROWS)
    return np.asarray(apart.numbers), np.asarray(others.numbers)[:n_beside]


class Contest:
    """Fits models to the `training` rows, and keeps their errors on rows that they have not seen.

    Of a large table, which `is_split`, some whole groups are held out. Of a small one, every row
    trains, and each model is judged by its own cross-validation. `rows` have `numbers`, and merge
    to `sites`.
    """

    def __init__(
        self, rows: Observations, sites: Sites, limits: Limits, seed: int, may_split: bool = True
    ) -> None:
        self.is_split = may_split and len(sites) > tuned.CROSS_VALIDATED_SITES
        self.entries: list[Entry] = []
        self.crossings: list[Crossing] = []  # along which later models are judged between levels
        self._must_follow_rows = sites.knows_its_sites
        self.rows, self.limits, self.seed = rows, limits, seed
        self.training, self.n_sites, self._failures = rows, len(sites), list[Exception]()
        self._search_ends = tuned.SEARCH_TIME * limits.deadline
        self._search_ends += (1 - tuned.SEARCH_TIME) * time.monotonic()
        site, groups = sites.grouping.site_of_row(), sites.clusters
        is_judged, is_beside = np.ones(len(rows), bool), np.zeros(len(rows), bool)
        if self.is_split:
            apart, beside = _hold_out(sites, seed)
            is_beside = np.isin(site, beside)
            is_judged = np.isin(site, apart) | is_beside
            self.training = rows.take(np.flatnonzero(~is_judged))
        # The error at a far row would decide every comparison.
        if (fences := find_fences(rows.points, rows.weights, UNPREDICTABLE_WIDTHS)) is not None:
            is_near = is_judged & ~is_outside(fences, rows.points)
            is_judged = is_near if (is_near & ~is_beside).any() else is_judged
        self._judged = rows.take(judged := np.flatnonzero(is_judged))
        self._judged.groups = None if groups is None else groups[site[judged]]
        self._units = site[judged] if groups is None else groups[site[judged]]
        self._weights = sites.clip_weights().dense_weights[site[judged]]
        self._weights *= sites.row_fractions()[1][judged, 0]
        self._is_beside = near = is_beside[judged]
        if near.any():
            self._weights[near] *= self._weights[~near].sum() / self._weights[near].sum()
        self._losses = Losses(self._weights, self._units)
        spread = spreads(rows.values, rows.weights)
        self._spread = np.where(spread > 0, spread, np.inf)

    @property
    def seconds_left(self) -> float:
        """For the search. Infinite without a budget: then nothing depends on the clock."""
        return self._search_ends - time.monotonic()

    @property
    def least_error(self) -> float:
        """Of the models so far that are cheap enough, over the spread of y."""
        allowed = (one.error for one in self.entries if one.cost <= self.limits.for_terms)
        return min(allowed, default=np.inf)

    @property
    def least_errors(self) -> Array:
        """That of each output, by whichever model."""
        return np.asarray(np.min([self._losses.by_output(one.errors) for one in self.entries], 0))

    @property
    def leader(self) -> Entry:
        """The model of least error so far, whatever its cost."""
        return min(self.entries, key=lambda one: one.error)

    def is_close(self, entry: Entry | None) -> bool:
        """Whether a model is near enough to the best to be blended, or to be built upon."""
        return entry is not None and entry.error < tuned.HOPELESS * self.least_error

    def misfit(self, entry: Entry) -> float:
        """Return its RMS residual at some of the training rows, over the spread of y."""
        rows = some_rows(self.training, tuned.CHECKED_ROWS)
        residuals = network_of(entry.fitted)(rows.points).reshape(rows.values.shape) - rows.values
        return float(np.sqrt(rows.mean_square(residuals / self._spread)))

    def enter(self, name: str, fit: Fitter, may_mix: bool = True) -> Entry | None:
        """Fit a model and record it, unless it cannot be fitted to these rows."""
        try:
            return self.record(name, fit(self.training), may_mix, fit)
        except (ValueError, MemoryError) as failure:
            self._failures.append(failure)
            return None

    def record(
        self, name: str, fitted: Fitted, may_mix: bool, fit: Fitter | None = None
    ) -> Entry | None:
        """Score a model of the training rows, unless it has no held-out prediction."""
        errors = (self._predict(fitted) - self._judged.values) / self._spread
        scored = np.asarray(np.isfinite(errors).all(axis=1))
        if not self.entries:
            errors[~scored] = 1
        elif not scored.any():
            return None
        elif not scored.all():
            others = self.leader.errors
            losses = Losses(self._weights[scored], self._units[scored])
            pairs = zip(errors[scored].T[:, :, None], others[scored].T[:, :, None], strict=True)
            errors[~scored] = np.sqrt([sum(losses.ratio(*two)) for two in pairs]) * others[~scored]
        if self.crossings and fitted.linear is None:
            # Units and splines learn a level from the rest of a grid, whatever they do in between.
            wiggle = wiggle_between_levels(network_of(fitted), self.crossings) / self._spread
            errors = np.copysign(np.hypot(errors, wiggle), errors)
        error, may_mix = self._losses.of(errors) ** 0.5, may_mix and fitted.parts[0].degree <= 1
        entry = Entry(name, fitted, cost_of(fitted), errors, scored, error, may_mix, fit)
        self.entries.append(entry)
        return entry

    def _predict(self, fitted: Fitted) -> Array:
        """Return held-out predictions at the judged rows; NaN where there are none."""
        if self.is_split:
            return predictor(network_of(fitted))(self._judged.points)
        predictions = np.full_like(self._judged.values, np.nan)
        if fitted.held_out:
            rows, known = fitted.held_out()
            numbers = np.asarray(self._judged.numbers), np.asarray(rows.numbers)
            _, here, there = np.intersect1d(*numbers, assume_unique=True, return_indices=True)
            predictions[here] = known[there]
        return predictions

    def _finish(self, members: list[Entry]) -> list[Fitted]:
        """Return the members, fitted to all the rows as far as the limits allow."""
        fits = [one.fitted for one in members]
        spare = self.limits.for_terms - sum(one.cost for one in members)
        for k, one in enumerate(members if self.is_split else ()):
            if one.fitted.refit and time.monotonic() < self.limits.deadline:
                try:
                    whole = one.fitted.refit(self.rows)
                except (ValueError, MemoryError):
                    continue
                if (more := cost_of(whole) - one.cost) <= spare:
                    fits[k], spare = whole, spare - more
        return fits

    def _eligible(self) -> list[Entry]:
        """Return the models that may win."""
        if not self._must_follow_rows:
            return self.entries
        misfits = [(one, self.misfit(one)) for one in self.entries]
        least = min((m for one, m in misfits if one.cost <= self.limits.for_terms), default=np.inf)
        limit = LACK_OF_FIT * max(least, tuned.CLEAN_ERROR)
        return [one for one, misfit in misfits if misfit <= limit]

    def winner(self) -> tuple[Fitted, Trials]:
        """Return the cheapest blend that is within chance of the best, and the record."""
        entries, max_cost = self._eligible(), self.limits.for_terms
        if not entries:
            raise self._failures[0]
        if (costs := np.array([one.cost for one in entries])).min() > max_cost:
            message = "{max_cost} is {given:g}, but even a constant costs {least:.3g} nanoseconds."
            cheapest = costs.min() + self.limits.overhead
            raise InputError(message, given=self.limits.max_cost, least=cheapest)
        may_mix = [one.may_mix and self.is_close(one) for one in entries]
        least = self.least_errors.clip(tuned.EXACT_ERROR)
        scales = np.minimum(least.max() / least, tuned.MOST_OUTPUT_SCALE)
        errors = [scales * one.errors for one in entries]
        blend = choose_blend(errors, costs, may_mix, self._losses, max_cost)
        members, weights = [entries[k] for k in blend.members], blend.weights.tolist()
        fits = [
            fitted._replace(refit=fitted.refit or one.fit)
            for fitted, one in zip(self._finish(members), members, strict=True)
        ]
        scored = np.flatnonzero(np.any([one.scored for one in members], 0) & ~self._is_beside)
        misses = sum(w * one.errors[scored] for one, w in zip(members, weights, strict=True))
        rows = replace(self._judged.take(scored), gradients=None)
        held_out = HeldOut(rows, rows.values + misses * np.nan_to_num(self._spread, posinf=0))
        fitted = blend_fits(fits, weights)._replace(held_out=lambda: held_out)
        shares = {id(one): weight for one, weight in zip(members, weights, strict=True)}
        return fitted, Trials(
            Trial(one.name, one.error, one.cost + self.limits.overhead, shares.get(id(one), 0.0))
            for one in self.entries
        )
