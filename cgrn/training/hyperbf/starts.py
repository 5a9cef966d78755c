"""Where tuning starts. From too wide a kernel, fine detail looks like noise, and stays noise."""

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.types import Array
from cgrn.algebra.arrays import apply_map
from cgrn.data.observations import Observations
from cgrn.selection.detail import has_detail
from cgrn.training.hyperbf.blocks import leave_out
from cgrn.training.hyperbf.candidates import Comparison, SiteCenters
from cgrn.training.hyperbf.tuning import pick_blocks
from cgrn.tuned import SMALL_BLOCK
from cgrn.tuned import hyperbf as tuned

_SPACED_SITES = 64


def narrower(comparison: Comparison, start: SiteCenters, axis: int | None = None) -> SiteCenters:
    """Return the start or, if that clearly errs less, one narrower along all axes or only one.

    Widths shrink by `WIDTH_RUNG` until the kernel barely reaches from a site to the next.
    """
    rows, rungs, gaps = comparison.rows, [start], comparison.levels.gaps
    is_scaled = np.arange(len(gaps)) == axis if axis is not None else np.ones(len(gaps), bool)
    if start.metric == "diagonal":
        is_scaled[list(comparison.levels.coarse)] = False
    while is_scaled.any() and start.kernel.has_width and len(rungs) < tuned.MOST_RUNGS:
        W = rungs[-1].W * np.where(is_scaled, tuned.WIDTH_RUNG, 1)
        if _spacing(apply_map(W, rows.points)) > tuned.NARROWEST_START:
            break
        rungs.append(start._replace(W=W))
    if len(rungs) == 1:
        return start
    blocks = pick_blocks(comparison, rows, start.W, SMALL_BLOCK, 2)

    def loss(model: SiteCenters) -> float:
        return rows.mean_square(leave_out(model, rows, blocks).errors)

    trials = [[rung._replace(smoothing=s) for s in tuned.RUNG_SMOOTHINGS] for rung in rungs]
    losses = np.array([list(map(loss, models)) for models in trials])
    # The widest of those that are about as good as the best.
    rung = int(np.argmax(tuned.NARROWER_GAIN * losses.min(axis=1) <= losses.min()))
    return trials[rung][losses[rung].argmin()] if rung > 1 else start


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
