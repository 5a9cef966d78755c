"""The order in which candidates are tried.

Effort is counted in steps, not seconds, so without a time budget a seed gives one model.
"""

from dataclasses import replace

import numpy as np

from cgrn.fitting.blas_threads import serial_blas
from cgrn.fitting.hyper.at_sites import (
    BLOCK,
    enter_exact,
    enter_greedy,
    search_metric,
    search_unmixed,
)
from cgrn.fitting.hyper.contest import Candidate, Choices, Contest, Geometry, Units, winner
from cgrn.fitting.hyper.moving import Trainer, evident_rank, narrowed
from cgrn.fitting.hyper.tuning import n_monomials
from cgrn.model.kernels import Kernel

_FIRST_COUNT = 64
_MOST_MOVING = 1024  # about a microsecond a call
_MOST_EXACT = 12_000  # sites; the matrix then takes a gigabyte
_MOST_GREEDY, _GREEDY_WORK = 4096, 1.5e11  # centres, and sites x centres^2
_SLOW_FLOPS = 1e10  # a second; for guessing whether a long solve fits in the time budget

Best = Candidate[Units] | Candidate[Geometry]


def search(contest: Contest, choices: Choices) -> Best:
    """Return the best candidate."""
    at_sites = replace(choices, kernels=_kernels_at_sites(contest, choices))
    must_move = choices.n_centers or choices.metric == "full" or not at_sites.kernels
    if not (must_move or contest.can_judge):
        return search_unmixed(contest, at_sites)
    trainer = Trainer(contest, choices.new_optimizer)
    with serial_blas():
        moving = _search_moving(trainer, choices)
    best = _challenge_at_sites(contest, at_sites, moving)
    with serial_blas():
        return trainer.polished(moving) if best is moving else best


def _search_moving(trainer: Trainer, choices: Choices) -> Candidate[Units]:
    """Try each kernel on a few centres, keep the best two for a round, and grow the better."""
    contest, count = trainer.contest, choices.n_centers
    most = min(
        count or int(np.clip(len(contest.training.x) // 8, 1, _MOST_MOVING)), contest.n_sites
    )
    first = min(_FIRST_COUNT, most if count else max(most // 2, 1))
    metric = "full" if choices.metric == "auto" else choices.metric

    def ranked(field: list[Candidate[Units]]) -> list[Candidate[Units]]:
        return sorted(field, key=lambda candidate: candidate.loss)

    field = [
        trainer.train("screening", trainer.seed(kernel, metric, first), 0.6)
        for kernel in contest.in_time(choices.kernels)
    ]
    if choices.metric == "auto" and contest.seconds_left > 0:
        plainer = trainer.seed(ranked(field)[0].model.kernel, "diagonal", first)
        field.append(trainer.train("screening", plainer, 0.6))
    field = ranked(field)[:2]
    if choices.rank:
        field = [trainer.train("narrowing", narrowed(entry.model, choices.rank)) for entry in field]
    if 2 * first <= most and contest.seconds_left > 0:
        larger = [trainer.grown(entry, 2 * first, 0.25) for entry in contest.in_time(field)]
        field = larger if count else field + larger
    best = ranked(field)[0]
    if choices.metric == "auto" and (rank := evident_rank(best.model)) and contest.seconds_left > 0:
        best = ranked([trainer.train("narrowing", narrowed(best.model, rank), 0.6), best])[0]
    return trainer.grown(best, most) if count else trainer.grow_while_it_pays(best, most)


def _kernels_at_sites(contest: Contest, choices: Choices) -> list[Kernel]:
    """Return those that may be tuned with centres at sites."""
    most = min(contest.n_sites, choices.n_centers or contest.n_sites, 300)
    return [
        kernel
        for kernel in choices.kernels
        if choices.may_tune
        and 2 * n_monomials(kernel.default_degree, contest.table.x.shape[1]) <= most
        # A polynomial in x would see what a rectangular W is meant to ignore.
        and not (choices.rank and kernel.min_degree > 0)
    ]


def _challenge_at_sites(contest: Contest, choices: Choices, moving: Candidate[Units]) -> Best:
    """Return the moving network, or a network with centres at sites if that does better."""
    n, count = contest.n_sites, choices.n_centers
    # On plentiful data that is not nearly exact, a given number of centres does best by moving.
    is_hopeless = count is not None and n > max(4000, count) and moving.loss > 1e-4
    if not choices.kernels or is_hopeless or contest.seconds_left < 0:
        return moving

    tuned = search_metric(contest, choices, moving)
    if count is not None:
        return tuned if count >= n else winner(enter_greedy(contest, tuned.model, count), moving)
    if n <= BLOCK:
        return winner(tuned, moving)
    # The errors so far are those within blocks; all the sites together do somewhat better.
    affordable = _SLOW_FLOPS * contest.seconds_left
    if n <= _MOST_EXACT and tuned.loss < 2 * moving.loss and n**3 < affordable:
        return winner(enter_exact(contest, "all sites", tuned.model, n), moving)
    count = min(_MOST_GREEDY, int(np.sqrt(_GREEDY_WORK / n)), n // 2)
    if tuned.loss < 0.8 * moving.loss and 5 * n * count**2 < affordable:
        return winner(enter_greedy(contest, tuned.model, count), moving)
    return moving
