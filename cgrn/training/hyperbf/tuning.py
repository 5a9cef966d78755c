"""The metric and smoothing that minimise the leave-one-out error, with a centre at every site.

Penalties keep them from what that error cannot see: rounding noise, and swings between levels.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.gradients import kernel_gradients
from cgrn._native.threads import for_each
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import EPSILON, completed, product
from cgrn.algebra.threads import map_blocks
from cgrn.data.observations import Observations
from cgrn.selection import leave_one_out as loo
from cgrn.training.hyperbf.blocks import factor_model, partition, system, take_block
from cgrn.training.hyperbf.candidates import Comparison, SiteCenters
from cgrn.training.hyperbf.levels import Band
from cgrn.tuned import hyperbf as limits


class Tuned(NamedTuple):
    """A model, and how it did on the blocks that it was tuned on."""

    model: SiteCenters
    loss: float  # the mean squared error at sites left out
    likelihood: float  # the REML score, for each site
    penalty: float  # for leaving its `Band`, if it was held to that; for each site


class Restraints(NamedTuple):
    """What a block's coefficients c are held to."""

    longest: float = np.inf  # the largest |c| of any output
    band: Band | None = None
    tolerance: float = 1.0  # the mean square `Band.excess` that costs as much as the error does


_FREE = Restraints()


def score_metric(
    model: SiteCenters, weight: float, rows: Observations, restraints: Restraints = _FREE
) -> tuple[Any, ...]:
    """Return the score, its derivatives in the smoothing and W, and the sums that `Tuned` needs."""
    (kernel, z, P, _), n = system(model, rows), len(rows)
    by_W, for_band = np.zeros_like(model.W), 0.0

    def penalty(c: Array) -> tuple[float, Array]:
        nonlocal by_W, for_band
        squares = np.square(c).sum(axis=0) + 1e-100
        logs = np.log(np.maximum(np.sqrt(squares) / restraints.longest, 1))
        value, by_c = (
            limits.NOISE_PENALTY * logs @ logs,
            limits.NOISE_PENALTY * 2 * logs * c / squares,
        )
        if restraints.band:
            excess, more, by_map = restraints.band.score(kernel, model.W, model.degree, rows, c)
            ratio = 1 + excess / (limits.BAND_PENALTY * restraints.tolerance)
            for_band, slope = limits.BAND_PENALTY * np.log(ratio), 1 / restraints.tolerance / ratio
            by_c, by_W = by_c + slope * more, n * slope * by_map
        return n * (value + for_band), n * by_c

    score = loo.score_block(kernel, z, P, rows, model.smoothing, weight, penalty)
    symmetric, left, right = map(np.ascontiguousarray, (score.symmetric, score.left, score.right.T))
    by_z = 2 * np.add(*kernel_gradients(kernel, z, z, symmetric))
    by_z += np.add(*kernel_gradients(kernel, z, z, left, right))
    sums = np.square(score.errors).mean(axis=1).sum(), score.likelihood, n * for_band
    return score.value, score.by_smoothing, by_W + product(by_z.T, rows.points), np.array(sums)


def pick_blocks(
    comparison: Comparison, rows: Observations, W: Array, size: int, count: int
) -> list[Indices]:
    """Return at most this many blocks of about this size, from all over the rows."""
    parts = partition(rows, W, size, comparison.levels.spanned())
    return [parts[i] for i in np.unique(np.linspace(0, len(parts) - 1, count).round().astype(int))]


def band_excess(comparison: Comparison, model: SiteCenters, size: int) -> float:
    """Return the model's `Band.excess`, on some blocks of this size."""
    squares = []
    for chosen in pick_blocks(comparison, comparison.rows, model.W, size, 4):
        band = Band(comparison.levels, (block := comparison.rows.take(chosen)).points)
        c = block.weighted(factor_model(model, block)[1][2])
        squares.append(band.score(model.kernel, model.W, model.degree, block, c)[0])
    return float(np.mean(squares))


def _restraints(comparison: Comparison, model: SiteCenters, block: Observations) -> Restraints:
    """Return the block's share of what `rounding_noise` allows, for kernels that are at most 1."""
    longest = comparison.options.rounding_noise / (limits.PEAK_OVER_TERMS * EPSILON)
    longest *= limits.NOISE_AIM * np.sqrt(len(block) / comparison.n_sites)
    restraints = Restraints(longest if model.kernel.has_width else np.inf)
    if model.tolerance is None:
        return restraints
    return Restraints(restraints.longest, Band(comparison.levels, block.points), model.tolerance)


def _tune_one(comparison: Comparison, rows: Observations, effort: Any, start: SiteCenters) -> Tuned:
    """Tune one start. `effort` is (sites in a block, blocks, evaluations).

    The parameters p give diag(exp(p)) W or, for a full metric, W + p @ completed(W).
    """
    (rank, d), metric = start.W.shape, start.metric
    blocks = [take_block(rows, at) for at in pick_blocks(comparison, rows, start.W, *effort[:2])]
    jobs = [(block, _restraints(comparison, start, block)) for block in blocks]
    n, size = (
        sum(map(len, blocks)),
        {"fixed": 0, "scalar": 1, "diagonal": rank}.get(metric, rank * d),
    )
    # A full change is in a frame whose first rows are W's, so that a wide W can turn.
    frame = completed(start.W) if metric == "full" else start.W
    n_left_out = sum(len(b) if b.groups is None else b.groups.max() + 1 for b in blocks)
    weight = loo.likelihood_weight(n_left_out, size + 1)

    def score(smoothing: float, p: Array) -> tuple[float, float, Array, Tuned]:
        if metric == "full":
            W = start.W + product(p.reshape(rank, d), frame)
        else:
            W = np.exp(p)[:, None] * start.W if size else start.W
        model = start._replace(W=W, smoothing=smoothing)
        scores = for_each(lambda job: score_metric(model, weight, *job), jobs)
        value, by_smoothing, by_W, sums = (
            np.sum(part, 0) / n for part in zip(*scores, strict=True)
        )
        if model.kernel.has_width:
            penalty, its_gradient = comparison.levels.narrowness(W)
            value, by_W = value + penalty, by_W + its_gradient
        by_p = product(by_W, frame.T).ravel() if metric == "full" else np.sum(by_W * W, axis=1)
        by_p = by_p if metric in ("full", "diagonal") else np.full(size, by_p.sum())
        return value, by_smoothing, by_p, Tuned(model, *sums)

    if effort[2] == 1:
        return score(start.smoothing, np.zeros(size))[3]
    prior, bounds = tuned.METRIC_PRIORS[metric] / n, (*tuned.METRIC_LIMITS, effort[2])
    try:
        best = loo.minimize_score(score, start.smoothing, size, prior, bounds, comparison.has_time)
    except KeyboardInterrupt:
        comparison.stop()  # or the other threads would run to their end
        raise
    return best or Tuned(start, np.inf, np.inf, 0)


def tune(comparison: Comparison, starts: list[SiteCenters], size: int, stage: str) -> list[Tuned]:
    """Tune from each start, side by side, on blocks of this size, for one of `TUNING`.

    A metric that starts from moving centres has many parameters, so it must not see the held-out
    rows, which it is compared on.
    """
    (trials, blocks), is_large = limits.TUNING[stage], len(comparison.rows) > tuned.BLOCK_SITES
    rows = comparison.training if stage in ("rescaling", "mixing") else comparison.rows
    task = partial(_tune_one, comparison, rows, (size, blocks * (1 + is_large), trials))
    return map_blocks(task, list(comparison.in_time(starts)))
