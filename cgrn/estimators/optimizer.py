"""The random step, with the conventions of `scipy.optimize.minimize`."""

import inspect
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import LowLevelCallable
from scipy.optimize import Bounds, OptimizeResult, OptimizeWarning

from cgrn._native.random_step import Objective, Search
from cgrn._native.types import Array
from cgrn.estimators.arguments import positive, whole
from cgrn.model.inputs import finite_array


def random_step(
    fun: Any,
    x0: ArrayLike,
    args: Any = (),
    *,
    bounds: Any = None,
    step: ArrayLike | None = None,
    min_step: float | None = None,
    tol: float | None = None,
    patience: int | None = None,
    maxiter: int | None = None,
    seed: int | np.random.Generator | None = 0,
    callback: Callable[..., object] | None = None,
    disp: bool = False,
    constraints: Any = (),
    **unused: Any,
) -> OptimizeResult:
    """Minimise a function by random steps. This is also a `method` for SciPy's ``minimize``.

    Each iteration adds to every coordinate a change drawn uniformly from (-step, step). If the
    value falls, the change is kept and the step doubles. Otherwise the step halves, and once below
    `min_step` it returns to its first size. NaN counts as worse than any number.

    Parameters
    ----------
    fun : callable, scipy.LowLevelCallable, Numba cfunc or ctypes function
        ``fun(x, *args) -> float``. A compiled function runs without the GIL. It has the signature
        ``double (int n, double *x)`` or ``double (int n, double *x, void *user_data)``, and must
        not write to x.
    x0 : array_like, shape (n,)
    args : tuple, optional
        Further arguments of a Python function.
    bounds : scipy.optimize.Bounds or sequence of (min, max), optional
        None stands for no bound. `fun` is never called outside them.
    step : float or array_like of shape (n,), optional
        In the units of x. The default is half the width of a coordinate's bounds, or else 1.
    min_step : float, optional
        For the largest step; the others keep their proportion. It limits the accuracy of x, and
        defaults to a millionth of that step.
    tol, patience : float and int, optional
        The search succeeds when `patience` iterations in a row, by default 1000 n, lower the value
        by at most ``tol * abs(value)`` in all. `tol` defaults to 1e-9.
    maxiter : int, optional
        Each iteration calls `fun` once. The default is 100,000 n.
    seed : int, numpy.random.Generator or None, optional
        A whole number gives the same steps on every platform. None gives new ones on every call.
    callback : callable, optional
        ``callback(intermediate_result)`` or ``callback(xk)``, called after every iteration. It may
        raise StopIteration.
    disp : bool, optional
        Whether to print the final message.
    constraints
        Not supported: any constraint raises ValueError.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With x, fun, nit, nfev, success, message and status: 0 for success, 1 if `maxiter` was
        reached, 2 if no finite minimum was found, 99 if the callback stopped the search.
    """
    if constraints:
        raise ValueError("random_step takes `bounds`, but cannot handle `constraints`.")
    _warn_of_unused(unused)
    x, lower, upper = _start_in_box(x0, bounds)
    steps = _read_steps(step, lower, upper)
    min_step = positive("min_step", min_step, None) or 1e-6 * steps.max()
    if min_step > steps.max():
        raise ValueError(f"`min_step` must not exceed `step`; got {min_step} and {steps.max()}.")
    tol = 0.0 if tol == 0 else positive("tol", tol, None) or 1e-9
    patience = _count("patience", patience, 1, 1000 * len(x))
    maxiter = _count("maxiter", maxiter, 0, 100_000 * len(x))

    objective = _as_objective(fun, args if isinstance(args, tuple) else (args,))
    search = Search(objective, x, lower, upper, steps, min_step, _as_seed(seed), tol, patience)
    if callback is None:
        search.run_to(maxiter)
    if callback is not None and _run_until_stopped(search, x, maxiter, callback):
        status, message = 99, "`callback` raised `StopIteration`."
    elif not np.isfinite(search.value) or np.abs(x).max() == np.finfo(float).max:
        status, message = 2, f"No finite minimum was found: the best value is {search.value}."
    elif search.stalled:
        status, message = 0, f"The last {patience} steps lowered the value by at most `tol`."
    else:
        status, message = 1, "Maximum number of iterations has been exceeded."
    if disp:
        print(message)
    return _result(search, x, success=status == 0, status=status, message=message)


def _result(search: Search, x: Array, **fields: Any) -> OptimizeResult:
    fields.update(x=x.copy(), fun=search.value, nit=search.n_steps, nfev=search.n_steps + 1)
    return OptimizeResult(**fields)


