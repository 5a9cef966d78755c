"""Whether a network survives single precision, found by running its float32 code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgrn._native.threads import for_ranges
from cgrn._native.types import Array
from cgrn.model import angles, kind_fields, transforms
from cgrn.model.core import NetworkCore
from cgrn.model.export.checks import Checks, across_seams
from cgrn.model.export.sampling import cell_points, contained_points, span_points, zero_points
from cgrn.model.kinds import Bounded, Category
from cgrn.model.queries import Query

# Rounding may take this share of a tested tolerance; or, with no test, of an output's range.
_SHARE_OF_TOLERANCE, _SHARE_OF_RANGE = 0.5, 1e-4
# Points are as many as this many nominal nanoseconds allow, within limits.
_BUDGET, _FEWEST_POINTS, _MOST_POINTS = 5e7, 500, 20_000
# The self-test's points, and how many times the worst rounding found it allows in another build.
_N_CHECKS, _MARGIN = 8, 8
_SCALAR_SLOWDOWN = 8  # of the code with no vectors, against `Network.cost`
_EPS, _TINY = float(np.finfo(np.float32).eps), float(np.finfo(np.float32).tiny)


class Rounding(NamedTuple):
    """The most by which float32 differed from float64 in each output, and checks for it."""

    worst: Array
    n_points: int
    checks: Checks


def single_pool(network: NetworkCore) -> NDArray[np.float32]:
    """Return the network's numbers in float32. Bounds are rounded inwards, so that they hold."""
    layout, _, pool, _ = network._loaded()
    with np.errstate(over="ignore"):
        numbers = np.frombuffer(pool).astype(np.float32)
    at = layout["outputs"]["parameters"]
    for kind in network.outputs:
        if isinstance(kind, Bounded):
            for i, bound, inwards in (at, kind.lower, 1), (at + 1, kind.upper, -1):
                if inwards * (float(numbers[i]) - bound) < 0:
                    numbers[i] = np.nextafter(numbers[i], np.float32(inwards * np.inf))
        at += len(kind_fields.parameters(kind))
    return numbers


def evaluate_float32(network: NetworkCore, x: ArrayLike) -> Array:
    """Return the values (points, outputs) that the network's float32 export gives, to rounding."""
    with np.errstate(over="ignore"):
        points = np.ascontiguousarray(Query(network, x).rows, np.float32)
    numbers = single_pool(network)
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
    for j, kind in enumerate(network.inputs):
        if isinstance(kind, Category) and not np.diff(kind.codes.astype(np.float32)).all():
            raise _refusal(f"float32 cannot tell the codes of input {j} apart")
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

    errors = abs(angles.difference(network.outputs, rounded, exact))
    allowed = _allowed(network, exact, tol)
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
    checks = (points, exact, across_seams(network.outputs, exact, tolerances + _TINY))
    first = Checks(*(array[:n_checks].astype(np.float32) for array in checks))
    return Rounding(errors.max(axis=0), len(points), first)


def _allowed(network: NetworkCore, exact: Array, tol: float | None) -> Array:
    """Return the rounding allowed in each of the values (points, outputs)."""
    with np.errstate(all="ignore"):
        ranges = np.ptp(transforms.take_logs(network.outputs, exact), axis=0)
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
        j = int(shifts.max(axis=0).argmax())
        advice = "an input far from 0 needs an origin among the data"
        if network.inputs[j] == "time":
            advice = "fit a time as a duration since a date among the data"
        return f"float32 has too few digits for input {j}; {advice}"
    return "large products cancel in its sums; more smoothing, layers or cells avoid that"


def _refusal(reason: str) -> ValueError:
    return ValueError(f"float32 would spoil this network: {reason}. Export it as float64.")
