"""The methods of a network in compiled code: check the shapes, then call the C runtime.

Each overload sees the types of its arguments, and returns the function to compile for them. None is
`strict`, which would compare the annotations of the two.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import (
    get_cython_function_address,
    intrinsic,
    lower_builtin,
    overload,
    overload_method,
    register_jitable,
)

from cgrn.numba_api.representation import NetworkType

Implementation = Callable[..., Any]

_DOUBLES = types.CPointer(types.float64)
_REAL = (types.Float, types.Integer, types.Boolean)


def _external(name: str, result: Any, *arguments: Any) -> Any:
    """Declare a function of the runtime. It is linked by name, so cached code finds it too."""
    symbol = f"numba_{name}"
    add_symbol(symbol, get_cython_function_address("cgrn.cython_api", name))
    return types.ExternalFunction(symbol, result(types.intp, *arguments))


_eval_batch = _external("cgrn_eval_batch", types.void, types.intp, _DOUBLES, _DOUBLES)
_eval_jacobian = _external("cgrn_eval_jacobian", types.void, *[_DOUBLES] * 3)
_eval_hessian = _external("cgrn_eval_hessian", types.void, *[_DOUBLES] * 4)
_contains = _external("cgrn_contains", types.intc, _DOUBLES)


@intrinsic
def _stack_double(typing_context: Any) -> tuple[Any, Implementation]:
    """Return a pointer to a double in the caller's frame, which saves an allocation."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.float64))

    return _DOUBLES(), generate


def _is_plain(array: Any) -> bool:
    is_double = isinstance(array, types.Array) and array.dtype == types.float64
    return bool(is_double and array.layout == "C" and array.aligned)


def _n_axes(x: Any) -> int:
    """Return the number of axes of a query, or raise if it is not one."""
    if isinstance(x, types.Array) and x.ndim and isinstance(x.dtype, _REAL):
        return int(x.ndim)
    if isinstance(x, types.BaseTuple) and all(isinstance(item, _REAL) for item in x):
        return 1
    raise TypingError(f"`x` must be an array or a tuple of real numbers; got {x}.")


def _require_one_point(x: Any) -> None:
    if _n_axes(x) != 1:
        raise TypingError("In compiled code this method takes one point; loop over the rows.")


@register_jitable
def _copy(source: Any, target: Any) -> Any:
    """Assigning to a slice would do, but takes Numba a second to compile."""
    for index in np.ndindex(source.shape):
        target[index] = source[index]
    return target


def _to_plain(x: Any) -> Any:
    """Return x as an array that C can read, copied only if it must be."""
    return np.require(x, np.float64, ["C", "A"])


@overload(_to_plain, strict=False)
def _overload_to_plain(x: Any) -> Implementation:
    if _is_plain(x):
        return lambda x: x
    if isinstance(x, types.BaseTuple):
        return lambda x: np.array(x, np.float64)
    return lambda x: _copy(x, np.empty(x.shape))


@register_jitable
def _points(network: Any, x: Any) -> Any:
    points = _to_plain(x)
    if points.shape[-1] != network.n_inputs:
        raise ValueError("The last axis of `x` must have one entry for each input of the network.")
    return points


def _output_shape(network: Any) -> Any:
    return network.output_shape


@overload(_output_shape, strict=False)
def _overload_output_shape(network: NetworkType) -> Implementation:
    return (lambda network: ()) if network.is_scalar else (lambda network: (network.n_outputs,))


@register_jitable
def _overlap(a: Any, b: Any) -> Any:
    a_start, b_start = np.intp(a.ctypes.data), np.intp(b.ctypes.data)
    return a_start < b_start + b.nbytes and b_start < a_start + a.nbytes


