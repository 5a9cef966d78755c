"""Whether a network survives single precision, found by running its float32 code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.threads import for_ranges
from cgrn._native.types import Array
from cgrn.model import transforms
from cgrn.model.core import NetworkCore
from cgrn.model.export.checks import Checks
from cgrn.model.export.sampling import cell_points, contained_points, span_points, zero_points
from cgrn.model.queries import Query

# Rounding may take this share of a tested tolerance; or, with no test, of an output's range.
_SHARE_OF_TOLERANCE, _SHARE_OF_RANGE = 0.5, 1e-4
# Points are as many as this many nominal nanoseconds allow, within limits.
_BUDGET, _FEWEST_POINTS, _MOST_POINTS = 5e7, 500, 20_000
# The self-test's points, and how many times the worst rounding found it allows in another build.
_N_CHECKS, _MARGIN = 8, 8
_SCALAR_SLOWDOWN = 8  # of the code with no vectors, against `Network.cost`
_EPS = float(np.finfo(np.float32).eps)


class Rounding(NamedTuple):
    """The most by which float32 differed from float64 in each output, and checks for it."""

    worst: Array
    n_points: int
    checks: Checks


def evaluate_float32(network: NetworkCore, x: ArrayLike) -> Array:
    """Return the values (points, outputs) that the network's float32 export gives, to rounding."""
    with np.errstate(over="ignore"):
        points = np.ascontiguousarray(Query(network, x).rows, np.float32)
        numbers = np.frombuffer(network._loaded()[2]).astype(np.float32)
    values = np.empty((len(points), network.n_outputs), np.float32)

    def task(start: int, stop: int) -> None:
        network._fill_single(numbers, points[start:stop], values[start:stop])

    for_ranges(task, len(points), _SCALAR_SLOWDOWN * network._point_cost)
    return values.astype(np.float64)


def check_float32(network: NetworkCore, tol: float | None) -> Rounding:
    """Return what single precision costs across the domain, or raise if it spoils the network."""
    largest = abs(np.frombuffer(network._loaded()[2])).max()
    if largest > np.finfo(np.float32).max:
        raise _refusal(f"it holds the number {largest:.1e}, which float32 cannot")
    n = int(np.clip(_BUDGET / network.cost, _FEWEST_POINTS, _MOST_POINTS))
    points = np.vstack([span_points(network._parts, n), cell_points(network._parts, n)])
    if network.accuracy:  # whose tolerance is finest where an output is 0
        points = np.vstack([points, zero_points(network, points, _FEWEST_POINTS)])
    n_checks = _N_CHECKS
    if network.region:  # the self-test takes the first points, which must have a value
        n_checks = len(inside := contained_points(network, _N_CHECKS))
        points = np.vstack([inside, points])
    strict = network.replace(outside="nan", is_scalar=False, region=None)
    exact, rounded = strict(points), evaluate_float32(strict, points)
    if not len(points) or (len(network.domain.normals) and np.isnan(rounded).any()):
        raise _refusal("its data lie on a line or a plane that is thinner than float32 resolves")
    if not np.isfinite(rounded).all():
        raise _refusal("it overflows float32 inside its own domain")

    errors, allowed = abs(rounded - exact), _allowed(network, exact, tol)
    if np.any(errors > allowed):
        with np.errstate(all="ignore"):
            excess = np.where(errors > allowed, errors / allowed, 0)
        row, k = np.unravel_index(excess.argmax(), excess.shape)
        raise _refusal(
            f"output {k} would be off by {errors[row, k]:.1e} where {allowed[row, k]:.1e} is "
            f"allowed, because {_cause(network, points, exact[:, k], allowed[:, k], int(k))}"
        )
    scales = np.where(transforms.is_log(network.outputs), exact, 1)
    relative = np.divide(errors, scales, out=np.zeros_like(errors), where=scales > 0)
    tolerances = _MARGIN * (relative.max(axis=0) * scales + _EPS * abs(exact))
    checks = (points, exact, tolerances + np.finfo(np.float32).tiny)
    first = Checks(*(array[:n_checks].astype(np.float32) for array in checks))
    return Rounding(errors.max(axis=0), len(points), first)


def _allowed(network: NetworkCore, exact: Array, tol: float | None) -> Array:
    """Return the rounding allowed in each of the values (points, outputs)."""
    with np.errstate(all="ignore"):
        ranges = np.ptp(transforms.forward(network.outputs, exact), axis=0)
        scales = np.where(transforms.is_log(network.outputs), exact, 1)
        allowed = (_SHARE_OF_RANGE if tol is None else tol) * np.nan_to_num(ranges) * scales
        if network.accuracy and tol is None:
            _, _, worst_ratio, _, rtol, atol = network.accuracy.table(network.n_outputs)
            tested = np.maximum(worst_ratio, 1) * (atol + rtol * abs(exact))
            allowed = np.where(np.isfinite(tested), _SHARE_OF_TOLERANCE * tested, allowed)
    # A constant can only be rounded.
    least: Array = np.where(ranges == 0, _MARGIN * _EPS * abs(exact), 0)
    np.maximum(least, allowed, out=least)
    return least


def _cause(network: NetworkCore, points: Array, exact: Array, allowed: Array, k: int) -> str:
    """Return which rounding spoils output k: that of the result, of an input, or of the sums."""
    if np.any(abs(exact.astype(np.float32) - exact) > allowed / 2):
        return "float32 has too few digits for the output itself"
    slopes = network.replace(is_scalar=False).jacobian(points)[:, k]
    shifts = abs(slopes * (points.astype(np.float32) - points))
    if np.any(shifts.sum(axis=1) > allowed / 2):
        return (
            f"float32 has too few digits for input {shifts.max(axis=0).argmax()}; "
            "an input far from 0 needs an origin among the data"
        )
    return "large products cancel in its sums; more smoothing, layers or cells avoid that"


def _refusal(reason: str) -> ValueError:
    return ValueError(f"float32 would spoil this network: {reason}. Export it as float64.")
