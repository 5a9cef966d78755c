"""What the self-test of an exported model compares; src_c/export/self_test.h is its other half."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array
from cgrn.model import angles, transforms
from cgrn.model.core import NetworkCore
from cgrn.model.export.sampling import box_points, contained_points
from cgrn.model.kinds import Bounded, Kinds, Periodic

_N_POINTS = 8
# Roundings allowed in each product: for the distance, the kernel and the longest run of additions.
_ROUNDINGS = 1024
# Copies of the network with jittered weights, and the relative size of that jitter.
_N_COPIES, _JITTER = 4, 2.0**-26


class Checks(NamedTuple):
    """Points, the values there, and how far any correct build may be from those values."""

    points: NDArray[Any]
    values: NDArray[Any]
    tolerances: NDArray[Any]


def checksum(numbers: NDArray[Any], indices: NDArray[np.uint32]) -> int:
    """Return the sum of the pools' bit patterns, weighted by 1, 3, 5, ..., modulo 2**64."""
    words = np.concatenate([numbers.view(f"u{numbers.itemsize}"), indices], dtype=np.uint64)
    return int(words @ np.arange(1, 2 * len(words), 2, dtype=np.uint64))


def make_checks(network: NetworkCore) -> Checks:
    """Return checks for double precision, at points where the network is not NaN.

    Instruction sets round differently. In an ill-conditioned model large products cancel, so the
    tolerance follows the sizes of the products and not the size of their sum.
    """
    limits = np.finfo(np.float64)
    with np.errstate(all="ignore"):
        if network.outside == "nan":
            points = contained_points(network, _N_POINTS)
        else:
            points = box_points(network._parts, _N_POINTS)
        values = np.reshape(network(points), (len(points), network.n_outputs))
        sizes = _output_sizes(network, points, values)
        # The terms in `tiny` allow for a host that flushes subnormals to zero.
        weights = sum(abs(part.coefficients).sum() + 1 for part in network._summands)
        tolerances = (_ROUNDINGS + network.n_inputs) * (limits.eps * sizes + limits.tiny * weights)
        if not np.isfinite(values + tolerances).all():
            raise ValueError("This network overflows inside its own domain; it cannot be exported.")
    return Checks(points, values, across_seams(network.outputs, values, tolerances))


def across_seams(outputs: Kinds, values: Array, tolerances: Array) -> Array:
    """Return the tolerances, with a whole period where rounding may carry a value round."""
    widened = tolerances.copy()
    for k, kind in enumerate(outputs):
        if isinstance(kind, Periodic):
            is_near = abs(angles.nearest(values[:, k] - kind.start, kind.period)) <= widened[:, k]
            widened[is_near, k] += kind.period
    return widened


def _output_sizes(network: NetworkCore, x: Array, y: Array) -> Array:
    """Return the sizes (points, outputs) of what is rounded on the way to the values y at x."""
    outputs, u = network.outputs, transforms.forward(network.inputs, x)
    of_sums, by_sum = _sizes(network, x, u), transforms.link(outputs, network._bare(u))[1]
    sizes = np.zeros_like(y)
    np.add.at(sizes.T, transforms.owners(outputs), (of_sums * abs(by_sum)).T)
    for k, kind in enumerate(outputs):
        if isinstance(kind, Bounded):  # whose slope may be 0 here, and is under 2 nearby
            sizes[:, k] = 2 * of_sums[:, k] + abs(y[:, k])
        elif kind != "linear":
            sizes[:, k] += abs(y[:, k]) + (kind.period if isinstance(kind, Periodic) else 0)
    return sizes


def _sizes(network: NetworkCore, x: Array, u: Array) -> Array:
    """Return the sizes (points, sums) of what is rounded in the sums at x, whose features are u.

    Random changes to the weights do not cancel, so their effect shows the size of the products.
    Rounding W (u - origin) also moves the point, which matters even where a function crosses zero:
    that adds each slope times the reach of its coordinate.
    """
    inputs = network.inputs
    lower, upper = (transforms.take_logs(inputs, end) for end in network.domain[:2])
    origins = np.array([network.polynomial.shift, *(term.origin for term in network.terms)])
    farthest = np.maximum(abs(u - origins.min(axis=0)), abs(u - origins.max(axis=0)))
    reach = upper - lower + abs(transforms.take_logs(inputs, x)) * transforms.is_log(inputs)
    for j, period in angles.periods(inputs).items():  # reducing an angle rounds as it does
        reach[:, j] = abs(x[:, j]) + period
    owner, bare = transforms.owners(inputs), network._bare
    rates = np.where(transforms.is_log(inputs)[owner], 1, abs(transforms.slopes(inputs, x)[0]))
    reach = reach[:, owner] * rates + farthest
    values, slopes = bare.value_and_jacobian(u)

    def size(values: Array, slopes: Array) -> Array:
        total: Array = abs(values) + np.einsum("nqd,nd->nq", abs(slopes), reach)
        return total

    random, sizes = np.random.default_rng(0), size(values, slopes)
    for _ in range(_N_COPIES):
        polynomial, *terms = (_jittered(part, random) for part in bare._summands)
        moved, tilted = bare.replace(polynomial=polynomial, terms=terms).value_and_jacobian(u)
        sizes += size(moved - values, tilted - slopes) / _JITTER
    return sizes


def _jittered(part: Any, random: np.random.Generator) -> Any:
    """Return a polynomial or a term with its weights changed a little, at random."""

    def jitter(weights: Any) -> Any:
        if isinstance(weights, tuple):
            return tuple(map(jitter, weights))
        return weights * (1 + _JITTER * random.uniform(-1, 1, weights.shape))

    names = {"coefficients", "layers"}.intersection(part._fields)
    return part._replace(**{name: jitter(getattr(part, name)) for name in sorted(names)})
