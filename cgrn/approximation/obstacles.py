"""Showing early that no network can pass, so that a search ends with the cause and the place."""

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation import failure
from cgrn.approximation.problem import Problem, over
from cgrn.model.kinds import Bounded, describe

_ROUNDINGS = 2  # of a value: the least error that sums can be held to
_LOW = 0.1  # the quantile of an output's sizes whose rounding its zeros cannot escape
_PARTS = 8  # into which a line is cut at each zoom
_ZOOMS = 18  # which reach the rounding of the cube's coordinates
_LASTING_ZOOMS = 4  # over which a jump keeps half its size; even x^0.1 loses more
_HALVINGS = 20  # in which a zero is found, as far as a message shows it


def require_room(problem: Problem, points: Array, values: Array) -> None:
    """Raise Blocked if the tolerance is 0 somewhere, or finer than the arithmetic."""
    rtol, atol = (np.broadcast_to(entries, values.shape[1]) for entries in problem.tolerance)
    _require_bounds(problem, points, values)
    has_zero = (values.min(axis=0) <= 0) & (values.max(axis=0) >= 0) & values.any(axis=0)
    for output in np.flatnonzero(has_zero & (atol == 0))[:1]:
        place = _zero(problem, points, values, output)
        cause = "{output} reaches 0 near {place}, where {rtol} alone allows no error."
        raise failure.Blocked(cause, ["give {atol} too"], place, output)
    dtype, eps = ("float32", 2.0**-23) if problem.is_single else ("float64", 2.0**-52)
    is_too_fine = _ROUNDINGS * eps * abs(values) > atol + rtol * abs(values)
    for row, output in np.argwhere(is_too_fine)[:1]:
        cause = f"The tolerance is finer than {dtype} can hold {{output}} at {{place}}."
        raise failure.Blocked(cause, failure.LOOSEN, points[row], output)
    is_crossed = (values.min(axis=0) < -atol) & (values.max(axis=0) > atol) & ~problem.is_angle
    for output in np.flatnonzero(is_crossed).tolist():
        if atol[output] < (least := _ROUNDINGS * eps * np.quantile(abs(values[:, output]), _LOW)):
            cause = "{output} changes sign near {place}, where only {atol} applies, and "
            cause += f"{dtype} rounds by more."
            place = _zero(problem, points, values, output)
            raise failure.Blocked(cause, [f"raise {{atol}} well above {least:.0e}"], place, output)


def _require_bounds(problem: Problem, points: Array, values: Array) -> None:
    """Raise Blocked if f leaves an output's bounds by more than the tolerance."""
    for k, kind in enumerate(problem.outputs):
        if isinstance(kind, Bounded):
            excess = abs(values[:, k] - values[:, k].clip(kind.lower, kind.upper))
            for row in np.flatnonzero(excess > problem.tolerance.allowed(values)[:, k])[:1]:
                rule = describe(problem.outputs, k)
                cause = f"{{output}} is {values[row, k]:.9g} at {{place}}, but must be {rule}."
                raise failure.Blocked(cause, ["widen its bounds in {outputs}"], points[row], k)


def _zero(problem: Problem, points: Array, values: Array, output: int) -> Array:
    """Return a place where an output changes sign, by bisection if samples are plenty."""
    own = values[:, output]
    if not own.all() or problem.box.codes or problem.sampler.spare < 100 * _HALVINGS:
        return np.asarray(points[abs(own).argmin()])
    ends = points[[own.argmin(), own.argmax()]]
    for _ in range(_HALVINGS):
        middle = ends.mean(axis=0, keepdims=True)
        ends[int(problem.values(middle)[0, output] > 0)] = middle
    return np.asarray(ends.mean(axis=0))


def require_continuity(problem: Problem, place: Array, reach: float) -> None:
    """Raise Blocked if f jumps, or has a pole, within `reach` of a place along one of the axes.

    Each line is cut into parts, and the part whose increment is least like the others becomes the
    next line. On a smooth function that difference falls as the square of the length; at a jump it
    stays. One of over two tolerances cannot be bridged.
    """
    box, is_log = problem.box, problem.is_log
    middle, axes = box.cube(place, is_log), np.eye(len(place))[box.is_free & ~box.is_category]
    if not len(axes):
        return
    starts, ends = ((middle + sign * reach * axes).clip(0, 1) for sign in (-1, 1))
    along = np.linspace(0, 1, _PARTS + 1)[:, None, None]
    sizes = np.empty((0, len(axes)))
    for _ in range(_ZOOMS):
        cube = starts + along * (ends - starts)  # (parts + 1, lines, inputs)
        if cube[..., 0].size > problem.sampler.spare / _ZOOMS:
            return
        points = box.points(cube, is_log)
        values = problem.values(points.reshape(-1, len(place)))
        allowed = problem.tolerance.allowed(values).reshape(*cube.shape[:2], -1)
        values = values.reshape(allowed.shape)
        steps = problem.difference(values[1:], values[:-1])
        odd = over(steps - np.median(steps, axis=0), allowed[1:] + allowed[:-1])
        parts, lines = odd.max(axis=2).argmax(axis=0), np.arange(len(starts))
        sizes = np.vstack([sizes, odd[parts, lines].max(axis=1)])
        lines = lines[sizes[-1] > 1]
        if not len(lines):
            return
        parts, sizes = parts[lines], sizes[:, lines]
        starts, ends = cube[parts, lines], cube[parts + 1, lines]
    for line in np.flatnonzero(sizes[-1] > sizes[-1 - _LASTING_ZOOMS] / 2)[:1]:
        output = int(odd[parts[line], lines[line]].argmax())
        raise failure.abrupt(box.points(starts[line], is_log), output)
