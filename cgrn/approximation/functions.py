"""The user's function, whatever its form, as one from points (n, inputs) to their values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cgrn._native.types import Array
from cgrn.errors import InputError
from cgrn.model.network import Network
from cgrn.multipole.network import FastNetwork
from cgrn.tuned import approximation as tuned

_SCOUTS = 64  # exact values of a network, which show how fine its fast sums must be
_FINEST_SUMS, _COARSEST_SUMS = 1e-15, 1e-4


class Function(NamedTuple):
    """`call` takes one point, or many if `is_vectorized`. It may stand for a `network`.

    If it `has_gradients`, it returns a pair: the values and those.
    """

    call: Callable[[Array], Any]
    is_vectorized: bool
    network: Network | None = None
    has_gradients: bool = False


def of_network(network: Network, allowed: Callable[[Array], Array]) -> Function:
    """Return a network as a function, summed as fast as the errors `allowed` its values permit."""
    fast: list[FastNetwork] = []

    def call(points: Array) -> Array:
        if not fast and len(points) >= _SCOUTS:
            values = network(points[:: len(points) // _SCOUTS]).reshape(-1, network.n_outputs)
            with np.errstate(all="ignore"):
                fraction = np.nan_to_num(allowed(values) / np.ptp(values, axis=0), nan=1).min()
            tol = np.clip(tuned.MULTIPOLE_ERROR * fraction, _FINEST_SUMS, _COARSEST_SUMS)
            fast.append(FastNetwork(network, tol))
        return fast[0](points) if fast else network(points)

    return Function(call, True, network)


def one_value(result: Any, shape: tuple[int, ...] | None) -> Array:
    """Return a copy of what f gave for one point. `shape` is that of its earlier values."""
    value = _numbers(result)
    if value.ndim > 1 or not value.size:
        raise InputError(
            f"{{f}} must return a number or a vector; got shape {value.shape}.",
            ["if it takes many points at once, give {vectorized:True}"],
        )
    return np.asarray(_like_earlier(value[None], shape)[0])


def many_values(result: Any, n: int, shape: tuple[int, ...] | None) -> Array:
    """Return what f gave for n points, as (n,) or (n, outputs). A tuple holds the outputs."""
    values = _numbers(result)
    if isinstance(result, tuple) and values.ndim == 2:
        values = values.T
    if n == 1 and values.shape[:1] != (1,):  # squeezed
        values = values[None]
    if values.ndim not in (1, 2) or len(values) != n or not values.size:
        raise InputError(
            f"Given {n} points as the rows of an array, {{f}} must return shape ({n},) or "
            f"({n}, outputs), or a tuple of outputs; got shape {values.shape}.",
            ["if it takes one point at a time, leave {vectorized} out"],
        )
    return _like_earlier(values, shape)


def split_pair(result: Any) -> tuple[Any, Any]:
    """Return the values and the gradients that f gave."""
    if not (isinstance(result, tuple | list) and len(result) == 2):
        message = "With {gradients:True}, {f} must return a pair (value, gradient); got {got:.200}."
        raise InputError(message, got=repr(result))
    return result[0], result[1]


def as_gradients(result: Any, shape: tuple[int, ...]) -> Array:
    """Return gradients in this shape, from which they may differ only by axes of length 1."""
    gradients = _numbers(np.nan if result is None else result)
    if gradients.size == 1 and np.isnan(gradients).all():
        return np.full(shape, np.nan)
    if gradients.squeeze().shape != tuple(n for n in shape if n != 1):
        raise InputError(f"{{f}} must give gradients of shape {shape}; got {gradients.shape}.")
    return np.where(np.isfinite(gradients), gradients, np.nan).reshape(shape)


def _like_earlier(values: Array, shape: tuple[int, ...] | None) -> Array:
    if shape is None or values.shape[1:] == shape:
        return values
    if values[0].size == 1 and (shape in ((), (1,)) or np.isnan(values).all()):
        return np.broadcast_to(values.reshape(-1, *[1] * len(shape)), (len(values), *shape))
    raise InputError(
        f"{{f}} gave a value of shape {values.shape[1:]}, but the earlier samples' is {shape}."
    )


def _numbers(result: Any) -> Array:
    try:
        if np.ma.isMaskedArray(result):
            result = np.ma.filled(result.astype(float), np.nan)
        if np.asarray(result).dtype.kind in "fiub":
            return np.array(result, np.float64)
        if np.asarray(result).dtype.kind == "O":  # such as fractions; float refuses None
            return np.asarray(np.vectorize(float, otypes=[float])(result))
    except (TypeError, ValueError):
        pass
    raise InputError("{f} must return real numbers; got {got:.200}.", got=repr(result))
