"""A model on a regular grid."""

import inspect
import warnings
from collections.abc import Mapping
from math import ceil, floor, prod
from typing import TYPE_CHECKING, Any

import numpy as np

from cgrn import tuned
from cgrn._native.progress import progress
from cgrn._native.types import Array
from cgrn.extras import needs_extra
from cgrn.memory import require_memory
from cgrn.model import axes
from cgrn.model.inputs import names_or_default
from cgrn.model.kinds import Category
from cgrn.model.network import Network
from cgrn.multipole.network import FastNetwork

if TYPE_CHECKING:
    import xarray

_DEFAULT_NODES, _MOST_DEFAULT_SIDE = 250_000, 500
_BLOCK_NUMBERS = 1 << 22  # of the nodes' coordinates, at a time
_ON_A_NODE = 1e-6  # in spacings: a bound that rounding has put this near a node still reaches it
# The CF conventions' units, by which map software knows these axes.
_DEGREES = {"longitude": "degrees_east", "latitude": "degrees_north"}


def grid(
    model: Any,
    spacing: Any = None,
    bounds: Any = None,
    *,
    shape: Any = None,
    at: Mapping[Any, Any] | None = None,
    slopes: bool = False,
    std: bool = False,
    blank: bool = True,
) -> "xarray.Dataset":
    """Return a model on a regular grid, with NaN wherever `contains` is false.

    Each input that is not held is a dimension, and a category's nodes are its levels. `spacing`,
    `bounds` and `shape` each take one value for all the other dimensions, a value for each, or a
    dict by the input's name or place.

    Parameters
    ----------
    model : Network or fitted estimator
    spacing : float, timedelta or text such as "6h", optional
        The step between nodes, in the input's units. They start at the lower bound, if `bounds` is
        given, and otherwise are multiples of the step.
    bounds : (lower, upper), optional
        By default, the range of the training data.
    shape : int, optional
        The number of nodes, for inputs with no `spacing`. They are even in the input's own scale,
        which may be logarithmic. By default the grid has up to about 250,000.
    at : dict, optional
        The values at which inputs are held. An input that never varied is held at its value.
    slopes : bool
        Add the derivative of each output y along each dimension x, as ``dy_dx``.
    std : bool
        Add ``y_std``, from the estimator's ``predict(return_std=True)``.
    blank : bool
        False gives values outside the data too.

    Returns
    -------
    xarray.Dataset
        A variable for each output. As on maps, the first input is the last dimension, and latitude
        comes before longitude. Times are in UTC, and slopes along them are per second.
    """
    with needs_extra("grid"):
        import xarray

    network = axes.network_of(model)
    if std and not offers_std(model):
        raise ValueError(
            f"`std` needs an estimator that has error bars, which a {type(model).__name__} has not."
        )
    names, kinds, (lower, upper) = axes.input_names(network), network.inputs, network.domain[:2]
    held = axes.read_held(network, {} if at is None else at)
    # The box of a constant input has only the slack of its rounding.
    is_constant = np.isclose(upper - lower, tuned.THIN * abs(lower + upper), 0.1, 0) | (
        upper == lower
    )
    free = [j for j in range(len(names)) if j not in held and not isinstance(kinds[j], Category)]
    ends = _for_each(bounds, "bounds", free, names, depth=1)
    constant = [j for j in free if is_constant[j] and j not in ends]
    held |= {j: float(lower[j] / 2 + upper[j] / 2) for j in constant}
    steps, counts = (
        _for_each(spacing, "spacing", free, names),
        _for_each(shape, "shape", free, names),
    )
    sloped = [j for j in free if j not in held] if slopes else []
    dimensions = _in_order(network, [j for j in range(len(names)) if j not in held])

    side = min(round(_DEFAULT_NODES ** (1 / max(len(dimensions), 1))), _MOST_DEFAULT_SIDE)
    plans = {
        j: _plan(network, j, ends.get(j), steps.get(j), counts.get(j), max(side, 2))
        for j in dimensions
    }
    sizes = [count for _, _, count in plans.values()]
    n_fields = 1 + std + len(sloped)
    task = f"A grid of {' x '.join(f'{size:,}' for size in sizes):.100} nodes"
    remedy = "take a wider spacing or narrower bounds, or hold some inputs fixed"
    require_memory(min(8 * prod(sizes) * (n_fields * network.n_outputs + 1), 2**90), task, remedy)
    nodes = {
        j: np.linspace(*plan) if j in steps else axes.even_nodes(kinds[j], *plan)
        for j, plan in plans.items()
    }
    fields = _evaluate(model, nodes, held, std, sloped, blank)

    names = distinct(names, [])
    outputs = names_or_default(network.output_names, "y", network.n_outputs)
    forms = ["{0}", *["{0}_std"] * std, *(f"d{{0}}_d{{1[{j}]}}" for j in sloped)]
    variables = distinct([form.format(y, names) for form in forms for y in outputs], names)
    coordinates = {
        names[j]: (
            [names[j]] * np.ndim(numbers),
            axes.as_given(kinds[j], np.asarray(numbers)),
            _attributes(network, j),
        )
        for j, numbers in (nodes | held).items()
    }
    dims = [names[j] for j in dimensions]
    values = fields.reshape(-1, *sizes)
    return xarray.Dataset(
        {name: (dims, field) for name, field in zip(variables, values, strict=True)},
        coordinates,
        {"Conventions": "CF-1.8", "source": f"cgrn: {network.summary}"},
    )


