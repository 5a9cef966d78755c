"""Training a layered network of a given shape, under a budget."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cgrn._native.progress import Report, ignore
from cgrn._native.types import Array
from cgrn.algebra.threads import serial_blas
from cgrn.training.layers.objective import Objective
from cgrn.training.layers.slopes import SlopeObjective, Slopes
from cgrn.training.layers.weights import Layers, renew_units
from cgrn.training.levenberg_marquardt import levenberg_marquardt
from cgrn.tuned import layers as tuned


class Trained(NamedTuple):
    """The best network that training met, its error, and the steps taken in all."""

    layers: Layers
    error: float
    n_steps: int


def train(
    layers: Layers,
    x: Array,
    y: Array,
    weights: Array | None = None,
    *,
    random: np.random.Generator,
    slopes: Slopes | None = None,
    worst: bool = False,
    error: Callable[[Layers], float] | None = None,
    goal: float = 0,
    max_steps: int = 300,
    patience: int = 100,
    deadline: float = np.inf,
    report: Report = ignore,
) -> Trained:
    """Return the network of least error among `layers` and the steps from it.

    Parameters
    ----------
    x : ndarray of shape (rows, inputs)
        Of mean about 0 and spread about 1.
    y : ndarray of shape (rows, outputs)
        Likewise, and finite even where the weight is 0.
    weights : ndarray that broadcasts to the shape of y, or None
        They multiply squared residuals. Only their ratios matter to the steps.
    slopes : Slopes or None
        Gradients to fit too. Their weight against the values follows from the residuals.
    worst : bool
        Aim at the largest of √weight |residual|, and not at their root mean square.
    error : callable or None
        Judges each step's network, as on held-out rows. By default, what is aimed at.
    goal, max_steps, patience, deadline
        Training ends at an error of `goal`, after `max_steps`, after `patience` steps that gain
        under 2%, or when `time.monotonic` passes `deadline`.
    report : callable
        Is given the number of steps so far.
    """
    x, y = (np.ascontiguousarray(a, np.float64) for a in (x, y))
    weights = np.full(y.shape, 1 if weights is None else weights, np.float64)
    rows = layers, x, y, weights
    objective = Objective(*rows) if slopes is None else SlopeObjective(*rows, slopes)

    def own_error(layers: Layers) -> float:
        if isinstance(objective, SlopeObjective) and not (worst or goal):  # which are of values
            return objective.error(layers.parameters)
        squares = weights * objective.residuals(layers.parameters) ** 2
        return float(np.sqrt(squares.max() if worst else squares.mean()))

    error = error or own_error
    best, least, n_steps = layers, error(layers), 0
    last_gain, at_last_gain = 0, least
    with serial_blas():
        steps = _descend(layers, x, objective, worst, random)
        while least > goal and n_steps < min(max_steps, last_gain + patience):
            if time.monotonic() > deadline or (moved := next(steps, None)) is None:
                break
            n_steps += 1
            if (now := error(moved)) < least:
                best, least = moved, now
            if least < tuned.PROGRESS * at_last_gain:
                last_gain, at_last_gain = n_steps, least
            report(n_steps)
    return Trained(best, least, n_steps)


def _descend(
    layers: Layers, x: Array, objective: Objective, worst: bool, random: np.random.Generator
) -> Iterator[Layers]:
    """Yield after each step. Whenever descent stalls, renew some units and go on."""
    best, least, weights = layers, np.inf, objective.weights
    emphasis = np.ones_like(weights) if worst else None
    while (damping := tuned.FIRST_DAMPING * objective.squares(layers.parameters)) > 0:
        remaining: list[float] = []  # of the objective, after each step
        start = layers.parameters
        for step in levenberg_marquardt(start, objective.linearize, damping, tuned.DAMPING_FACTORS):
            layers = layers.with_parameters(step.state)
            yield layers
            if emphasis is not None:
                misses = np.sqrt(weights) * abs(objective.residuals(step.state))
                emphasis = _emphasized(emphasis, misses)
                objective.weights = weights * emphasis
            remaining.append(1 - step.gain)
            recent = remaining[-tuned.STALL_STEPS :]
            if len(remaining) > len(recent) and np.prod(recent) > tuned.STALLED:
                break
        if not remaining:
            yield layers  # a try counts as a step, so that every budget ends
        squares = objective.squares(layers.parameters)
        if squares < least or worst:  # whose sums of squares have different weights
            best, least = layers, squares
        layers = renew_units(layers if squares < tuned.TOLERATED * least else best, x, random)


def _emphasized(emphasis: Array, misses: Array) -> Array:
    """Return factors on the weights that lead least squares towards the least worst miss.

    This is Lawson's rule, e ← e |r|, slowed because the fit takes only one step between uses.

    References
    ----------
    .. [1] C. L. Lawson, "Contributions to the theory of linear least maximum approximation", PhD
       thesis, University of California, Los Angeles, 1961.
    """
    grown = emphasis * (misses + tuned.SMALL_MISS * misses.max() + 1e-300) ** tuned.LAWSON_POWER
    return np.asarray((1 - tuned.LEAST_EMPHASIS) * grown / grown.mean() + tuned.LEAST_EMPHASIS)
