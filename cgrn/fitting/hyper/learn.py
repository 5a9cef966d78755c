"""From rows and choices to a learned network, and what there is to say about it."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.outliers import far_rows
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.exact.system import require_matrix_memory
from cgrn.fitting.hyper.contest import Choices, Contest, Step
from cgrn.fitting.hyper.final import Finisher
from cgrn.fitting.hyper.search import search
from cgrn.fitting.hyper.table import standardize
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
    left_out: Indices


def learn(
    points: Array,
    values: Array,
    weights: Array | None,
    choices: Choices,
    random: np.random.RandomState,
    build: Builder,
    drop_faint: bool,
) -> Learned:
    """Search on the bulk of the rows, then solve on all of them that do no harm."""

    def prepare(rows: Indices | slice) -> Samples:
        kept = None if weights is None else weights[rows]
        return Samples(
            points[rows],
            values[rows],
            kept,
            same_units=choices.same_units,
            view=choices.view,
            may_be_noisy=True,
            drop_faint=drop_faint,
        )

    far = far_rows(points, weights, _FAR)
    bulk = prepare(np.delete(np.arange(len(points)), far) if len(far) else slice(None))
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

    def solve(samples: Samples) -> Fit:
        return finisher.solve(samples, partial(build, domain=samples.domain), not choices.n_centers)

    fit = solve(bulk)
    if len(far):
        with suppress(IllConditioned):
            whole = solve(prepare(slice(None)))
            if finisher.departure(whole.network, fit.network) <= _HARMLESS:
                fit, far = whole, far[:0]
    if bulk.is_replicated:  # a new row is likely to be one more reading at a known site
        residuals = np.nan_to_num(fit.loo_residuals()) / frame.units
        kept = None if weights is None else np.delete(weights, far)
        error = np.sqrt(np.average(residuals**2, axis=0, weights=kept)) * frame.units
    relevance = _relevance(fit.network, bulk.sites.points, frame.units, random)
    return Learned(fit, best.model.metric, error, relevance, contest.history, far)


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
