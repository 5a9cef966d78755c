"""`approximate`: a function in, the cheapest network within a tolerance out."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cgrn._native.progress import counter
from cgrn._native.types import Array
from cgrn.approximation.columns import Columns
from cgrn.approximation.failure import Blocked, Contradicted
from cgrn.approximation.functions import Function, of_network
from cgrn.approximation.problem import Problem, Tolerance
from cgrn.approximation.report import leave_work_with, miss
from cgrn.approximation.sampler import Sampler
from cgrn.approximation.samples import Samples
from cgrn.approximation.search import search
from cgrn.errors import InputError
from cgrn.estimators import arguments
from cgrn.estimators.columns import Declared, read_declared
from cgrn.estimators.optimizer import as_compiled
from cgrn.model.network import Network


def approximate(
    f: Any,
    bounds: Any = None,
    *,
    rtol: ArrayLike = 0,
    atol: ArrayLike = 0,
    vectorized: bool = False,
    gradients: bool = False,
    max_samples: int | None = None,
    max_time: float | None = None,
    dtype: DTypeLike = "float64",
    inputs: Declared = "auto",
    outputs: Declared = "auto",
    samples: Samples | tuple[ArrayLike, ArrayLike] | None = None,
    n_test: int | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
) -> Network:
    """Return the cheapest network found with ``|network - f| <= atol + rtol |f|`` in a box.

    It samples f where it misses, chooses among a polynomial, cells, layers and centres, and tests
    the result on fresh points, faces and corners included.

    Parameters
    ----------
    f : callable, scipy.LowLevelCallable or Network
        ``f(x)`` takes shape (inputs,) and returns a number or a vector. A compiled function has a
        signature that `random_step` takes.
    bounds : sequence of (lower, upper), mapping from names to those, or scipy.optimize.Bounds
        f is never called outside them. For a network, the default is its domain. A category lists
        its levels in place of a pair, and a time may have dates. As As in C, f gets codes and
        seconds.
    rtol, atol : float, or one for each output
        An output that reaches 0 needs `atol`.
    vectorized : bool
        If True, f takes shape (n, inputs), and returns (n,), (n, outputs) or a tuple of outputs.
    gradients : bool
        If True, f returns a pair: that, and its derivatives in the shape of `Network.jacobian`.
    max_samples : int, optional
        The most new points at which f is called, the test's included.
    max_time : float, optional
        In seconds. With it, the result depends on the machine's speed.
    dtype : {"float64", "float32"}
        The arithmetic that is tested, and that `Network.export_c` should then be given.
    inputs, outputs : kind, one for each, or a mapping from names or indices
        As for the estimators: "auto", "linear", "log" or `Periodic`; for an input also "sphere",
        "time" or "category"; for an output also `Bounded`.
    samples : Samples, (points, values) or (points, values, gradients), optional
        Earlier values of f, at which it is not called again. A `Samples` also gains the new ones.
    n_test : int, optional
        The fewest points in the test, if the budget allows. More find narrower features.
    input_names, output_names : sequence of str, optional
    random_state : int, Generator, RandomState or None

    Returns
    -------
    Network
        Its `accuracy` is the result of the test.

    Raises
    ------
    ToleranceError
        If no network passes. Its `network` and `samples` keep the work. An exception from f, or
        KeyboardInterrupt, passes through with the same two attributes.

    Examples
    --------
    >>> net = approximate(lambda x: np.exp(x[0]) / (1 + x[1] ** 2), [(0, 1), (0, 2)], rtol=1e-6)
    >>> print(abs(net([0.5, 1.0]) / (np.exp(0.5) / 2) - 1) < 1e-6, net.accuracy.worst_ratio <= 1)
    True True
    """
    tolerance, source = _read_tolerance(rtol, atol), f if isinstance(f, Network) else None
    function = _read_function(f, arguments.flag("vectorized", vectorized), tolerance, bounds)
    if arguments.flag("gradients", gradients):
        function = _with_gradients(f, function)
    declared = (
        partial(read_declared, inputs, side="inputs"),
        partial(read_declared, outputs, side="outputs"),
    )
    columns = Columns(source, bounds, declared, (input_names, output_names))
    kept = _read_samples(samples, len(columns.box.lower))
    most = _count("max_samples", max_samples) or np.inf
    seconds = arguments.positive("max_time", max_time, None) or np.inf
    options = _is_single(dtype), _count("n_test", n_test) or 0, _seed(random_state)

    with counter("approximating", "samples") as show:
        sampler = Sampler(function, kept, most, seconds, lambda count: show(count, problem.status))
        problem: Problem = Problem(sampler, columns.box, tolerance, *options)
        try:
            search(problem, columns.kinds)
        except Blocked as blocked:
            raise miss(problem, columns, blocked) from None
        except Contradicted as contradicted:
            named = contradicted.error.with_columns(columns.input_names)
            leave_work_with(named, problem, columns)
            raise named from None
        except BaseException as error:
            leave_work_with(error, problem, columns)
            raise
    if not problem.passed:
        raise miss(problem, columns, None)
    return columns.dress(problem.passed, kept)


def _read_tolerance(rtol: ArrayLike, atol: ArrayLike) -> Tolerance:
    tolerance = Tolerance(_entries("rtol", rtol), _entries("atol", atol))
    if len({1, *map(len, tolerance)}) > 2:
        raise InputError("{rtol} and {atol} have different numbers of entries.")
    if not np.all(tolerance.rtol + tolerance.atol > 0):
        raise InputError("Every output needs a positive {rtol} or {atol}.")
    return tolerance


def _entries(name: str, value: Any) -> Array:
    try:
        entries = np.array(value, np.float64, ndmin=1)
    except (TypeError, ValueError):
        entries = np.empty(0)
    if entries.ndim > 1 or not entries.size or not np.all(np.isfinite(entries) & (entries >= 0)):
        raise arguments.invalid(name, "a number of at least 0, or one for each output", value)
    return entries


def _read_function(f: Any, is_vectorized: bool, tolerance: Tolerance, bounds: Any) -> Function:
    if isinstance(f, Network):
        # The box around a domain may have points off its span, which must have values too.
        whole = f.replace(outside="extrapolate") if bounds is None and f.outside == "nan" else f
        return of_network(whole, tolerance.allowed)
    if compiled := as_compiled(f):
        return Function(compiled.at, True)
    if not callable(f):
        advice = "; of an estimator, give its `network_`" * hasattr(f, "predict")
        raise TypeError(f"`f` must be a function, a LowLevelCallable or a Network{advice}: {f!r}.")
    return Function(f, is_vectorized)


def _with_gradients(f: Any, function: Function) -> Function:
    if network := function.network:
        return Function(network.value_and_jacobian, True, network, True)
    if as_compiled(f):
        raise InputError("A compiled {f} returns one number, so it cannot give {gradients}.")
    return function._replace(has_gradients=True)


def _read_samples(samples: Any, n_inputs: int) -> Samples:
    is_pair = isinstance(samples, tuple | list) and len(samples) in (2, 3)
    if not (is_pair or isinstance(samples, Samples | None)):
        raise arguments.invalid("samples", "a Samples or a pair (points, values)", samples)
    kept = samples if isinstance(samples, Samples) else Samples(*samples or ())
    if len(kept.points) and (d := kept.points.shape[1]) != n_inputs:
        raise InputError(f"{{samples}} have {d} inputs, but {{bounds}} has {n_inputs} pairs.")
    return kept


def _count(name: str, value: Any) -> int | None:
    is_whole = isinstance(value, float) and value.is_integer()  # such as 1e4
    return arguments.whole(name, int(value) if is_whole else value, 1, None)


def _is_single(dtype: Any) -> bool:
    try:
        name = np.dtype(dtype).name
    except TypeError:
        name = dtype
    return arguments.choice("dtype", name, ("float64", "float32")) == "float32"


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    return arguments.whole("random_state", random_state, 0, None) or 0
