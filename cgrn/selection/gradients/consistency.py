"""Refusing gradients that contradict the values: a wrong sign or unit, or swapped columns.

Between two runs, the change in the value is the integral of the gradient along the way. Each column
of the gradients is interpolated on its own, without the values, and integrated between neighbours.
Noise, jumps and sparse data all make the sums miss, so a miss alone proves nothing. Columns are
blamed only if a repair removes nearly all of it, and is far larger than the doubt in the integrals.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY, spreads
from cgrn.algebra.threads import serial_blas
from cgrn.bases.kernels import KernelBasis
from cgrn.data.coverage import count_levels
from cgrn.data.features import is_plain, transform
from cgrn.data.gradients import slopes_of
from cgrn.data.observations import Observations
from cgrn.data.sites import merge_sites
from cgrn.errors import IllConditioned, InputError
from cgrn.model import angles
from cgrn.model.kernels import get_kernel
from cgrn.model.kinds import Category, Kinds
from cgrn.model.transforms import owners, take_logs
from cgrn.selection.linear_fit import fit_linear
from cgrn.tuned import gradients as tuned

_GAUSS_NODES = 0.5 + np.array([-1, 1]) / np.sqrt(12)  # exact for a cubic slope
Repair = dict[int, tuple[int, float]]  # for a column: the one that stands in for it, and its factor


def check_gradients(rows: Observations, inputs: Kinds, outputs: Kinds) -> None:
    """`refuse_contradictions` in the user's units, and in those of the fit if they differ.

    A logarithm evens out slopes that span decades, and an angle's cosine does not wrap. A level's
    indicator takes up the change in the value from one level to another.
    """
    slopes, q = slopes_of(rows)[0].copy(), len(outputs)
    slopes[:, list(angles.periods(outputs))] = np.nan
    refuse_contradictions(replace(rows, gradients=slopes))
    if is_plain(inputs) and is_plain(outputs):
        return
    seen = transform(inputs, outputs, rows)
    levels = seen.points[:, [isinstance(inputs[j], Category) for j in owners(inputs)]]
    points = np.hstack([take_logs(inputs, rows.points), levels])
    slopes = np.dstack([slopes_of(seen)[0][:, :q], np.full((len(rows), q, len(levels.T)), np.nan)])
    refuse_contradictions(Observations(points, seen.values[:, :q], gradients=slopes))


@serial_blas()
def refuse_contradictions(rows: Observations) -> None:
    """Raise InputError, with the columns at fault, if the gradients contradict the values."""
    assert rows.gradients is not None
    q = rows.values.shape[1]
    for output in range(0, q, -(-q // tuned.CHECKED_OUTPUTS)):
        known = np.flatnonzero(np.isfinite(rows.gradients[:, output]).any(axis=1))
        known = known[np.unique(rows.points[known], axis=0, return_index=True)[1]]
        some = np.random.default_rng(0).permutation(known)[: tuned.CHECKED_RUNS]
        if len(some) < tuned.FEWEST_CHECKED:
            continue
        paths = _Paths(rows.points[some], rows.values[some, output], rows.gradients[some, output])
        if repair := paths.find_repair():
            raise _contradiction(repair, output if q > 1 else None)


def _interpolate(x: Array, gradients: Array, points: Array) -> tuple[Array, Array]:
    """Return each column at these points, and its leave-one-out error; or 0 and NaN."""
    values, errors = np.zeros_like(points), np.full(x.shape[1], np.nan)
    patterns, pattern = np.unique(np.isfinite(gradients), axis=1, return_inverse=True)
    for i, is_known in enumerate(patterns.T):
        if is_known.sum() < tuned.FEWEST_CHECKED:
            continue
        columns = np.flatnonzero(pattern.ravel() == i)
        table = np.ascontiguousarray(gradients[np.ix_(is_known, columns)])
        sites = merge_sites(Observations(x[is_known], table), same_units=True)
        W = sites.span.restrict(np.full(x.shape[1], tuned.CHECK_RADIUS / np.sqrt(x.shape[1])))
        with suppress(IllConditioned):
            fit = fit_linear(
                KernelBasis.at_sites(get_kernel("matern32"), sites, W, 0), sites, "auto"
            )
            values[:, columns], errors[columns] = fit.at(points), fit.loo_error()
    return values, errors


class _Paths:
    """Straight paths from each run to a few others, near and less near, for one output."""

    def __init__(self, points: Array, y: Array, gradients: Array) -> None:
        widths, size = spreads(points), np.ptp(y) or 1
        self._widths = np.where(widths > 0, widths, 1)
        x = (points - points[0]) / self._widths
        ranks = [rank + 1 for rank in tuned.PATH_RANKS if rank <= max(len(x) // 4, 2)]
        first, last = np.arange(len(x)).repeat(len(ranks)), KDTree(x).query(x, ranks)[1].ravel()
        self._steps, self._changes = x[last] - x[first], (y[last] - y[first]) / size
        self._shortest = slice(0, None, len(ranks))
        nodes = np.vstack([x[first] + node * self._steps for node in _GAUSS_NODES] + [x])
        slopes, errors = _interpolate(x, gradients * (self._widths / size), nodes)
        early, late, at_runs = np.split(slopes, [len(first), 2 * len(first)])
        self._slopes, self._known = (early + late) / 2, np.flatnonzero(~np.isnan(errors))
        self._terms = self._slopes * self._steps
        # A slope that changes much along a path may do anything in between.
        doubts = np.hypot(errors, tuned.DOUBT_OF_A_CHANGE * (at_runs[last] - at_runs[first]))
        self._doubts = tuned.CHECK_DEVIATIONS * np.linalg.norm(doubts * self._steps, axis=0)
        self._has_few_levels = count_levels(x) <= tuned.UNTELLING_LEVELS
        # What columns with no gradient add to the value is taken out, as far as it is linear.
        unknown = self._steps * np.isnan(errors)
        self._unknown = linalg.orth(unknown) if unknown.any() else unknown[:, :0]
        self._freedom = len(x) - 1 - self._unknown.shape[1]

    def find_repair(self) -> Repair:
        """Return the repair that the values clearly ask for, or an empty one.

        One factor for all columns is tried, and then more and more columns, each on its own.
        """
        miss, change = linalg.norm(self._misses({})), linalg.norm(self._changes)
        if self._freedom < 2 or miss <= tuned.LEAST_MISS * change:
            return {}
        [factor] = self._regress(self._changes, self._terms.sum(axis=1, keepdims=True))
        tried = [(self._beyond_doubt({int(j): (int(j), factor) for j in self._known}), 1)]
        repair: Repair = {}
        while len(repair) < min(len(self._known), self._freedom // 2, tuned.MOST_BLAMED):
            repair = self._refitted(repair | self._next_repair(repair))
            kept = self._refitted(self._beyond_doubt(repair))
            tried.append((kept, len(kept)))
        repair, count = min(tried, key=lambda entry: self._log_chance(*entry))
        return repair if self._log_chance(repair, count) < np.log(tuned.FALSE_ALARM) else {}

    def _without_unknown(self, table: Array) -> Array:
        return np.asarray(table - self._unknown @ (self._unknown.T @ table))

    def _regress(self, wanted: Array, design: Array) -> Array:
        design = self._without_unknown(design)
        sizes = np.linalg.norm(design, axis=0) + TINY
        return np.asarray(np.linalg.lstsq(design / sizes, self._without_unknown(wanted))[0] / sizes)

    def _repaired(self, repair: Repair) -> Array:
        """Return each column's part of the change along each path, (paths, columns)."""
        terms: Array = self._terms.copy()
        for j, (i, factor) in repair.items():
            terms[:, j] = factor * self._slopes[:, i] * self._steps[:, j]
        return terms

    def _misses(self, repair: Repair) -> Array:
        return self._without_unknown(self._changes - self._repaired(repair).sum(axis=1))

    def _refitted(self, repair: Repair) -> Repair:
        """Return the repair with the best factors on the columns that stand for themselves."""
        own = [j for j, (i, _) in repair.items() if i == j]
        rest = self._misses(repair | {j: (j, 0.0) for j in own})
        factors = self._regress(rest, self._terms[:, own]) if own else np.empty(0)
        return repair | {j: (j, float(factor)) for j, factor in zip(own, factors, strict=True)}

    def _next_repair(self, repair: Repair) -> Repair:
        """Return the best for one more column: a multiple of itself, or another as it stands."""
        free = np.setdiff1d(self._known, [*repair])
        steps, places = self._steps[:, free], (np.arange(len(free)), free)
        wanted = self._misses(repair)[:, None] + self._terms[:, free]
        cross, squares = (wanted * steps).T @ self._slopes, steps.T**2 @ self._slopes**2
        factors = self._widths[free, None] / self._widths
        factors[places] = cross[places] / (squares[places] + TINY)
        left = np.square(wanted).sum(axis=0)[:, None] + factors * (factors * squares - 2 * cross)
        j, i = np.unravel_index(left.argmin(), left.shape)
        return {int(free[j]): (int(i), float(factors[j, i]))}

    def _beyond_doubt(self, repair: Repair) -> Repair:
        """Return the part of a repair that the error of the integrals cannot account for.

        Between a few levels, slopes say too little of the way: only a change of sign counts there.
        """
        sizes = np.linalg.norm(self._repaired(repair) - self._terms, axis=0)
        least = np.maximum(self._doubts, tuned.LEAST_REPAIR * np.linalg.norm(self._terms, axis=0))
        # Parts that far exceed their sum only cancel each other, as on a track.
        most = tuned.MOST_REPAIR * linalg.norm(self._misses({}))
        return {
            j: (i, factor)
            for j, (i, factor) in repair.items()
            if least[j] < sizes[j] < most
            and not (self._has_few_levels[j] and (i != j or abs(factor + 1) > tuned.LEAST_REPAIR))
        }

    def _log_chance(self, repair: Repair, count: int) -> float:
        """Return about the log of the chance that `count` free choices do as well.

        It is infinite if the repair leaves too much, overall or on the shortest paths, which a jump
        seldom crosses. A miss that lies in a few paths counts as that few runs.
        """
        after, before, n = self._misses(repair), self._misses({}), self._freedom
        left = (after @ after + TINY) / (before @ before)
        near = [np.median(abs(misses[self._shortest])) for misses in (after, before)]
        if left * n > tuned.MOST_LEFT * (n - count) or near[0] > tuned.MOST_LEFT_NEAR * near[1]:
            return np.inf
        kurtosis = np.mean((before / np.sqrt(np.mean(before**2))) ** 4)  # 3, if they are normal
        n *= min(3 / kurtosis, 1)
        return float((n - count) / 2 * np.log(left) + 2 * count * np.log(1 + len(self._known)))


def _contradiction(repair: Repair, output: int | None) -> InputError:
    """Return the error. The first column of the repair is the most to blame."""
    (j, (i, factor)), is_one = next(iter(repair.items())), len(repair) == 1
    message = (
        f"The {{gradients}} by {'column' if is_one else 'columns'} {{columns}} contradict the "
    )
    message += "values." if output is None else f"values of output {output}."
    subject = "They" if is_one else "Those by the first"
    if i != j:
        message += " They seem to be in the wrong order."
    else:
        message += f" {subject} would agree if multiplied by about {factor:.2g}."
    remedies = ["check their sign, their units and the order of the columns", "pass NaN for them"]
    return InputError(message, remedies, columns=list(repair))