@overload_method(NetworkType, "__call__", strict=False)
def _call(network: NetworkType, x: Any, out: Any = None) -> Implementation:
    def one_value(network: Any, x: Any, out: Any = None) -> Any:
        y = _stack_double()
        _eval_batch(network._address, 1, _points(network, x).ctypes, y)
        return y[0]

    def into_new(network: Any, x: Any, out: Any = None) -> Any:
        points = _points(network, x)
        y = np.empty(points.shape[:-1] + _output_shape(network))
        _eval_batch(network._address, points.size // network.n_inputs, points.ctypes, y.ctypes)
        return y

    def into_out(network: Any, x: Any, out: Any = None) -> Any:
        points = _points(network, x)
        if out.shape != points.shape[:-1] + _output_shape(network):
            raise ValueError("`out` must have the shape of the result.")
        if is_direct and not _overlap(points, out):
            n = points.size // network.n_inputs
            _eval_batch(network._address, n, points.ctypes, out.ctypes)
        else:
            _copy(np.asarray(network(points)), out)
        return out

    n_result_axes = _n_axes(x) - network.is_scalar
    if out is None or isinstance(out, types.NoneType | types.Omitted):
        return into_new if n_result_axes else one_value
    is_writeable = isinstance(out, types.Array) and out.mutable and out.dtype == types.float64
    if not is_writeable or out.ndim != n_result_axes:
        raise TypingError(f"`out` must be a writeable {n_result_axes}-D float64 array; got {out}.")
    is_direct = _is_plain(out)
    return into_out


@lower_builtin(NetworkType, NetworkType, types.VarArg(types.Any))
def _lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Numba types ``network(x)`` by `__call__`, but does not go on to compile it that way."""
    method = context.typing_context.resolve_getattr(signature.args[0], "__call__")
    bound = method.get_call_type(context.typing_context, signature.args[1:], {})
    return context.get_function(method, bound)(builder, arguments)


def _drop_output_axis(network: Any, array: Any) -> Any:
    return array if network.output_shape else array[0]


@overload(_drop_output_axis, strict=False)
def _overload_drop_output_axis(network: NetworkType, array: Any) -> Implementation:
    return (lambda network, array: array[0]) if network.is_scalar else lambda network, array: array


@overload_method(NetworkType, "value_and_jacobian", strict=False)
def _value_and_jacobian(network: NetworkType, x: Any) -> Implementation:
    def evaluate(network: Any, x: Any) -> Any:
        d, q = network.n_inputs, network.n_outputs
        y, jacobian = np.empty(q), np.empty((q, d))
        _eval_jacobian(network._address, _points(network, x).ctypes, y.ctypes, jacobian.ctypes)
        return _drop_output_axis(network, y), _drop_output_axis(network, jacobian)

    _require_one_point(x)
    return evaluate


@overload_method(NetworkType, "value_jacobian_and_hessian", strict=False)
def _value_jacobian_and_hessian(network: NetworkType, x: Any) -> Implementation:
    def evaluate(network: Any, x: Any) -> Any:
        d, q = network.n_inputs, network.n_outputs
        point, y = _points(network, x), np.empty(q)
        jacobian, hessian = np.empty((q, d)), np.empty((q, d, d))
        _eval_hessian(network._address, point.ctypes, y.ctypes, jacobian.ctypes, hessian.ctypes)
        return (
            _drop_output_axis(network, y),
            _drop_output_axis(network, jacobian),
            _drop_output_axis(network, hessian),
        )

    _require_one_point(x)
    return evaluate


@overload_method(NetworkType, "jacobian", strict=False)
def _jacobian(network: Any, x: Any) -> Implementation:
    return lambda network, x: network.value_and_jacobian(x)[1]


@overload_method(NetworkType, "hessian", strict=False)
def _hessian(network: Any, x: Any) -> Implementation:
    return lambda network, x: network.value_jacobian_and_hessian(x)[2]


@overload_method(NetworkType, "contains", strict=False)
def _overload_contains(network: Any, x: Any) -> Implementation:
    _require_one_point(x)
    return lambda network, x: _contains(network._address, _points(network, x).ctypes) != 0
