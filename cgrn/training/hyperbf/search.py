"""The order in which candidates are tried.

Effort is counted in steps, not seconds, so without a time budget a seed gives one model.
"""

from operator import attrgetter
from typing import Any

import numpy as np
from scipy import linalg

from cgrn import tuned
from cgrn.algebra.threads import serial_blas
from cgrn.multipole.sums import MAX_RANK
from cgrn.training.hyperbf import at_sites
from cgrn.training.hyperbf.candidates import Candidate, Comparison, better
from cgrn.training.hyperbf.moving import Moving, Trainer
from cgrn.tuned.hyperbf import CENTERS_PER_DOF, PROMISING_PILOT

_LOSS = attrgetter("loss")


def search(comparison: Comparison) -> Candidate[Any]:
    """Return the best candidate."""
    options, may_tune = comparison.options, at_sites.tunable_kernels(comparison)
    must_move, trainer = options.n_centers or options.metric == "full", Trainer(comparison)
    unmixed = mixed = None
    if may_tune and not must_move and comparison.n_sites <= tuned.BLOCK_SITES:
        unmixed = at_sites.search_unmixed(comparison)
        cannot_win = len(comparison.held_out) < tuned.LEAST_HELD_OUT or not comparison.has_time()
        if cannot_win or options.only_at_sites:
            return unmixed
        # On a small table, moving centres are searched only if they or a full W show promise.
        bar = PROMISING_PILOT * unmixed.loss
        if comparison.n_sites <= tuned.UNSPLIT_SITES and _pilot(trainer, unmixed).loss > bar:
            mixed = at_sites.search_mixed(comparison, unmixed)
            if mixed.loss >= bar or not comparison.has_time():
                return at_sites.choose_metric(comparison, unmixed, mixed)
    elif may_tune and not must_move and options.only_at_sites:
        return _scale_up(comparison, at_sites.search_unmixed(comparison), None)
    best = moving = _search_moving(trainer)
    if unmixed or (may_tune and comparison.has_time()):
        best = _compare_at_sites(comparison, moving, unmixed, mixed)
    return trainer.polished(moving) if best is moving else best


def _sizes(comparison: Comparison) -> tuple[int, int]:
    """Return the first number of moving centres, and the most."""
    count = comparison.options.n_centers
    most = min(max(len(comparison.training) // tuned.ROWS_PER_CENTER, 1), tuned.MOST_MOVING)
    most = min(count or most, comparison.n_sites)
    return min(tuned.FIRST_CENTERS, most if count else max(most // 2, 1)), most


@serial_blas()
def _pilot(trainer: Trainer, unmixed: at_sites.AtSites) -> Moving:
    """Return one short run of a few moving centres."""
    comparison, metric = trainer.comparison, trainer.comparison.options.metric
    metric = "full" if metric == "auto" else metric
    seed = trainer.seed(unmixed.model.kernel, metric, _sizes(comparison)[0])
    return trainer.train("screening", seed, tuned.SCREENING_EFFORT)


@serial_blas()
def _search_moving(trainer: Trainer) -> Moving:
    """Try each kernel on a few centres, keep the best two for a round, and grow the better."""
    comparison, options = trainer.comparison, trainer.comparison.options
    count, is_auto, in_time = options.n_centers, options.metric == "auto", comparison.in_time
    (first, most), effort = _sizes(comparison), tuned.SCREENING_EFFORT

    def screen(kernel: Any, metric: str = "full" if is_auto else options.metric) -> Moving:
        return trainer.train("screening", trainer.seed(kernel, metric, first), effort)

    tried = [screen(kernel) for kernel in in_time(options.kernels)]
    if is_auto and comparison.has_time():
        tried.append(screen(min(tried, key=_LOSS).model.kernel, "diagonal"))
    tried = sorted(tried, key=_LOSS)[:2]
    if options.rank:
        tried = [trainer.narrowed(one, options.rank) for one in tried]
    if 2 * first <= most and comparison.has_time():
        larger = [trainer.grown(one, 2 * first, tuned.ROUND_EFFORT) for one in in_time(tried)]
        tried = larger if count else tried + larger
    best = min(tried, key=_LOSS)
    if is_auto and best.model.metric == "full" and comparison.has_time():
        # A clear gap in the singular values of W shows directions that do not matter.
        drops = (lengths := linalg.svdvals(best.model.W))[1:] / lengths[:-1]
        if drops.min(initial=1) < tuned.RANK_GAP:
            best = min(trainer.narrowed(best, int(drops.argmin()) + 1, effort), best, key=_LOSS)
    return trainer.grown(best, most) if count else trainer.grow_while_it_pays(best, most)


def _compare_at_sites(
    comparison: Comparison,
    moving: Moving,
    unmixed: at_sites.AtSites | None,
    mixed: at_sites.AtSites | None,
) -> Candidate[Any]:
    """Return the moving network, or a network with centres at sites if that does better."""
    n, count = comparison.n_sites, comparison.options.n_centers
    if count and n > max(tuned.MOVING_WINS_SITES, count) and moving.loss > tuned.MOVING_WINS_LOSS:
        return moving
    unmixed = unmixed or at_sites.search_unmixed(comparison)
    leads = comparison.options.rank or (
        moving.model.metric == "full" and moving.loss < unmixed.loss
    )
    if leads or not mixed:
        latest = at_sites.search_mixed(comparison, unmixed, moving.model.W if leads else None)
        mixed = min(latest, mixed or latest, key=_LOSS)
    best = at_sites.choose_metric(comparison, unmixed, mixed)
    if count and count >= n:
        return best
    if count:
        return better(comparison, at_sites.record_greedy(comparison, best.model, count), moving)
    rival = best if n <= tuned.BLOCK_SITES else _scale_up(comparison, best, moving)
    return moving if rival is moving else better(comparison, rival, moving)


def _scale_up(
    comparison: Comparison, best: at_sites.AtSites, moving: Moving | None
) -> Candidate[Any]:
    """Return a model that was tuned in blocks, on all the sites; or `moving`, if it cannot lose."""
    n, model, flops = comparison.n_sites, best.model, tuned.SLOW_FLOPS * comparison.seconds_left
    # The errors so far are those within blocks; all the sites together do somewhat better.
    ratio = best.loss / (moving.loss + 1e-300) if moving else 0
    if n <= tuned.MOST_FACTORED_SITES and ratio < tuned.EXACT_MAY_WIN and n**3 < flops:
        return at_sites.record_exact(comparison, "all sites", model, n)
    count = min(tuned.MOST_GREEDY, int(np.sqrt(tuned.GREEDY_WORK / n)), n // 2)
    if moving and ratio >= tuned.GREEDY_MAY_WIN:
        return moving
    # In few dimensions, iteration solves for more detail than greedy centres could hold.
    if len(model.W) <= MAX_RANK and CENTERS_PER_DOF * model.dof > count:
        return best._replace(model=model._replace(fallback=count))
    if moving and tuned.GREEDY_FLOPS * n * count**2 >= flops:
        return moving
    return at_sites.record_greedy(comparison, model, count)
