"""A scale for each of a few inputs, such as time against space, which no spread reveals."""

from itertools import product

import numpy as np

from cgrn._native.matrices import distances, project
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, spreads
from cgrn.data.metrics import widens_levels
from cgrn.data.sites import Sites
from cgrn.selection.length_scales import some_outputs
from cgrn.selection.sample_scores import SampleScore
from cgrn.tuned import choices as tuned


def inputs_to_stretch(sites: Sites, W: Array, is_automatic: bool) -> Indices:
    """Return the inputs whose scales in the diagonal W are worth a search: often none.

    A fit that `is_automatic` chooses its smoothing, and so takes long enough to search more often.
    """
    box, n = sites.span.box, len(sites)
    inputs = np.flatnonzero((box.scales != 0) & ((box.lower != 0) | (box.upper != 1)))
    if len(inputs) not in tuned.SCALED_INPUTS or n < tuned.LEAST_SCALED_SITES:
        return inputs[:0]
    if is_automatic and sites.clusters is not None:  # whose neighbours show only their own group
        return inputs
    is_cheap = is_automatic and n >= tuned.CHEAPLY_STRETCHED_SITES
    return inputs if _neighbors_hint(sites, W, inputs, is_cheap) else inputs[:0]


def _moves(inputs: Indices, factor: float) -> list[tuple[int, float]]:
    """Return the ways to stretch or shrink one input. Of two, shrinking one stretches the other."""
    return list(product(inputs[: 1 if len(inputs) == 2 else None].tolist(), (factor, 1 / factor)))


def _neighbors_hint(sites: Sites, W: Array, inputs: Indices, is_cheap: bool) -> bool:
    """Whether nearest neighbours predict the sites badly, and far better under some stretch.

    Noise hides the second, so a search that `is_cheap` does without it.
    """
    rows = sites.take(
        np.arange(0, len(sites), -(-len(sites) // tuned.CHEAPLY_STRETCHED_SITES)),
        some_outputs(sites),
    )
    z, y = project(rows.points, rows.points.mean(axis=0), W), rows.values
    # A linear trend is the polynomial's, or a wide kernel's, whatever the metric.
    y = (y - y[0]) / np.maximum(spreads(y), TINY)
    y -= y.mean(axis=0)
    y -= z @ np.linalg.solve(z.T @ z + 1e-9 * np.eye(len(W)), z.T @ y)
    some = np.arange(0, len(z), -(-len(z) // tuned.HINTING_SITES))
    own = np.arange(len(some)), some

    def error(column: int, factor: float) -> float:
        stretched = z.copy()
        stretched[:, column] *= factor
        gaps = distances(stretched[some], stretched)
        gaps[own] = np.inf
        return float(np.square(y[gaps.argmin(axis=1)] - y[some]).sum())

    share, count = tuned.UNRESOLVED
    share = min(share * (count / len(z)) ** (2 / len(inputs)), tuned.MOSTLY_UNRESOLVED)
    if not (plain := error(0, 1)) > share * 2 * y[some].size:
        return False
    moves = _moves(inputs, tuned.HINTING_STRETCH)
    return is_cheap or any(error(*move) < tuned.HINT * plain for move in moves)


def find_stretches(
    sites: Sites, start: Array, rival: Array, inputs: Indices, score: SampleScore
) -> Array | None:
    """Return the diagonal W that coordinate descent reaches, if it clearly beats the rival's."""
    known: dict[bytes, float] = {}

    def scored(W: Array) -> float:
        if (key := W.tobytes()) not in known:
            known[key] = score(W)
        return known[key]

    def neighbors(W: Array, factor: float) -> list[Array]:
        trials = [np.where(np.arange(len(W)) == j, by * W, W) for j, by in _moves(inputs, factor)]
        return [trial for trial in trials if not widens_levels(sites.points, trial)]

    margin, best = tuned.DECISIVE + tuned.WORTH_STRETCHING * score.n_independent, start
    is_likely = len(sites) < tuned.CHEAPLY_STRETCHED_SITES or sites.clusters is not None
    for factor, least_gain in (tuned.STRETCH, margin / 2), (tuned.STRETCH**0.5, tuned.DECISIVE):
        for _ in range(tuned.MOST_STRETCHES):
            trials = neighbors(best, factor)
            trials += neighbors(best, tuned.LONG_STRETCH) if is_likely and best is start else []
            trial = min(trials, key=scored, default=best)
            if not scored(trial) < scored(best) - least_gain:
                break
            best = trial
        if best is start:
            return None
    return best if scored(best) < scored(rival) - margin else None
