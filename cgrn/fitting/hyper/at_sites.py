"""Candidates whose centres are at sites: at every one, or at those chosen greedily."""

from dataclasses import replace
from functools import partial

import numpy as np

from cgrn.fitting.data.samples import Samples
from cgrn.fitting.hyper.contest import Candidate, Choices, Contest, Geometry, Units, winner
from cgrn.fitting.hyper.tuning import Effort, leave_one_out, tune
from cgrn.fitting.problem import Problem
from cgrn.model.network import Network

BLOCK = 2000  # sites in a block, when candidates' leave-one-out errors are compared
GROWTH = 2.0  # of the number of greedy centres, from one fit to the next
_TREND_BONUS = 1.02  # a trend extrapolates better, so it wins a near tie
_SMALL = 700  # up to this many sites, every kernel is tuned on all of them


def search_metric(
    contest: Contest, choices: Choices, moving: Candidate[Units]
) -> Candidate[Geometry]:
    """Tune a metric with a scale for each axis, and let one that mixes the axes challenge it."""
    n_inputs, blocks = contest.table.x.shape[1], _n_blocks(contest)
    holder = search_unmixed(contest, choices)
    may_mix = choices.metric in ("auto", "full") and n_inputs > 1
    if not may_mix or (choices.metric == "auto" and contest.seconds_left < 0):
        return holder

    # A full metric has many parameters, so it must not see the rows that judge it.
    start = holder.model
    if choices.rank or (moving.model.metric == "full" and moving.loss < holder.loss):
        # Moving centres find directions well, but their kernel and width may not suit every site.
        starts = [Geometry(kernel, "scalar", moving.model.W) for kernel in choices.kernels]
        rescaled = tune(contest, starts, contest.training, Effort(400, blocks, 15))
        start = min(rescaled, key=lambda entry: entry[1])[0]
    start = replace(start, metric="full")
    [(mixed, _)] = tune(contest, [start], contest.training, Effort(1000, blocks, 20))
    challenger = enter_exact(contest, "mixing", mixed, BLOCK)
    return challenger if choices.metric == "full" else winner(holder, challenger)


def _n_blocks(contest: Contest) -> int:
    return 2 if len(contest.table.x) <= BLOCK else 4


def search_unmixed(contest: Contest, choices: Choices) -> Candidate[Geometry]:
    """Tune each kernel on small blocks, and then the best two on large ones."""
    table, blocks = contest.table, _n_blocks(contest)
    n, n_inputs = table.x.shape
    metrics = ["diagonal" if choices.metric in ("auto", "full") else choices.metric]
    if choices.metric == "auto" and n_inputs > max(n / 40, 1):
        metrics.append("scalar")
    W = np.eye(n_inputs) * (1 if choices.metric == "fixed" else 0.5 / np.sqrt(n_inputs))
    starts = [Geometry(kernel, metric, W) for kernel in choices.kernels for metric in metrics]
    effort = Effort(_SMALL if n <= _SMALL else 400, 2 * blocks, 30)
    field = tune(contest, starts, table, effort)

    def merit(entry: tuple[Geometry, float]) -> float:
        # Twice Akaike's price: at the single one, pure noise would often win its scales.
        return entry[1] * _optimism(entry[0], n) ** 2 / _TREND_BONUS ** entry[0].has_trend

    leader = min(field, key=merit)[0]
    has_room = min(n, 5 * (choices.n_centers or n)) > 10 * (n_inputs + 1)
    if has_room and not (leader.degree or choices.rank):
        field += tune(
            contest, [Geometry(leader.kernel, leader.metric, W, has_trend=True)], table, effort
        )
    field.sort(key=merit)
    if n <= _SMALL:
        return enter_exact(contest, "tuning", field[0][0], BLOCK)
    # The runner-up is the best with another kernel, since small blocks may misjudge smoothness.
    others = [geometry for geometry, _ in field if geometry.kernel != field[0][0].kernel]
    field = tune(
        contest, [field[0][0], *others[:1]], table, Effort(n if n <= 1400 else 1000, blocks, 12)
    )
    finalists = [enter_exact(contest, "tuning", geometry, BLOCK) for geometry, _ in field]
    return min(finalists, key=lambda candidate: candidate.estimate.mean())


def _optimism(geometry: Geometry, n: float) -> float:
    """Return Akaike's factor on a mean squared error that the geometry was tuned to minimise."""
    n_tuned = 2 + len(geometry.W) * (geometry.metric == "diagonal")
    return float(np.exp(min(2 * n_tuned / n, 3)))


def enter_exact(
    contest: Contest, stage: str, geometry: Geometry, most_rows: int
) -> Candidate[Geometry]:
    """Enter a centre at every site, by its leave-one-out errors in blocks of this size."""
    geometry, errors = leave_one_out(geometry, contest.table, most_rows)
    if geometry.metric == "full":
        return contest.enter(stage, geometry, contest.n_sites, errors[: contest.n_held_out])
    # With heavy tails, a few rows decide the tuning: count the normal rows that would weigh alike.
    squares = contest.table.weights * np.square(errors).mean(axis=1) + 1e-100
    n_deciding = min(max(3 * squares.sum() ** 2 / np.square(squares).sum(), 20), len(errors))
    return contest.enter(stage, geometry, contest.n_sites, errors, _optimism(geometry, n_deciding))


def enter_greedy(contest: Contest, geometry: Geometry, count: int) -> Candidate[Geometry]:
    """Enter the geometry with centres at this many sites."""
    samples = Samples(*contest.training, same_units=True)
    null_space = samples.null_space(geometry.degree)
    build = partial(Network, domain=samples.domain)
    problem = Problem(geometry.kernel, samples, null_space, "auto", None, build)
    network = problem.greedy_to(geometry.W, count, GROWTH).network
    errors = network(contest.held_out.x) - contest.held_out.y
    return contest.enter("greedy", replace(geometry, n_centers=count), count, errors)
