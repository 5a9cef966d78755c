"""Refusing gradients that contradict the values: a wrong sign or unit, or swapped columns.

Between two runs, the change in the value is the integral of the gradient along the way. Each column
of the gradients is interpolated on its own, without the values, and integrated between neighbours.
Noise, jumps and sparse data all make the sums miss, so a miss alone proves nothing. Columns are
blamed only if a multiple of some column, put in their place, removes nearly all of it.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, spreads
from cgrn.algebra.threads import serial_blas
from cgrn.bases.kernels import KernelBasis
from cgrn.data.observations import Observations
from cgrn.data.sites import merge_sites
from cgrn.errors import IllConditioned, InputError
from cgrn.model.kernels import get_kernel
from cgrn.selection.linear_fit import fit_linear
from cgrn.tuned import gradients as tuned

_GAUSS_NODES = 0.5 + np.array([-1, 1]) / np.sqrt(12)  # exact for a cubic slope
Repair = dict[int, tuple[int, float]]  # for a column: the one that stands in for it, and its factor


class _Paths(NamedTuple):
    """Straight paths between runs, in standardized inputs, for one output."""

    n_runs: int
    steps: Array  # (paths, columns)
    changes: Array  # of the value, (paths,)
    slopes: Array  # the mean of each column's interpolated gradient; 0 if it is unknown
    errors: Array  # of that interpolation, at runs left out; NaN if it is unknown. (columns,)
    is_shortest: Array  # whether a path leads to the nearest run


@serial_blas()
def refuse_contradictions(rows: Observations) -> None:
    """Raise InputError, with the columns at fault, if the gradients contradict the values."""
    assert rows.gradients is not None
    q, widths = rows.values.shape[1], spreads(rows.points)
    for output in range(0, q, -(-q // tuned.CHECKED_OUTPUTS)):
        known = np.flatnonzero(np.isfinite(rows.gradients[:, output]).any(axis=1))
        known = known[np.unique(rows.points[known], axis=0, return_index=True)[1]]
        some = rows.take(np.random.default_rng(0).permutation(known)[: tuned.CHECKED_RUNS])
        if len(some) < tuned.FEWEST_CHECKED:
            continue
        x = (some.points - some.points[0]) / np.where(widths > 0, widths, 1)
        y, gradients = some.values[:, output], some.gradients[:, output] * widths  # type: ignore[index]
        size = np.ptp(y) or 1
        if repair := _find_repair(_follow(x, y / size, gradients / size)):
            raise _contradiction(repair, output if q > 1 else None)


def _follow(x: Array, y: Array, gradients: Array) -> _Paths:
    """Return paths from each run to a few others, near and less near."""
    ranks = [rank + 1 for rank in tuned.PATH_RANKS if rank <= max(len(x) // 4, 2)]
    last = KDTree(x).query(x, ranks)[1].ravel()
    first = np.repeat(np.arange(len(x)), len(ranks))
    steps = x[last] - x[first]
    nodes = np.vstack([x[first] + node * steps for node in _GAUSS_NODES])
    slopes, errors = np.zeros_like(steps), np.full(x.shape[1], np.nan)
    patterns, pattern = np.unique(np.isfinite(gradients), axis=1, return_inverse=True)
    for i, is_known in enumerate(patterns.T):
        if is_known.sum() < tuned.FEWEST_CHECKED:
            continue
        columns = np.flatnonzero(pattern.ravel() == i)
        sites = merge_sites(Observations(x[is_known], gradients[np.ix_(is_known, columns)]), True)
        W = sites.span.restrict(np.full(x.shape[1], tuned.CHECK_RADIUS / np.sqrt(x.shape[1])))
        with suppress(IllConditioned):
            basis = KernelBasis.at_sites(get_kernel("matern32"), sites, W, 0)
            fit = fit_linear(basis, sites, "auto")
            slopes[:, columns] = np.mean(np.split(fit.at(nodes), len(_GAUSS_NODES)), axis=0)
            errors[columns] = fit.loo_error()
    is_shortest = np.arange(len(first)) % len(ranks) == 0
    return _Paths(len(x), steps, y[last] - y[first], slopes, errors, is_shortest)


def _find_repair(paths: _Paths) -> Repair:
    """Return the repair that the values clearly ask for, or an empty one."""
    terms, is_known = paths.slopes * paths.steps, ~np.isnan(paths.errors)
    # What columns with no gradient add to the value is taken out, as far as it is linear.
    unknown = linalg.orth(paths.steps[:, ~is_known]) if not is_known.all() else terms[:, :0]
    freedom = paths.n_runs - 1 - unknown.shape[1]

    def solve(blamed: Indices, design: Array) -> tuple[Array, Array]:
        """Return the misses, with multiples of the design for these columns, and the multiples."""
        wanted = paths.changes - np.delete(terms, blamed, axis=1).sum(axis=1)
        wanted, design = (a - unknown @ (unknown.T @ a) for a in (wanted, design))
        sizes = np.linalg.norm(design, axis=0) + TINY
        factors = np.linalg.lstsq(design / sizes, wanted)[0] / sizes
        return wanted - design @ factors, factors

    def replace(sources: dict[int, int]) -> tuple[Array, Repair]:
        blamed, stand_ins = np.array([*sources.items()], np.intp).reshape(-1, 2).T
        misses, factors = solve(blamed, paths.slopes[:, stand_ins] * paths.steps[:, blamed])
        return misses, dict(zip(sources, zip(sources.values(), factors, strict=True), strict=True))

    def beyond_doubt(repair: Repair) -> Repair:
        """Return the part of a repair that interpolation's own error cannot account for."""
        kept = {}
        for j, (i, factor) in repair.items():
            doubt = tuned.CHECK_DEVIATIONS * paths.errors[j] * linalg.norm(paths.steps[:, j])
            change = linalg.norm(factor * paths.slopes[:, i] * paths.steps[:, j] - terms[:, j])
            if change > max(doubt, tuned.LEAST_REPAIR * linalg.norm(terms[:, j])):
                kept[j] = i, float(factor)
        return kept

    before = misses = replace({})[0]

    def log_chance(misses: Array, count: int) -> float:
        """Return about the log of the chance that so many free choices do as well; else inf."""
        left = (misses @ misses + TINY) / (before @ before + TINY)
        near = [np.median(abs(one[paths.is_shortest])) for one in (misses, before)]
        if left * freedom > tuned.MOST_LEFT * (freedom - count) or near[0] > near[1] / 2:
            return np.inf
        return float((freedom - count) / 2 * np.log(left) + 2 * count * np.log(1 + is_known.sum()))

    if freedom < 2 or linalg.norm(before) < tuned.LEAST_MISS * linalg.norm(paths.changes):
        return {}
    everywhere, [common] = solve(np.flatnonzero(is_known), terms.sum(axis=1, keepdims=True))
    repair = beyond_doubt({int(j): (int(j), common) for j in np.flatnonzero(is_known)})
    found, sources = [(log_chance(everywhere, 1), repair)], dict[int, int]()
    while len(sources) < min(is_known.sum(), freedom // 3, tuned.MOST_BLAMED):
        j, i = _best_swap(paths, misses, np.setdiff1d(np.flatnonzero(is_known), [*sources]))
        sources[j] = i
        misses, repair = replace(sources)
        if repair := beyond_doubt(repair):
            found.append((log_chance(replace({j: sources[j] for j in repair})[0], len(repair)), repair))
    chance, repair = min(found, key=lambda entry: entry[0] if entry[1] else np.inf)
    return repair if chance < np.log(tuned.FALSE_ALARM) else {}


def _best_swap(paths: _Paths, misses: Array, free: Indices) -> tuple[int, int]:
    """Return the column j, and the column i whose multiple in its place leaves the least miss."""
    steps = paths.steps[:, free]
    wanted = misses[:, None] + steps * paths.slopes[:, free]
    explained = ((wanted * steps).T @ paths.slopes) ** 2 / (steps.T**2 @ paths.slopes**2 + TINY)
    left = np.maximum(np.square(wanted).sum(axis=0)[:, None] - explained, 0)
    left[np.arange(len(free)), free] *= tuned.OWN_COLUMN_BONUS
    j, i = np.unravel_index(left.argmin(), left.shape)
    return int(free[j]), int(i)


def _contradiction(repair: Repair, output: int | None) -> InputError:
    """Return the error. The first column of the repair is the most to blame."""
    j, (i, factor) = next(iter(repair.items()))
    message = "The {gradients} by the columns {columns} contradict the values"
    message = message.replace("the columns", "column") if len(repair) == 1 else message
    message += "." if output is None else f" of output {output}."
    if i == j:
        subject = "They" if len(repair) == 1 else "Those by the first"
        message += f" {subject} would agree if multiplied by about {factor:.2g}."
    remedies = ["check their sign, their units and the order of the columns", "pass NaN for them"]
    return InputError(message, remedies, columns=list(repair))
