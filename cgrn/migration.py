"""Opening the pickles of earlier releases.

Up to 0.2.0 a pickle had no version, and held the inner classes of `cgrn.fitting` and
`cgrn.summation`. `pickle` imports those modules by name, before cgrn sees anything. So a finder
answers for them with classes that only record their fields, and `from_unversioned` turns the
records into the plain state that `estimators/pickled_fits.py` describes.
"""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

State = dict[str, Any]


class _Record:
    """An object's attributes."""

    def __init__(self, *arguments: Any) -> None:
        pass


class _Tuple(tuple[Any, ...]):
    """A named tuple's fields."""

    def __new__(cls, *fields: Any) -> "_Tuple":
        return super().__new__(cls, fields)


# Every class that such a pickle can name, by module. A string is where a public one is now.
_CLASSES: dict[str, dict[str, Any]] = {
    "fitting.additive.bases": {"Axis": _Tuple, "KernelBasis": _Record, "SplineBasis": _Record},
    "fitting.additive.fit": {"AdditiveFit": _Record},
    "fitting.additive.reml": {"NormalEquations": _Record},
    "fitting.averaging": {"Averager": _Record},
    "fitting.data.null_space": {"NullSpace": _Tuple},
    "fitting.data.samples": {"Samples": _Record},
    "fitting.data.sites": {"Grouping": _Tuple, "Scatter": _Tuple, "Sites": _Tuple},
    "fitting.data.span": {"Box": _Tuple, "Span": _Tuple},
    "fitting.exact.fit": {"ExactFit": _Record},
    "fitting.exact.system": {"System": _Record},
    "fitting.expansion": {"Expansion": _Record, "KernelSum": _Record, "Summand": _Tuple},
    "fitting.hyper.contest": {"Step": _Tuple},
    "fitting.iterative.fit": {"IterativeFit": _Record},
    "fitting.iterative.system": {"IterativeSystem": _Record},
    "fitting.linear": {"LinearMap": _Record},
    "fitting.neighbors": {"NeighborFits": _Record},
    "fitting.pseudo_inverse": {"PseudoInverseFit": _Record},
    "fitting.reduced.basis": {"SmoothBasis": _Record},
    "fitting.reduced.fit": {"ReducedFit": _Record},
    "summation.network": {"FastNetwork": "cgrn.multipole.network"},
}


class _OldModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        is_old = any(f"cgrn.{module}.".startswith(f"{name}.") for module in _CLASSES)
        return ModuleSpec(name, self, is_package=True) if is_old and name != "cgrn" else None

    def exec_module(self, module: ModuleType) -> None:
        for name, kind in _CLASSES.get(module.__name__.removeprefix("cgrn."), {}).items():
            is_moved = isinstance(kind, str)
            made = getattr(import_module(kind), name) if is_moved else type(name, (kind,), {})
            setattr(module, name, made)


def install() -> None:
    """Let `pickle` find the old modules, even where an old checkout has left their folders."""
    sys.meta_path.insert(0, _OldModules())


def upgraded(state: State) -> State:
    """Return the latest version of a stored state."""
    state = state if "_version" in state else from_unversioned(state)
    return from_version_1(state) if state.get("_version", 1) == 1 else state


def from_version_1(old: State) -> State:
    """Return version 2, in which an estimator has kinds of column, and lists its outliers."""
    if "d_shape" in old:  # an interpolator
        return old
    state = {"inputs": "auto", "outputs": "auto"} | old
    if "_output_shape" in old:
        state["inputs_"] = ("linear",) * old["n_features_in_"]
        state["outputs_"] = ("linear",) * int(np.prod(old["_output_shape"]))
        state.setdefault("outliers_", np.empty(0, np.intp))
    if "theta_" in old:  # a fitted RegularizationNetwork, whose kernel was always given
        state["kernel_"] = old["kernel"]
    if "_additive_fit" in old:
        state["_additive_fit"] = old["_additive_fit"] | {"details": []}
    return state


