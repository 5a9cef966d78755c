"""The order in which candidates are tried.

Effort is counted in steps, not seconds, so without a time budget a seed gives one model.
"""

from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np
from scipy import linalg

from cgrn import tuned
from cgrn.algebra.threads import serial_blas
from cgrn.bases.polynomials import n_monomials
from cgrn.training.hyperbf.at_sites import (
    record_exact,
    record_greedy,
    search_metric,
    search_unmixed,
)
from cgrn.training.hyperbf.candidates import Candidate, Comparison, HyperBFOptions, better
from cgrn.training.hyperbf.moving import Moving, Trainer

_LOSS = attrgetter("loss")


def search(comparison: Comparison, options: HyperBFOptions) -> Candidate[Any]:
    """Return the best candidate."""
    most = min(options.n_centers or comparison.n_sites, comparison.n_sites, tuned.POLYNOMIAL_SITES)
    kernels = [
        kernel
        for kernel in options.kernels * (options.optimizer == "auto")
        if 2 * n_monomials(kernel.default_degree, comparison.rows.points.shape[1]) <= most
        # A polynomial in x would see what a rectangular W is meant to ignore.
        and not (options.rank and kernel.min_degree > 0)
    ]
    at_sites, trainer = replace(options, kernels=kernels), Trainer(comparison, options)
    must_move = options.n_centers or options.metric == "full" or not kernels
    if not must_move and len(comparison.held_out) < tuned.LEAST_HELD_OUT:  # they could never win
        return search_unmixed(comparison, at_sites)
    moving = _search_moving(trainer, options)
    best = _compare_at_sites(comparison, at_sites, moving)
    return serial_blas()(trainer.polished)(moving) if best is moving else best


@serial_blas()
def _search_moving(trainer: Trainer, options: HyperBFOptions) -> Moving:
    """Try each kernel on a few centres, keep the best two for a round, and grow the better."""
    comparison, count, is_auto = trainer.comparison, options.n_centers, options.metric == "auto"
    most = count or int(
        np.clip(len(comparison.training) // tuned.ROWS_A_CENTER, 1, tuned.MOST_MOVING)
    )
    most = min(most, comparison.n_sites)
    first = min(tuned.FIRST_CENTERS, most if count else max(most // 2, 1))

    def screen(kernel: Any, metric: str) -> Moving:
        return trainer.train(
            "screening", trainer.seed(kernel, metric, first), tuned.SCREENING_EFFORT
        )

    tried = [
        screen(k, "full" if is_auto else options.metric)
        for k in comparison.in_time(options.kernels)
    ]
    if is_auto and comparison.has_time():
        tried.append(screen(min(tried, key=_LOSS).model.kernel, "diagonal"))
    tried = sorted(tried, key=_LOSS)[:2]
    if options.rank:
        tried = [trainer.narrowed(one, options.rank) for one in tried]
    if 2 * first <= most and comparison.has_time():
        larger = [
            trainer.grown(one, 2 * first, tuned.ROUND_EFFORT) for one in comparison.in_time(tried)
        ]
        tried = larger if count else tried + larger
    best = min(tried, key=_LOSS)
    if is_auto and best.model.metric == "full" and comparison.has_time():
        # A clear gap in the singular values of W shows directions that do not matter.
        drops = (lengths := linalg.svdvals(best.model.W))[1:] / lengths[:-1]
        if drops.min(initial=1) < tuned.RANK_GAP:
            best = min(
                trainer.narrowed(best, drops.argmin() + 1, tuned.SCREENING_EFFORT), best, key=_LOSS
            )
    return trainer.grown(best, most) if count else trainer.grow_while_it_pays(best, most)


def _compare_at_sites(
    comparison: Comparison, options: HyperBFOptions, moving: Moving
) -> Candidate[Any]:
    """Return the moving network, or a network with centres at sites if that does better."""
    n, count, (plenty, inexact) = comparison.n_sites, options.n_centers, tuned.MOVING_WINS
    is_hopeless = count is not None and n > max(plenty, count) and moving.loss > inexact
    if not options.kernels or is_hopeless or not comparison.has_time():
        return moving
    best = search_metric(comparison, options, moving)
    if count is not None:
        return best if count >= n else better(record_greedy(comparison, best.model, count), moving)
    if n <= tuned.BLOCK_SITES:
        return better(best, moving)
    # The errors so far are those within blocks; all the sites together do somewhat better.
    affordable, ratio = (
        tuned.SLOW_FLOPS * comparison.seconds_left,
        best.loss / (moving.loss + 1e-300),
    )
    if n <= tuned.MOST_FACTORED_SITES and ratio < tuned.EXACT_MAY_WIN and n**3 < affordable:
        return better(record_exact(comparison, "all sites", best.model, n), moving)
    count = min(tuned.MOST_GREEDY, int(np.sqrt(tuned.GREEDY_WORK / n)), n // 2)
    if ratio < tuned.GREEDY_MAY_WIN and 5 * n * count**2 < affordable:
        return better(record_greedy(comparison, best.model, count), moving)
    return moving
