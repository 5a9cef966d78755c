"""The metric and smoothing that minimise the leave-one-out error, with a centre at every site.

Many sites are cut into compact blocks, since a site is predicted mostly by its neighbours.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from cgrn import tuned
from cgrn._native.gradients import kernel_gradients
from cgrn._native.matrices import monomials
from cgrn._native.threads import for_each
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import apply_map, completed, product
from cgrn.algebra.threads import map_blocks
from cgrn.bases.polynomials import n_monomials
from cgrn.data.observations import Observations
from cgrn.selection import leave_one_out as loo
from cgrn.solvers.interface import retry_tenfold
from cgrn.training.hyperbf.candidates import Comparison, SiteCenters

Tuned = tuple[SiteCenters, float]  # with its mean squared error


def _partition(rows: Observations, W: Array, most_rows: int) -> list[Indices]:
    """Return the rows in blocks that are compact under W: the leaves of a k-d tree, in runs."""
    if (count := -(-len(rows) // most_rows)) == 1:
        return [np.arange(len(rows))]
    return np.array_split(KDTree(apply_map(W, rows.points), most_rows // 8).indices, count)


def _system(model: SiteCenters, rows: Observations) -> tuple[Any, Array, Array, Observations]:
    """Return the kernel, the mapped points, the polynomials at them, and the rows."""
    P = monomials(rows.points, n_monomials(model.degree, rows.points.shape[1]))
    return model.kernel, apply_map(model.W, rows.points), P, rows


def block_residuals(model: SiteCenters, rows: Observations, size: int) -> tuple[SiteCenters, Array]:
    """Return the model, with more smoothing if need be, and leave-one-out errors within blocks."""
    errors, smoothing = np.empty_like(rows.values), model.smoothing
    for chosen in _partition(rows, model.W, size):
        system = _system(model, block := rows.take(chosen))

        def attempt(factor: float, system: Any = system, least: float = smoothing) -> Any:
            return factor * least, loo.factor_block(*system, factor * least)  # type: ignore[call-arg]

        (smoothing, (factors, _, c)), _ = retry_tenfold(attempt, "smoothing", tuned.JITTER_DECADES)
        diagonal = block.weighted(factors.inverse_diagonal()[:, None])
        errors[chosen] = -loo.loo_residuals(c, np.maximum(diagonal, 1e-100), 1)
    return model._replace(smoothing=smoothing), errors


def score_metric(model: SiteCenters, weight: float, rows: Observations) -> tuple[Any, ...]:
    """Return the score, its derivatives in the smoothing and W, and the squared LOO errors."""
    kernel, z, P, _ = _system(model, rows)
    score = loo.score_block(kernel, z, P, rows, model.smoothing, weight)
    symmetric, left, right = map(np.ascontiguousarray, (score.symmetric, score.left, score.right.T))
    by_z = 2 * np.add(*kernel_gradients(kernel, z, z, symmetric))
    by_z += np.add(*kernel_gradients(kernel, z, z, left, right))
    return score.value, score.by_smoothing, product(by_z.T, rows.points), score.squares


def _narrowness(model: SiteCenters, gaps: Array) -> tuple[float, Array]:
    """Return a penalty for not reaching from one level of an input to the next, and its gradient.

    On a grid, a kernel that reaches only along its own line has a small leave-one-out error, and is
    useless between the lines. The penalty is sum_j max(log(|W[:, j]| gaps[j]), 0)^2, for gaps the
    spacing of each input's levels.
    """
    lengths = np.linalg.norm(model.W, axis=0) + 1e-100
    excess = np.log(np.maximum(lengths * gaps, 1)) * model.kernel.has_width
    return np.sum(excess**2), 2 * excess * model.W / lengths**2


def _tune_one(comparison: Comparison, rows: Observations, effort: Any, start: SiteCenters) -> Tuned:
    """Tune one start. `effort` is (sites in a block, blocks, evaluations).

    The parameters p give diag(exp(p)) W or, for a full metric, W + p @ completed(W).
    """
    parts, (rank, d), metric = _partition(rows, start.W, effort[0]), start.W.shape, start.metric
    picked = np.unique(np.linspace(0, len(parts) - 1, effort[1]).round().astype(int))
    n = sum(map(len, blocks := [rows.take(parts[i]) for i in picked]))
    size = {"fixed": 0, "scalar": 1, "diagonal": rank, "full": rank * d}[metric]
    # A full change is in a frame whose first rows are W's, so that a wide W can turn.
    frame, weight = completed(start.W), loo.likelihood_weight(n, size + 1)

    def score(smoothing: float, p: Array) -> tuple[float, float, Array, Any]:
        if metric == "full":
            W = start.W + product(p.reshape(rank, d), frame)
        else:
            W = np.exp(p)[:, None] * start.W if size else start.W
        model = start._replace(W=W, smoothing=smoothing)
        scores = for_each(partial(score_metric, model, weight), blocks)
        value, by_smoothing, by_W, squares = (sum(part) / n for part in zip(*scores, strict=True))
        penalty, its_gradient = _narrowness(model, comparison.gaps)
        by_W += its_gradient
        by_p = product(by_W, frame.T).ravel() if metric == "full" else np.sum(by_W * W, axis=1)
        by_p = by_p if metric in ("full", "diagonal") else np.full(size, by_p.sum())
        return value + penalty, by_smoothing, by_p, (model, squares / rows.values.shape[1])

    prior, limits = tuned.METRIC_PRIORS[metric] / n, (*tuned.METRIC_LIMITS, effort[2])
    try:
        best = loo.minimize_score(score, start.smoothing, size, prior, limits, comparison.has_time)
    except KeyboardInterrupt:
        comparison.stop()  # or the other threads would run to their end
        raise
    return best or (start, np.inf)


def tune(comparison: Comparison, starts: list[SiteCenters], size: int, stage: str) -> list[Tuned]:
    """Tune from each start, side by side, on blocks of this size, for one of `tuned.TUNING`.

    A metric that starts from moving centres has many parameters, so it must not see the held-out
    rows, which it is compared on.
    """
    (trials, blocks), is_large = tuned.TUNING[stage], len(comparison.rows) > tuned.BLOCK_SITES
    rows = comparison.rows if stage in ("screening", "final") else comparison.training
    task = partial(_tune_one, comparison, rows, (size, blocks * (1 + is_large), trials))
    return map_blocks(task, list(comparison.in_time(starts)))