def _run_until_stopped(
    search: Search, x: Array, maxiter: int, callback: Callable[..., object]
) -> bool:
    """Run the search a step at a time, and return whether the callback stopped it."""
    wants_result = False
    with suppress(ValueError):  # some built-in functions have no signature
        wants_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}
    while search.n_steps < maxiter and not search.stalled:
        search.run_to(search.n_steps + 1)
        try:
            if wants_result:
                callback(intermediate_result=_result(search, x))
            else:
                callback(x.copy())
        except StopIteration:
            return True
    return False


def as_compiled(fun: Any) -> Objective | None:
    """Return a LowLevelCallable, Numba cfunc or ctypes function as C calls it; otherwise None."""
    pointer: Any = getattr(fun, "ctypes", fun)  # a Numba cfunc holds a ctypes function
    if hasattr(pointer, "argtypes"):
        if pointer.argtypes is None:
            raise ValueError("A ctypes function must have its `argtypes` and `restype` set.")
        fun = LowLevelCallable(pointer)
    return Objective.from_c(fun) if isinstance(fun, LowLevelCallable) else None


def _as_objective(fun: Any, args: tuple[Any, ...]) -> Objective:
    if compiled := as_compiled(fun):
        if args:
            raise ValueError("A compiled `fun` takes no `args`; give a LowLevelCallable user_data.")
        return compiled
    if not callable(fun):
        raise TypeError(f"`fun` must be a function or a LowLevelCallable; got {fun!r}.")

    def value_at(x: Array) -> float:
        value = fun(x, *args)
        if isinstance(value, float):
            return value
        array = np.asarray(value)
        if array.size != 1 or not isinstance(array.item(), Real):
            raise ValueError(f"`fun` must return one real number; got {value!r}.")
        return float(array.item())

    return Objective.from_python(value_at)


def _start_in_box(x0: ArrayLike, bounds: Any) -> tuple[Array, Array, Array]:
    """Return a copy of x0 within the bounds, and the lower and upper bound of each coordinate."""
    x = finite_array(x0, "x0")
    if x.ndim != 1 or not x.size:
        raise ValueError(f"`x0` must be a vector of at least one number; got shape {x.shape}.")
    try:
        if isinstance(bounds, Bounds):
            bounds = zip(bounds.lb, bounds.ub, strict=True)
        pairs = [
            (-np.inf if low is None else low, np.inf if high is None else high)
            for low, high in ([(None, None)] if bounds is None else bounds)
        ]
        lower, upper = np.broadcast_to(np.array(pairs, float), (len(x), 2)).T.copy()
    except (TypeError, ValueError) as error:
        raise ValueError(f"`bounds` must be a Bounds, or {len(x)} pairs (min, max).") from error
    inside = np.clip(x, lower, upper)
    empty = np.flatnonzero((lower > upper) | ~np.isfinite(inside))
    if empty.size:
        i = empty[0]
        raise ValueError(f"`bounds` leave no room for x[{i}]: from {lower[i]} to {upper[i]}.")
    if (inside != x).any():
        warnings.warn("`x0` is outside `bounds`, and was clipped.", OptimizeWarning, stacklevel=3)
    return inside, lower, upper


def _read_steps(step: ArrayLike | None, lower: Array, upper: Array) -> Array:
    if step is None:
        halves = upper / 2 - lower / 2
        # A huge bound stands for none, and says nothing of the scale.
        return np.where((halves > 0) & (halves < 1e9), halves, 1.0)
    steps = finite_array(step, "step")
    if steps.shape not in ((1,), lower.shape) or steps.min() <= 0:
        raise ValueError(f"`step` must be one positive number, or {len(lower)}; got {step!r}.")
    return np.full(len(lower), steps)


def _count(name: str, value: Any, least: int, default: int) -> int:
    if isinstance(value, float) and value.is_integer():  # SciPy's methods accept 1e6
        value = int(value)
    count = whole(name, value, least, None)
    return default if count is None else min(count, sys.maxsize)


def _as_seed(seed: Any) -> int:
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**63))
    if isinstance(seed, Integral) and 0 <= int(seed) < 2**64:
        return int(seed)
    raise ValueError(
        f"`seed` must be a whole number from 0 to 2**64 - 1, a Generator or None; got {seed!r}."
    )


def _warn_of_unused(options: dict[str, Any]) -> None:
    """Warn as SciPy's methods do. ``minimize`` passes None for whatever it was not given."""
    names = ", ".join(name for name, value in options.items() if value is not None)
    if names:
        warnings.warn(f"random_step does not use: {names}.", OptimizeWarning, stacklevel=3)
