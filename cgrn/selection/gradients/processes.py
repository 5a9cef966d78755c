"""The most likely kernels and metrics, for standardized sites with gradients."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, product
from cgrn.algebra.threads import map_blocks, serial_blas
from cgrn.data.gradients import (
    Equations,
    equations_per_row,
    slopes_of,
    typical_slopes,
    usual_sizes,
    weighed_sets,
)
from cgrn.data.metrics import radius
from cgrn.data.observations import Observations
from cgrn.model.kernels import Kernel
from cgrn.selection.gradients.likelihood import (
    Blocks,
    Process,
    count_equations,
    settle_noise,
    tune_metric,
)
from cgrn.tuned import gradients as tuned

_SCORE = attrgetter("score")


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
    most = tuned.WILD_SLOPE * usual_sizes(offsets)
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
    gradients, directions = slopes_of(sites)
    # An input with no known slope may matter as much as any other.
    is_blind = (metric != "full") & ~(np.isfinite(gradients) @ directions).any(axis=(0, 1))
    sizes = np.where(is_blind | (not sizes.any()), 1, sizes / max(sizes.max(), TINY))
    lengths = np.maximum(sizes**tuned.BEND_POWER, tuned.LEAST_LENGTH)
    return np.ascontiguousarray((lengths[:, None] * axes.T)[:rank])


def _blocks(sites: Observations, sets: list[Indices], W: Array, size: int, count: int) -> Blocks:
    """Return up to `count` compact groups of sites, with the work of `size` equations in each."""
    per_site = 1 + np.isfinite(slopes_of(sites)[0]).any(axis=1).sum(axis=1)
    order = KDTree(product(sites.points, W.T)).indices
    n_parts = min(np.ceil(per_site.sum() * np.cbrt(len(sets)) / size), len(sites))
    parts = per_site[order].cumsum() * n_parts // (per_site.sum() + 1)
    labels = np.unique(parts)
    picked = np.unique(labels[(2 * np.arange(count) + 1) * len(labels) // (2 * count)])
    groups = [sites.take(order[parts == part]) for part in picked]
    return [[Equations.of(some, k[: tuned.MOST_TUNED_OUTPUTS]) for some in groups] for k in sets]


class ProcessSearch:
    """Tunes processes on standardized sites. Kernels come with the degrees of their polynomials."""

    def __init__(
        self, sites: Observations, metric: str, rank: int | None, has_time: Callable[[], bool]
    ) -> None:
        self._sites, self._rank, self._has_time = sites, rank, has_time
        self._may_mix = metric == "auto" and sites.points.shape[1] > 1
        self._metric = "diagonal" if metric == "auto" else metric
        self._W = _first_metric(sites, self._metric, rank)
        self._sets = weighed_sets(sites)[: tuned.MOST_WEIGHED_OUTPUTS]
        self._blocks = _blocks(sites, self._sets, self._W, *tuned.SCREENING_BLOCKS)

    @serial_blas()
    def run(self, kernels: Sequence[tuple[Kernel, int]]) -> list[Process]:
        """Return the most likely few.

        The likelihood has two kinds of optimum: one takes what is rough in the slopes for signal,
        and one for noise. Starts come from both sides.
        """
        blocks, (n, d) = self._blocks, self._sites.points.shape
        tried = self._each(kernels, self._metric, self._W, blocks)
        if n > d + tuned.SPARE_VALUES:
            tried.append(self._tune(self._of_values(kernels), blocks))
        tried.sort(key=_SCORE)
        best, n_equations = tried[0], count_equations(blocks)
        if self._may_mix and self._has_time():
            W = _first_metric(self._sites, "full", None)
            [full] = self._each([(best.kernel, best.degree)], "full", W, blocks)
            if n_equations * (best.score - full.score) > tuned.PRICE_OF_MIXING * d * (d - 1) / 2:
                tried.insert(0, full)
        if 2 * len(blocks[0][0].site) < n * equations_per_row(self._sites):
            larger = _blocks(self._sites, self._sets, tried[0].W, *tuned.FINAL_BLOCKS)
            tried[0] = self._tune(tried[0], larger)
        return tried[: tuned.TRIED_PROCESSES]

    def _tune(self, process: Process, blocks: Blocks) -> Process:
        for noise_steps, metric_steps in tuned.TUNING_ROUNDS:
            if noise_steps and self._has_time():
                process = settle_noise(process, blocks, noise_steps)
            process = tune_metric(process, blocks, metric_steps, self._has_time)
        return process

    def _each(
        self, kernels: Sequence[tuple[Kernel, int]], metric: str, W: Array, blocks: Blocks
    ) -> list[Process]:
        """Tune each kernel, from the best of a few multiples of W."""
        noise = np.full((len(blocks), 1 + slopes_of(self._sites)[0].shape[2]), tuned.FIRST_NOISE)
        factors = np.array(tuned.FIRST_RADII) / radius(self._sites.points, W)

        def tune(entry: tuple[Kernel, int]) -> Process:
            starts = (Process(*entry, metric, factor * W, noise) for factor in factors)
            scored = (settle_noise(start, blocks, 0) for start in starts)
            return self._tune(min(scored, key=_SCORE), blocks)

        return map_blocks(tune, kernels)

    def _of_values(self, kernels: Sequence[tuple[Kernel, int]]) -> Process:
        """Return the process that the values alone favour, with slopes that are mostly noise."""
        gradients, W = slopes_of(self._sites)[0], self._W
        bare = replace(self._sites, gradients=np.full_like(gradients, np.nan))
        W = W if self._rank else np.eye(len(W))
        blocks = _blocks(bare, self._sets, W, tuned.VALUES_IN_A_BLOCK, 1)
        best = min(self._each(kernels, self._metric, W, blocks), key=_SCORE)
        sizes = np.array([typical_slopes(gradients[:, k]).max(axis=0) for k in self._sets])
        noise = np.maximum(sizes, 1) ** 2 * np.mean(best.W**2) * len(W)
        return best._replace(noise=np.column_stack([best.noise[:, 0], noise]))