def from_unversioned(old: State) -> State:
    """Return version 1 of the state of an estimator or an interpolator."""
    dropped = "_fit", "_map", "_rows_kept", "_averager", "_function"
    state = {name: value for name, value in old.items() if name not in dropped}
    if "network_" in old:
        state["network_"] = old["network_"].to_bytes()
    if "components_" in old:
        state["components_"] = [network.to_bytes() for network in old["components_"]]
        state["_additive_fit"] = _additive(old["_fit"])
    elif "_fit" in old:
        state |= {"_linear_fit": _linear(old["_fit"], old["_rows_kept"]), "retries_": ()}
    if "history_" in old:
        names = "stage", "kernel", "metric", "n_centers", "error", "seconds"
        state["history_"] = [dict(zip(names, step, strict=True)) for step in old["history_"]]
        state["retries_"] = ()
    if one := old.get("_averager"):
        term = {"kernel": one.kernel.name, "origin": one._origin, "W": one.W}
        term |= {"centers": one._centers, "coefficients": one._coefficients}
        state["_average"] = [term, one._first, one._units]
    if "d_shape" in old:  # an interpolator, whose function shows the `tol` that it was given
        function = old.get("_function")
        state |= {"_tol": getattr(function, "tol", None), "_names": None}
        if isinstance(function, _Record):
            state["_local"] = _local(function)
    return state


def _kernel(old: Any) -> State:
    if not isinstance(old, _Record):
        return {"name": old.name, "kind": old.kind}
    summands = [(_kernel(kernel), A) for kernel, A in old.summands]  # type: ignore[attr-defined]
    return {"name": old.name, "summands": summands, "theta": old.theta}  # type: ignore[attr-defined]


def _linear(fit: Any, numbers: Any) -> State:
    kernels, samples, (degree, shift, W, _, mixing) = fit.expansion, fit.samples, fit.null_space
    method = {"ReducedFit": "least_squares", "PseudoInverseFit": "pinv"}.get(type(fit).__name__)
    method = method or ("direct" if getattr(fit, "_is_small", True) else "iterative")
    # The coefficients are the network's, less a sum's weight and the mixing of the monomials.
    theta, d = getattr(kernels.kernel, "theta", np.ones(1)), fit.network.polynomial.coefficients
    c = fit.network.terms[theta.argmax()].coefficients / theta.max()
    d = d if mixing is None else np.linalg.lstsq(mixing, d)[0]
    # Any points that W takes to the centres have the centres' polynomials.
    matrix = np.diag(kernels.W) if kernels.W.ndim == 1 else kernels.W
    scales = np.where((sizes := abs(matrix).max(axis=0)) > 0, sizes, 1)
    points = kernels.origin + np.linalg.lstsq(matrix / scales, kernels.centers.T)[0].T / scales
    return {
        "basis": {name: getattr(kernels, name) for name in ("origin", "W", "centers")}
        | {"kernel": _kernel(kernels.kernel), "points": np.ascontiguousarray(points)}
        | {"polynomials": {"degree": degree, "shift": shift, "W": W, "mixing": mixing}},
        "sites": dict(zip(("points", "values", "weights"), samples.sites, strict=True)),
        "rows": {"values": samples.row_values, "weights": samples.row_weights, "numbers": numbers},
        "grouping": dict(zip(("order", "starts"), samples.grouping, strict=True)),
        "solution": {"c": c, "d": d, "dof": vars(fit).get("effective_dof")},
        "settings": {
            "method": method,
            "tol": fit._tol if method == "iterative" else None,
            "smoothing": fit.smoothing,
        },
    }


def _component(basis: Any) -> State:
    column, origin, scale = basis.axis
    state = {"column": column, "origin": origin, "scale": scale, "mixing": basis.mixing}
    if hasattr(basis, "knots"):
        kernel = "cubic" if basis.n_free else "linear"
        return state | {"kernel": kernel, "nodes": basis.knots, "taylor": basis._taylor}
    scale, nodes = scale * basis._epsilon, basis._centers[:, 0]
    return state | {"kernel": basis._kernel.name, "nodes": nodes, "scale": scale}


def _additive(fit: Any) -> State:
    state = {name: getattr(fit, name) for name in ("intercept", "noise", "smoothing", "dof")}
    state |= {"raw": fit._raw, "means": fit._means, "total_weight": fit._total, "equations": None}
    state |= {"components": list(map(_component, fit._bases)), "box": np.array(fit._box[:3])}
    if old := fit._equations:
        equations = {"gram": old.gram, "sizes": old._sizes, "owners": old._owners}
        state["equations"] = equations | {
            "is_penalized": old._is_penalised > 0,
            "n_rows": old._n_rows,
        }
        state |= {"has_constant": fit._has_constant, "basis_means": np.hstack(fit._basis_means)}
    return state


def _local(fits: Any) -> State:
    names = "degree", "points", "values", "smoothing", "size"
    state = {"kernel": _kernel(fits._kernel), "epsilon": fits._W[0], "shift": fits._origin}
    return state | {"W": fits._span} | {name: getattr(fits, f"_{name}") for name in names}
