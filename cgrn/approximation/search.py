"""From a problem to the cheapest network that passes: each kind of term, in order of cost."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation import declarations, failure, pilot, with_cells, with_centers
from cgrn.approximation.functions import of_network
from cgrn.approximation.obstacles import require_room
from cgrn.approximation.problem import Problem, Tolerance, over
from cgrn.approximation.sampler import Exhausted, Sampler
from cgrn.approximation.samples import Samples
from cgrn.approximation.verdict import Verdict, confirm, examine, substitute
from cgrn.approximation.with_cells import CellsSearch
from cgrn.approximation.with_layers import LayersSearch
from cgrn.model.kinds import Kinds
from cgrn.model.network import Network
from cgrn.tuned import approximation as tuned

_POLYNOMIAL = "a polynomial"

# Gives the kinds that the user asked for, once the number of outputs is known.
Wishes = Callable[[int], tuple[Kinds, Kinds]]


def search(problem: Problem, wishes: Wishes) -> None:
    """Leave the result in `problem.passed` if there is one. Raise Blocked if there can be none."""
    with suppress(Exhausted):
        points, values = pilot.sample_pilot(problem)
        if not len(points):
            return
        inputs, wished = wishes(values.shape[1])
        outputs, no_logs = declarations.settle_outputs(problem, wished, values), set[int]()
        while True:
            kinds = pilot.choose_kinds(problem, points, values, inputs, outputs, no_logs)
            problem.inputs, problem.outputs = kinds
            try:
                return _search_in_coordinates(problem, points, values)
            except failure.NotPositive as found:
                if outputs[found.output] == "log":
                    cause = "{output} is not positive at {place}, so it has no logarithm."
                    remedies = ["leave {outputs} out"]
                    raise failure.Blocked(cause, remedies, found.place, found.output) from None
                no_logs.add(found.output)
                problem.passed, problem.attempts = None, {}


def salvage(problem: Problem, wishes: Wishes) -> None:
    """Make an attempt from whatever samples there are, if there is none. It takes milliseconds."""
    points, values = problem.known(tuned.LARGEST_PILOT)
    if len(points) and not problem.attempts:
        problem.inputs = ("linear",) * points.shape[1]
        problem.outputs = ("linear",) * values.shape[1]
        with suppress(ValueError):  # the kinds may be the very trouble
            problem.inputs, problem.outputs = map(pilot.without_logs, wishes(values.shape[1]))
        network, ratios = pilot.polynomial(problem, points, values)
        problem.offer_network(_POLYNOMIAL, network, points, ratios)


def _search_in_coordinates(problem: Problem, points: Array, values: Array) -> None:
    network, ratios = pilot.polynomial(problem, points, values)
    problem.offer_network(_POLYNOMIAL, network, points, ratios)
    require_room(problem, points, values)
    declarations.require_joins(problem, points)
    declarations.require_true_gradients(problem, points, values)
    if (noise := pilot.noise(problem, points, values)).max() > tuned.HOPELESS_NOISE:
        cause = f"{{output}} is noisy, by about {noise.max():.2g} times the tolerance."
        remedies = ["loosen {rtol} or {atol} to 5 times the noise", "fit {HyperBF} to the samples"]
        raise failure.Blocked(cause, remedies, None, int(noise.argmax()))
    targets, allowed = problem.targets(points, values)
    spreads = over(np.ptp(targets, axis=0) / 4, np.median(allowed, axis=0))
    in_reach, verdict = bool(spreads.max() * tuned.LAYERS_REACH < 1), None
    with suppress(Exhausted):
        if ratios.max() <= 1:
            examine(problem, _POLYNOMIAL, network)
        verdict = _try_terms(problem, in_reach, noise.max() > tuned.INTERPOLABLE_NOISE)
    if not problem.passed:
        verdict = _examine_best(problem)
    if verdict and problem.passed and verdict.slack > tuned.LEAST_SLACK:
        _resample(problem, problem.passed, verdict)


def _try_terms(problem: Problem, in_reach: bool, is_noisy: bool) -> Verdict | None:
    """Try each kind of term. Return the verdict on one that passed only for want of samples.

    `in_reach` says that the tolerance is one that layers and centres might meet.
    """

    def ceiling() -> float:
        return tuned.CHEAPER * problem.passed.cost if problem.passed else np.inf

    has_cells = CellsSearch.is_possible(problem) and not (in_reach and is_noisy)
    cells, verdict = CellsSearch(problem) if has_cells else None, None
    layers = LayersSearch(problem) if problem.budget >= tuned.FEW_SAMPLES else None
    if cells and layers and in_reach and cells.needed > tuned.FEWEST_ROWS:
        layers.run(min(tuned.CHEAPER * cells.cost, ceiling()))
    if cells and cells.cost < ceiling():
        cells.run(may_give_way=in_reach or not layers)
    if layers and (in_reach or not (cells or problem.passed)):
        verdict = layers.run(ceiling())
    if source := problem.sampler.function.network:
        _keep_if_cheaper(problem, source)
    confirm(problem)
    if problem.passed:
        return verdict if cells and cells.needed and cells.cost < ceiling() else None
    few = 2 * tuned.MOST_CENTERS if in_reach or not cells else tuned.FEW_SAMPLES
    if problem.budget <= few and (verdict := with_centers.run(problem)):
        return verdict
    if cells:
        cells.run(may_give_way=False)
    return None


def _examine_best(problem: Problem) -> Verdict | None:
    """Give the best attempt a whole test, so that the caller learns how good it is."""
    name, best = min(problem.attempts.items(), key=lambda item: item[1].error)
    if (network := best.build()).accuracy:
        return None
    problem.attempts = {name: best}
    return examine(problem, name, network, is_probed=name == with_cells.NAME, is_last=True)


def _resample(problem: Problem, network: Network, verdict: Verdict) -> None:
    """Spend the slack of a fit to few samples on speed, by approximating it in turn."""
    outer, fraction = problem.sampler, min(verdict.slack, tuned.MOST_SLACK)
    if outer.function.network or not outer.may_fit:
        return
    tolerance = Tolerance(*(fraction * entries for entries in problem.tolerance))
    seconds = outer.deadline - time.monotonic()
    function = of_network(network, tolerance.allowed)
    sampler = Sampler(function, Samples(), np.inf, seconds, lambda _: outer.report())
    inner = replace(problem, sampler=sampler, tolerance=tolerance, attempts={}, n_test=0)
    with suppress(failure.Blocked):  # it starts from the same network, and looks only for cheaper
        search(inner, lambda _: (problem.inputs, problem.outputs))
    if inner.passed and inner.passed is not network:
        substitute(problem, inner.passed, verdict)


def _keep_if_cheaper(problem: Problem, source: Network) -> None:
    """Test the network that is being approximated, if nothing cheaper has passed."""
    if problem.passed and source.cost < problem.passed.cost and source.outside == "extrapolate":
        pairs = zip(problem.inputs + problem.outputs, source.inputs + source.outputs, strict=True)
        if any(kind not in ("linear", "log", own) for kind, own in pairs):
            return  # it lacks what was declared
        itself = source.replace(bounds=problem.box.pairs, is_scalar=False)
        examine(problem, "the network itself", itself)
