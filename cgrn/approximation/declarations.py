"""Checking what the user declared of f against its samples: seams, poles and gradients."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation import failure
from cgrn.approximation.problem import Problem
from cgrn.data.observations import Observations
from cgrn.errors import InputError
from cgrn.model import angles, transforms
from cgrn.model.kinds import Bounded, Kind, Kinds, Periodic, Sphere
from cgrn.selection.gradients.consistency import refuse_contradictions
from cgrn.tuned import approximation as tuned


def seams(problem: Problem) -> list[int]:
    """Return the inputs whose bounds go all the way round."""
    lower, upper = problem.box
    return [j for j, turn in angles.periods(problem.inputs).items() if upper[j] >= lower[j] + turn]


def settle_outputs(problem: Problem, outputs: Kinds, values: Array) -> Kinds:
    """Return the outputs with their margins and starts, and hold angles to atol alone."""
    problem.tolerance.allowed(values)  # which checks its lengths
    rtol, atol = (np.resize(entries, len(outputs)) for entries in problem.tolerance)

    def settle(k: int, kind: Kind) -> Kind:
        if isinstance(kind, Bounded):
            at_bound = atol[k] + rtol[k] * min(abs(kind.lower), abs(kind.upper))
            widest = kind.upper / 2 - kind.lower / 2 if kind.margin is None else kind.margin
            return replace(kind, margin=min(tuned.BOUND_MARGIN * at_bound, widest))
        if not isinstance(kind, Periodic):
            return kind
        if not atol[k]:
            raise InputError(f"Output {k} is periodic, so it has no relative error: give {{atol}}.")
        rtol[k] = 0
        problem.tolerance = problem.tolerance._replace(rtol=rtol)
        is_signed = not kind.start and values[:, k].min() < 0
        return replace(kind, start=-kind.period / 2) if is_signed else kind

    return tuple(settle(k, kind) for k, kind in enumerate(outputs))


def _twins(problem: Problem, x: Array) -> Iterator[tuple[Array, Array, str]]:
    """Yield copies of x, moved to two places that the kinds say are one, and what those are."""
    lower, upper = problem.box
    for j in seams(problem):
        low, high = x.copy(), x.copy()
        low[:, j], high[:, j] = lower[j], upper[j]
        yield low, high, f"at the other end of input {j}, which is periodic"
    for kind in dict.fromkeys(kind for kind in problem.inputs if isinstance(kind, Sphere)):
        for latitude in {-90, 90} & {lower[kind.latitude], upper[kind.latitude]}:
            pole = x.copy()
            pole[:, kind.latitude] = latitude
            other = pole.copy()
            other[:, kind.longitude] = lower[kind.longitude]
            yield pole, other, "at another longitude of that pole"


def require_joins(problem: Problem, points: Array) -> None:
    """Raise Blocked if f has two values at a seam or a pole, if the budget allows a look."""
    count = int(min(tuned.TWINS, tuned.TWINS_FRACTION * problem.sampler.spare))
    for here, there, where in _twins(problem, points[:count]) if count else ():
        values, others = problem.values(here), problem.values(there)
        gaps = abs(problem.difference(values, others))
        for row, k in np.argwhere(gaps > sum(map(problem.tolerance.allowed, (values, others))))[:1]:
            cause = f"{{output}} at {{place}} differs by {gaps[row, k]:.3g} from its value {where}."
            raise failure.Blocked(cause, ["check the units, and {inputs}"], here[row], int(k))


def require_true_gradients(problem: Problem, points: Array, values: Array) -> None:
    """Raise Contradicted if the gradients are not those of the values."""
    if problem.sampler.function.network or problem.gradients(points) is None:
        return
    # Logarithms straighten the paths between samples, and a periodic output has no seam as sums.
    seen = problem.rows(points, values)[0]
    x = transforms.take_logs(problem.inputs, points)
    try:
        refuse_contradictions(Observations(x, seen.values, gradients=seen.gradients))
    except InputError as error:
        raise failure.Contradicted(error) from None