def offers_std(model: Any) -> bool:
    """Return whether the model's `predict` takes `return_std`."""
    predict = getattr(model, "predict", None)
    return predict is not None and "return_std" in inspect.signature(predict).parameters


def predict_std(model: Any, points: Array) -> Array:
    """Return an estimator's error bars, (points, outputs), at points that are plain numbers."""
    from cgrn.estimators.extrapolation import ExtrapolationWarning

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        warnings.simplefilter("ignore", ExtrapolationWarning)
        return np.reshape(model.predict(points, return_std=True)[1], (len(points), -1))


def _for_each(
    given: Any, argument: str, free: list[int], names: list[str], depth: int = 0
) -> dict[int, Any]:
    """Return the setting of each free input that has one. A setting has `depth` dimensions."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        settings = {axes.position(key, names, argument): value for key, value in given.items()}
        if others := [names[j] for j in settings if j not in free]:
            raise ValueError(f"{others[0]} is held or is a category, so it takes no `{argument}`.")
        return settings
    is_list = np.iterable(given) and not isinstance(given, str)
    if not is_list or (depth and len(given) and np.ndim(given[0]) == 0):
        return dict.fromkeys(free, given)
    if len(given) == len(free):
        return dict(zip(free, given, strict=True))
    if len(given) == len(names):
        return {j: given[j] for j in free}
    raise ValueError(
        f"`{argument}` must have one entry, or one for each of {[names[j] for j in free]}; "
        f"got {len(given)}."
    )


def _plan(
    network: Network, j: int, ends: Any, step: Any, count: Any, default: int
) -> tuple[float, float, int]:
    """Return the first and the last node along input j, and the number of nodes."""
    kind, name = network.inputs[j], axes.input_names(network)[j]
    lower, upper = float(network.domain.lower[j]), float(network.domain.upper[j])
    if isinstance(kind, Category):
        return lower, upper, len(kind.levels)
    if ends is not None:
        pair = list(ends) if np.array(ends, object).shape == (2,) else []
        pair = [axes.to_number(end, kind, f"A bound of {name}") for end in pair]
        if not pair or pair[0] > pair[1] or (kind == "log" and pair[0] <= 0):
            rule = "0 < " * (kind == "log") + "lower <= upper"
            raise ValueError(f"The bounds of {name} must be a pair with {rule}; got {ends!r}.")
        lower, upper = pair
    if step is None:
        if not (count is None or (isinstance(count, int | np.integer) and count >= 2)):
            raise ValueError(f"The shape for {name} must be a whole number from 2; got {count!r}.")
        return lower, upper, int(count or default) if upper > lower else 1
    if count is not None:
        raise ValueError(f"Give a spacing or a shape for {name}, not both.")
    if (step := axes.to_number(step, kind, f"The spacing of {name}", is_step=True)) <= 0:
        raise ValueError(f"The spacing of {name} must be positive; got {step}.")
    if step < 4 * np.spacing(max(-lower, upper)):
        raise ValueError(f"The spacing of {name}, {step}, is finer than float64 resolves there.")
    if ends is None:  # the nearest multiples outside the data, if they are still in its region
        box = network.region or network.domain
        first = max(floor(lower / step + _ON_A_NODE), ceil(box.lower[j] / step - _ON_A_NODE))
        last = min(ceil(upper / step - _ON_A_NODE), floor(box.upper[j] / step + _ON_A_NODE))
        if last <= first:
            raise ValueError(
                f"A spacing of {step:g} is too wide for {name}, whose data spans {upper - lower:g}."
            )
        lower, upper = max(first * step, box.lower[j]), min(last * step, box.upper[j])
    n_steps = floor((upper - lower) / step + _ON_A_NODE * 2)
    return lower, min(lower + n_steps * step, upper), n_steps + 1


def _evaluate(
    model: Any,
    nodes: dict[int, Array],
    held: dict[int, float],
    std: bool,
    sloped: list[int],
    blank: bool,
) -> Array:
    """Return the values, any error bars, and each slope: (fields, outputs, nodes)."""
    network = axes.network_of(model)
    fast, d, q = FastNetwork(network), network.n_inputs, network.n_outputs
    sizes = [len(own) for own in nodes.values()]
    n, block = prod(sizes), max(_BLOCK_NUMBERS // (d * (q if sloped else 1)), 1)
    fields = np.full((1 + std + len(sloped), q, n), np.nan)
    with progress("gridding", n, show=n > block) as report:
        for start in range(0, n, block):
            rows = np.arange(start, min(start + block, n))
            points = np.empty((len(rows), d))
            points[:, list(held)] = list(held.values())
            for j, places in zip(nodes, np.unravel_index(rows, sizes or 1), strict=False):
                points[:, j] = nodes[j][places]
            if blank:
                is_inside = network.contains(points)
                rows, points = rows[is_inside], points[is_inside]
            if len(rows):
                if sloped:
                    values, jacobian = fast.value_and_jacobian(points)
                    fields[1 + std :, :, rows] = jacobian.reshape(-1, q, d).T[sloped]
                else:
                    values = fast(points)
                fields[0][:, rows] = values.reshape(-1, q).T
                if std:
                    fields[1][:, rows] = predict_std(model, points).T
            report(min(start + block, n))
    if blank and np.isnan(fields[0]).all():
        raise ValueError(
            "Every node lies outside the training data. Check the bounds, and the values at which "
            "inputs are held."
        )
    return fields


def _attributes(network: Network, j: int) -> dict[str, str]:
    name = axes.geographic_name(network, j)
    return {"standard_name": name, "units": _DEGREES[name]} if name else {}


def _in_order(network: Network, inputs: list[int]) -> list[int]:
    """Return the inputs backwards, but with any latitude and longitude last."""
    places = {None: 0, "latitude": 1, "longitude": 2}
    return sorted(inputs, key=lambda j: (places[axes.geographic_name(network, j)], -j))


def distinct(names: list[str], taken: list[str]) -> list[str]:
    """Return the names, with underscores after any that is already in use."""
    used = dict.fromkeys(taken)
    for name in names:
        while name in used:
            name += "_"
        used[name] = None
    return list(used)[len(taken) :]
