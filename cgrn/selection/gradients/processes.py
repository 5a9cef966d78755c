"""The most likely kernels and metrics, for standardized sites with gradients."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY, product
from cgrn.algebra.threads import map_blocks
from cgrn.data.gradients import Equations, alike_outputs, slopes_of
from cgrn.data.metrics import radius
from cgrn.data.observations import Observations
from cgrn.model.kernels import Kernel
from cgrn.selection.gradients.likelihood import Process, tune_process
from cgrn.tuned import gradients as tuned


def _bends(sites: Observations) -> Array:
    """Return the gradients by the inputs, less their medians, as rows with no wild entry.

    Under a kernel G(|W d|), their covariance is a multiple of W'W: see [1]_.

    References
    ----------
    .. [1] P. G. Constantine, E. Dow and Q. Wang, "Active subspace methods in theory and practice:
       applications to kriging surfaces", SIAM J. Scientific Computing 36(4), A1500-A1524, 2014.
    """
    gradients, directions = slopes_of(sites)
    known = np.where(np.isfinite(gradients).any(axis=0), gradients, 0)
    offsets = known - np.nanmedian(known, axis=0)
    most = tuned.WILD_SLOPE * np.nanquantile(abs(offsets), tuned.USUAL_SLOPE, axis=0)
    bends = np.nan_to_num(offsets.clip(-most, most)) @ directions
    return np.asarray(bends.reshape(-1, directions.shape[2]))


def _first_metric(sites: Observations, metric: str, rank: int | None) -> Array:
    """Return W, (rank, inputs), from how much the gradient varies in each direction."""
    d = sites.points.shape[1]
    if metric == "scalar":
        return np.eye(d)
    bends = _bends(sites)
    sizes, axes = np.linalg.norm(bends, axis=0), np.eye(d)
    if metric == "full":
        squares, axes = linalg.eigh(bends.T @ bends)
        sizes, axes = np.sqrt(abs(squares[::-1])), axes[:, ::-1]
    # An input with no known slope may matter as much as any other.
    is_blind = (metric != "full") & ~(abs(np.isfinite(sites.gradients) @ sites.directions) > 0).any((0, 1))  # type: ignore[arg-type]
    sizes = np.where(is_blind | (not sizes.any()), 1, sizes / max(sizes.max(), TINY))
    lengths = np.maximum(sizes**tuned.BEND_POWER, tuned.LEAST_LENGTH)
    return np.ascontiguousarray((lengths[:, None] * axes.T)[:rank])


def _blocks(sites: Observations, W: Array, size: int, count: int) -> list[Equations]:
    """Return up to `count` compact sets of sites, each with about `size` equations."""
    sets = [outputs[: tuned.MOST_TUNED_OUTPUTS] for outputs in alike_outputs(sites)]
    per_site = 1 + np.isfinite(slopes_of(sites)[0]).any(axis=1).sum(axis=1)
    order = KDTree(product(sites.points, W.T)).indices
    n_parts = min(-(-per_site.sum() // size), len(sites))
    parts = per_site[order].cumsum() * n_parts // (per_site.sum() + 1)
    labels = np.unique(parts)
    picked = np.unique(labels[(2 * np.arange(count) + 1) * len(labels) // (2 * count)])
    return [
        Equations.of(sites.take(order[parts == part]), outputs)
        for part in picked
        for outputs in sets[: tuned.MOST_TUNED_SETS]
    ]


def likely_processes(
    sites: Observations,
    kernels: Sequence[tuple[Kernel, int]],
    metric: str,
    rank: int | None,
    has_time: Callable[[], bool],
) -> list[tuple[Process, str]]:
    """Return a process for each kernel and degree, with its kind of metric, the most likely first.

    Under the metric "auto", a full one must beat the diagonal by Akaike's criterion.
    """
    noise = np.full(1 + slopes_of(sites)[0].shape[2], tuned.FIRST_NOISE)
    kind, d = "diagonal" if metric == "auto" else metric, sites.points.shape[1]
    W = _first_metric(sites, kind, rank)
    blocks = _blocks(sites, W, *tuned.SCREENING_BLOCKS)

    def tune(start: Process, kind: str, blocks: list[Equations]) -> Process:
        return tune_process(start, kind, blocks, tuned.TUNING_STEPS, has_time)

    def from_scratch(kernel: Kernel, degree: int, W: Array, kind: str) -> Process:
        radii = np.array(tuned.FIRST_RADII) / radius(sites.points, W)
        starts = [Process(kernel, degree, r * W, noise) for r in radii]
        starts = [tune_process(start, kind, blocks, 1, has_time) for start in starts]
        return tune(min(starts, key=lambda process: process.score), kind, blocks)

    tried = map_blocks(lambda entry: (from_scratch(*entry, W, kind), kind), kernels)
    tried.sort(key=lambda entry: entry[0].score)
    best, n = tried[0][0], sum(len(block.site) for block in blocks)
    if metric == "auto" and d > 1 and has_time():
        full = from_scratch(best.kernel, best.degree, _first_metric(sites, "full", None), "full")
        if n * (best.score - full.score) > tuned.PRICE_OF_MIXING * d * (d - 1) / 2:
            tried.insert(0, (full, "full"))
    if sum(len(block.site) for block in blocks) < np.isfinite(sites.gradients[:, 0]).sum() / 2:  # type: ignore[index]
        best, kind = tried[0]
        tried[0] = tune(best, kind, _blocks(sites, best.W, *tuned.FINAL_BLOCKS)), kind
    return tried
