"""Evaluating queries of any size, type and layout, in blocks of bounded memory."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgrn._native.evaluator import Evaluator
from cgrn._native.progress import progress
from cgrn._native.threads import for_ranges
from cgrn._native.types import Array
from cgrn.model.frames import check_columns, refuse_times
from cgrn.model.labels import takes_labels, to_numbers

_BLOCK_NUMBERS = 1 << 16  # of the query, converted to float64 at a time
_BASIS_NUMBERS = 1 << 22  # of kernel values, multiplied by the coefficients at a time


def real_numbers(x: ArrayLike) -> NDArray[Any]:
    """Return x as an array of its own type, or raise."""
    if not isinstance(x, np.ndarray | list | tuple):  # a data frame may turn its times into ticks
        refuse_times(x, "x")
    if (points := np.asanyarray(x)).dtype.kind in "mMO":
        refuse_times(points, "x")
    if points.dtype.kind not in "biufO":
        raise ValueError(f"`x` must hold real numbers, not {points.dtype}.")
    return points


def as_floats(rows: NDArray[Any]) -> Array:
    """Return the rows as C takes them, with NaN for masked entries."""
    if hasattr(rows, "filled"):
        rows = np.ma.filled(rows.astype(np.float64), np.nan)
    return np.require(rows, np.float64, ["C", "A", "E"])


def _may_hold_labels(x: ArrayLike) -> bool:
    return not (isinstance(x, np.ndarray) and x.dtype.kind in "biuf")


class Query:
    """Points for a network, checked and seen as rows."""

    def __init__(self, network: Evaluator, x: ArrayLike) -> None:
        d = network.n_inputs
        check_columns(x, network.input_names, "x")
        if _may_hold_labels(x) and takes_labels(kinds := network.inputs):  # type: ignore[attr-defined]
            x = to_numbers(x, kinds, "x")
        points = real_numbers(x)
        if points.shape[-1:] != (d,) and not (d == 1 and points.ndim == 0):
            hint = " For many values of one input, pass x[:, None]." if d == 1 else ""
            raise ValueError(
                f"`x` must have shape ({d},) or (..., {d}) for this network; "
                f"got {points.shape}.{hint}"
            )
        self.shape: tuple[int, ...] = points.shape[:-1]
        self.rows: NDArray[Any] = points.reshape(-1, d)
        self.longest_block = max(_BLOCK_NUMBERS // d, 1)

    def block(self, start: int, stop: int) -> Array:
        """Return these rows as a plain array."""
        return as_floats(self.rows[start:stop])


def evaluate(network: Evaluator, query: Query, results: list[Array]) -> None:
    """Fill the values and as many derivatives as `results` has room for, on all cores."""

    def task(start: int, stop: int) -> None:
        network._fill(query.block(start, stop), *[result[start:stop] for result in results])

    passes = (1, 2, 2 + network.n_inputs)[len(results) - 1]
    for_ranges(task, len(query.rows), passes * network._point_cost, query.longest_block)


def evaluate_by_product(network: Evaluator, query: Query, coefficients: Array, out: Array) -> None:
    """Fill the values by matrix products, which win when there are many outputs.

    The kernel values come from this thread alone: BLAS's idle workers would spin against ours.
    """
    n = len(query.rows)
    step = max(_BASIS_NUMBERS // len(coefficients), 1)
    with progress("evaluating", n, show=n * coefficients.size > 1e10) as report:
        for start in range(0, n, step):
            stop = start + step
            np.matmul(network._basis(query.block(start, stop)), coefficients, out=out[start:stop])
            report(min(stop, n))


def locate(network: Evaluator, query: Query) -> NDArray[np.bool_]:
    """Return whether each point is in the network's domain."""
    inside = np.empty(len(query.rows), np.uint8)

    def task(start: int, stop: int) -> None:
        network._fill_contains(query.block(start, stop), inside[start:stop])

    for_ranges(task, len(inside), 8 * network.n_inputs, query.longest_block)
    return inside.view(np.bool_).reshape(query.shape)
