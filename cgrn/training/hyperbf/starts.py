"""Where tuning starts. From too wide a kernel, fine detail looks like noise, and stays noise."""

from operator import itemgetter

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.types import Array
from cgrn.algebra.arrays import apply_map
from cgrn.data.observations import Observations
from cgrn.selection.detail import has_detail
from cgrn.training.hyperbf.blocks import leave_out
from cgrn.training.hyperbf.candidates import Comparison, SiteCenters
from cgrn.training.hyperbf.tuning import pick_blocks
from cgrn.tuned import BLOCK_SITES, SMALL_BLOCK
from cgrn.tuned import hyperbf as tuned

_SPACED_SITES = 64
_LOSS = itemgetter(0)


def narrower(
    comparison: Comparison, start: SiteCenters, axes: list[int] | None = None
) -> SiteCenters | None:
    """Return a far narrower start, along all inputs or one of these, if it clearly errs less."""
    rows, d = comparison.rows, len(start.W)
    is_free = np.ones(d, bool)
    is_free[list(comparison.levels.coarse)] = start.metric != "diagonal"
    choices = [is_free] if axes is None else [np.arange(d) == j for j in axes if is_free[j]]
    step = tuned.WIDTH_RUNGS[axes is not None]
    ladders = [
        _ladder(rows.points, start.W, step ** is_scaled.astype(float)) for is_scaled in choices
    ]
    if not (ladders := [one for one in ladders if (one[-1] > tuned.REACH * start.W).any()]):
        return None
    blocks = pick_blocks(comparison, rows, start.W, SMALL_BLOCK, 1 + (len(rows) > BLOCK_SITES))

    def best_at(W: Array) -> tuple[float, SiteCenters]:
        models = (start._replace(W=W, smoothing=one) for one in tuned.RUNG_SMOOTHINGS)
        found = (leave_out(model, rows, blocks) for model in models)
        return min(((rows.mean_square(one.errors), one.model) for one in found), key=_LOSS)

    trials = [best_at(W) for W in [start.W, *(W for ladder in ladders for W in ladder[1:])]]
    near = min(loss for loss, model in trials if (model.W <= tuned.REACH * start.W).all())
    loss, best = min(trials, key=_LOSS)
    return best if loss < near * np.exp(-tuned.NARROWER_GAIN / sum(map(len, blocks))) else None


def _ladder(points: Array, W: Array, step: Array) -> list[Array]:
    """Return W, times the step again and again, while kernels reach from a site to the next."""
    rungs = [W]
    while step.max() > 1 and len(rungs) < tuned.MOST_RUNGS:
        if _spacing(apply_map(W := W * step, points)) > tuned.NARROWEST_START:
            break
        rungs.append(W)
    return rungs


def _spacing(z: Array) -> float:
    """Return the median distance from a point to the nearest other."""
    tree = KDTree(z, balanced_tree=False, compact_nodes=False)
    return float(np.median(tree.query(z[:: -(-len(z) // _SPACED_SITES)], [2])[0]))


def patterned_axis(comparison: Comparison, model: SiteCenters, size: int) -> int | None:
    """Return an input along which the model's errors follow each other, as noise would not."""
    blocks = pick_blocks(comparison, rows := comparison.rows, model.W, size, 4)
    residuals = Observations(rows.points, rows.weighted(leave_out(model, rows, blocks).errors))
    residuals = residuals.take(np.concatenate(blocks))
    return next((j for j in range(rows.points.shape[1]) if has_detail(residuals, j)), None)
