"""From rows and choices to a learned network, and what there is to say about it."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.chunks import Chunk
from cgrn.fitting.data.outliers import find_fences
from cgrn.fitting.data.population import Population
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.data.scaled import standardize
from cgrn.fitting.exact.system import require_matrix_memory
from cgrn.fitting.hyper.contest import Choices, Contest, Step
from cgrn.fitting.hyper.final import Finisher
from cgrn.fitting.hyper.search import search
from cgrn.fitting.outcome import Builder, Fit, IllConditioned
from cgrn.model.network import Network

# In widths of the bulk. A row this far out cannot be predicted from the others, and its error
# would decide every comparison, so the search does not see it.
_FAR = 3
_HARMLESS = 0.25  # a share of the error by which such rows may then move the fit of the others
_MOST_STEPS, _MOST_PAIRS = 16, 2000


class Learned(NamedTuple):
    """The outcome of `learn`. Errors are by output, in the user's units."""

    fit: Fit
    metric: str
    error: Array
    relevance: Array
    history: list[Step]
    left_out: Indices  # the numbers of those rows


def learn(
    rows: Chunk,
    population: Population | None,
    choices: Choices,
    random: np.random.RandomState,
    build: Builder,
    drop_faint: bool,
) -> Learned:
    """Search on the bulk of the rows, then solve on all of them that do no harm.

    If the rows were drawn from a `population`, it is solved for.
    """

    def prepare(rows: Chunk) -> Samples:
        return Samples(
            *rows[:3],
            same_units=choices.same_units,
            view=choices.view,
            may_be_noisy=True,
            drop_faint=drop_faint,
        )

    near, near_population, far = _set_far_rows_aside(rows, population)
    bulk = prepare(near)
    if (choices.n_centers or 0) >= len(bulk.sites.points):
        require_matrix_memory(len(bulk.sites.points))
    table, frame = standardize(bulk, choices.same_units)
    with progress("learning", _MOST_STEPS, show=len(table.x) > 300) as report:
        contest = Contest(
            table, random, choices.max_time, lambda done: report(min(done, _MOST_STEPS))
        )
        best = search(contest, choices)

    error = np.sqrt(best.estimate) * frame.units
    finisher = Finisher(best.model, frame, bulk, error)

    def solve(samples: Samples, population: Population | None) -> Fit:
        in_domain = partial(build, domain=samples.domain)
        fit = finisher.solve(samples, in_domain, not choices.n_centers)
        return fit if population is None else finisher.extend(fit, population, in_domain)

    fit = solve(bulk, near_population)
    if len(far):
        with suppress(IllConditioned):
            whole = solve(prepare(rows), population)
            if finisher.departure(whole.network, fit.network) <= _HARMLESS:
                fit, far = whole, far[:0]
    if bulk.is_replicated:  # a new row is likely to be one more reading at a known site
        residuals = np.nan_to_num(fit.loo_residuals()) / frame.units
        kept = fit.samples.row_weights
        error = np.sqrt(np.average(residuals**2, axis=0, weights=kept)) * frame.units
    relevance = _relevance(fit.network, bulk.sites.points, frame.units, random)
    return Learned(fit, best.model.metric, error, relevance, contest.history, far)


def _set_far_rows_aside(
    rows: Chunk, population: Population | None
) -> tuple[Chunk, Population | None, Indices]:
    """Return the other rows, their population, and the numbers of the far ones."""
    fences = find_fences(rows.points, rows.weights, _FAR)
    if fences is None:
        return rows, population, rows.numbers[:0]
    if population is None:
        is_far = fences.bar(rows.points)
        return rows.take(np.flatnonzero(~is_far)), None, rows.numbers[is_far]
    near, far = population.divide(fences)
    return near.sample, near, far


def _relevance(
    network: Network, points: Array, units: Array, random: np.random.RandomState
) -> Array:
    """Return each input's share of the change in the outputs when it alone is drawn anew.

    The squares are Sobol's total effects, by Jansen's estimator.
    """
    first, second = points[
        random.randint(len(points), size=(2, min(_MOST_PAIRS, 200_000 // points.shape[1])))
    ]
    before, changes = network(first), np.empty(points.shape[1])
    for axis in range(len(changes)):
        mixed = first.copy()
        mixed[:, axis] = second[:, axis]
        changes[axis] = np.linalg.norm((network(mixed) - before) / units)
    return changes / (changes.sum() or 1)
