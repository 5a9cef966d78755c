"""What the caller is left with when no network passes: the cause, the place, and the work."""

from contextlib import suppress

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation import failure
from cgrn.approximation.columns import Columns
from cgrn.approximation.failure import Blocked, ToleranceError
from cgrn.approximation.problem import Problem
from cgrn.approximation.search import salvage
from cgrn.model.network import Network
from cgrn.tuned import approximation as tuned

_GO_ON = "and go on with {samples:error.samples}"


def miss(problem: Problem, columns: Columns, blocked: Blocked | None) -> ToleranceError:
    """Return the error for a search that was blocked, or else ran out."""
    network = _best_network(problem, columns)
    advice = [] if blocked else _negations(problem)  # a logarithm lifts no obstacle
    blocked = blocked or _shortfall(problem)
    n_outputs, names = len(problem.outputs), columns.output_names
    output, k = "f", blocked.output
    if k is not None and names and len(names) > k:
        output = f"Output {names[k]!r}"
    elif k is not None and n_outputs > 1:
        output = f"Output {k} of f"
    place = "" if blocked.place is None else _describe(blocked.place, columns)
    remedies = [*advice, *blocked.remedies]
    error = ToleranceError(blocked.cause, remedies, place=place, output=output)
    error.network, error.samples, error.place = network, problem.sampler.samples, blocked.place
    return error


def leave_work_with(error: BaseException, problem: Problem, columns: Columns) -> None:
    """Give an exception that is passing through the `samples` and the best `network`."""
    samples, network = problem.sampler.samples, None
    vars(error).update(samples=samples, network=network)
    with suppress(Exception):  # the options may be the very trouble, and it must not be hidden
        vars(error).update(network=_best_network(problem, columns))
    if count := len(samples.points):
        note = f"Its `samples` keep {count:,} values of f, and its `network` the best so far."
        vars(error)["__notes__"] = [*getattr(error, "__notes__", []), note]


def _best_network(problem: Problem, columns: Columns) -> Network | None:
    salvage(problem, columns.kinds)
    network = problem.passed or (problem.best and problem.best.build())
    return columns.dress(network, problem.sampler.samples) if network else None


def _negations(problem: Problem) -> list[str]:
    """Return remedies for columns that are negative over decades, and so get no logarithm."""
    remedies, best = list[str](), problem.best
    if not best or best.error <= 1:
        return []
    sides = ("input", problem.inputs), ("output", problem.outputs)
    for (role, kinds), table in zip(sides, problem.known(), strict=True):
        largest, least = -table.min(axis=0), -table.max(axis=0)
        is_wide = (least > 0) & (largest / tuned.DECADES >= least)
        columns = [j for j in np.flatnonzero(is_wide) if kinds[j] == "linear"][:1]
        remedies += [f"negate {role} {j}, so that it has a logarithm" for j in columns]
    return remedies


def _shortfall(problem: Problem) -> Blocked:
    sampler, best = problem.sampler, problem.best
    spent, remedies = f"{sampler.n_calls:,} samples", failure.LOOSEN
    if sampler.max_samples < 4 * sampler.n_calls + 4:
        remedies = [*remedies, f"raise {{max_samples}}, {_GO_ON}"]
    if sampler.is_short_of_time:
        spent, remedies = (
            f"{spent} in {sampler.max_time:g} s",
            [*remedies, f"raise {{max_time}}, {_GO_ON}"],
        )
    if problem.is_strict_at_zeros:
        remedies = ["raise {atol}, which alone applies where an output changes sign", *remedies]
    if problem.is_single:
        remedies = [*remedies, "use {dtype:float64}"]
    if not best:
        return Blocked(f"No network could be fitted to {spent}.", remedies, None)
    accuracy = best.build().accuracy
    how = f"at {accuracy.n_points:,} fresh points" if accuracy else "untested"
    result = f"{best.error:.3g} times the tolerance, at {{place}} ({how})"
    if best.error <= 1:
        cause = f"After {spent}, the best network errs by {result}. That is too little evidence."
        return Blocked(cause, remedies, best.place)
    cause = f"After {spent}, the best network still errs by {result}."
    return Blocked(cause, [*remedies, "narrow {bounds}"], best.place)


def _describe(place: Array, columns: Columns) -> str:
    if not columns.input_names:
        return f"x = [{', '.join(f'{x:.6g}' for x in place)}]"
    return ", ".join(
        f"{name} = {x:.6g}" for name, x in zip(columns.input_names, place, strict=True)
    )
