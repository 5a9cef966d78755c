"""What a pickle holds: options, arrays and networks' bytes, with a version, and no inner class.

A change to what is written here needs a new `VERSION`, and a step in `cgrn.migration`.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from cgrn import migration
from cgrn.bases.additive import Component
from cgrn.bases.kernels import AnyKernel, KernelBasis, KernelSum
from cgrn.bases.polynomials import Polynomials
from cgrn.data.grouping import Grouping
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites
from cgrn.data.span import find_box, find_span
from cgrn.estimators.error_bars import BarSources
from cgrn.model.kernels import get_kernel
from cgrn.model.network import Network
from cgrn.model.parts import RadialTerm
from cgrn.selection.additive import AdditiveFit
from cgrn.selection.detail import Detail
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.validation import HeldOut
from cgrn.solvers.additive import AdditiveEquations
from cgrn.solvers.averaging import KernelAverage
from cgrn.solvers.interface import Solution
from cgrn.solvers.local import LocalProblem, LocalSolver
from cgrn.training.auto import trials as auto
from cgrn.training.hyperbf.candidates import Trial

VERSION = 2
State = dict[str, Any]


def _store_kernel(kernel: AnyKernel) -> State:
    if not isinstance(kernel, KernelSum):
        return {"name": kernel.name, "kind": kernel.kind}
    summands = [(_store_kernel(summand), A) for summand, A in kernel.summands]
    return {"name": kernel.name, "summands": summands, "theta": kernel.theta}


def _load_kernel(state: State) -> Any:
    if "summands" not in state:
        return get_kernel(**state)
    summands = tuple((_load_kernel(summand), A) for summand, A in state["summands"])
    return KernelSum(state["name"], summands, state["theta"], is_tunable=False)


def _store_linear(fit: LinearFit) -> State:
    sites, basis, rows = fit.sites, fit.basis, fit.sites.rows
    parts = {"kernel": _store_kernel(basis.kernel), "polynomials": basis.polynomials._asdict()}
    return {
        "basis": basis._asdict() | parts,
        "sites": {"points": sites.points, "values": sites.values, "weights": sites.weights}
        | {"groups": sites.groups},
        "rows": {"values": rows.values, "weights": rows.weights, "numbers": rows.numbers},
        "grouping": sites.grouping._asdict(),
        "solution": fit.solution._asdict(),
        "settings": {"method": fit.method, "tol": fit.tol, "smoothing": fit.smoothing},
    }


def _load_linear(state: State) -> LinearFit:
    basis, points = state["basis"], state["sites"]["points"]
    parts = {
        "kernel": _load_kernel(basis["kernel"]),
        "polynomials": Polynomials(**basis["polynomials"]),
    }
    sites = Sites(
        **state["sites"],
        rows=Observations(np.empty((len(state["rows"]["values"]), 0)), **state["rows"]),
        grouping=Grouping(**state["grouping"]),
        span=find_span(points, find_box(points)),
    )
    solution = Solution(**state["solution"])
    return LinearFit(KernelBasis(**basis | parts), sites, **state["settings"], solution=solution)


def _store_additive(fit: AdditiveFit) -> State:
    return {field.name: getattr(fit, field.name) for field in fields(fit)} | {
        "components": [component._asdict() for component in fit.components],
        "equations": fit.equations and fit.equations._asdict(),
        "details": [detail._asdict() for detail in fit.details],
    }


def _load_additive(state: State) -> AdditiveFit:
    components = [Component(**component) for component in state["components"]]
    equations = state["equations"] and AdditiveEquations(**state["equations"])
    details = [Detail(**detail) for detail in state["details"]]
    parts: State = {"components": components, "equations": equations, "details": details}
    return AdditiveFit(**state | parts)


def _store_bars(sources: BarSources | None) -> State | None:
    if sources is None:
        return None
    model, held = sources.model, sources.held_out
    return {
        "rows": dict(vars(sources.rows)),
        "model": _store_linear(model) if isinstance(model, LinearFit) else model.to_bytes(),
        "held_out": held and (dict(vars(held.rows.take(slice(None)))), held.predictions),
    }


def _load_bars(state: State | None) -> BarSources | None:
    if state is None:
        return None
    model, held = state["model"], state["held_out"]
    return BarSources(
        Observations(**state["rows"]),
        _load_linear(model) if isinstance(model, dict) else Network.from_bytes(model),
        held and HeldOut(Observations(**held[0]), held[1]),
    )


# By attribute: how it is stored, and how it is loaded. All other attributes are plain already.
_CODECS: dict[str, Any] = {
    "network_": (Network.to_bytes, Network.from_bytes),
    "components_": (
        lambda networks: [network.to_bytes() for network in networks],
        lambda files: [Network.from_bytes(file) for file in files],
    ),
    "history_": (
        lambda trials: [trial._asdict() for trial in trials],
        lambda trials: [Trial(**trial) for trial in trials],
    ),
    "trials_": (
        lambda trials: [trial._asdict() for trial in trials],
        lambda trials: auto.Trials(auto.Trial(**trial) for trial in trials),
    ),
    "_linear_fit": (_store_linear, _load_linear),
    "_bar_sources": (_store_bars, _load_bars),
    "_additive_fit": (_store_additive, _load_additive),
    "_average": (
        lambda average: [average.term._asdict(), average.offset, average.spread],
        lambda state: KernelAverage(RadialTerm(**state[0]), *state[1:]),
    ),
    "_local": (
        lambda local: local.problem._asdict() | {"kernel": _store_kernel(local.problem.kernel)},
        lambda state: LocalSolver(
            LocalProblem(**state | {"kernel": _load_kernel(state["kernel"])})
        ),
    ),
}


def _aligned(value: Any) -> Any:
    """Return it with every array where C can read it. Buffers that come apart may lie anywhere."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy("K")
    if type(value) is dict:
        return {key: _aligned(item) for key, item in value.items()}
    return type(value)(map(_aligned, value)) if type(value) in (list, tuple) else value


class PlainPickling:
    """Pickles an object as plain state. Goes before `BaseEstimator`."""

    def __getstate__(self) -> State:
        stored = {k: _CODECS[k][0](v) if k in _CODECS else v for k, v in vars(self).items()}
        return stored | {"_version": VERSION}

    def __setstate__(self, state: State) -> None:
        if state.get("_version", 0) > VERSION:
            raise ValueError("This pickle is from a newer release of cgrn. Upgrade to open it.")
        state = _aligned(migration.upgraded(state))
        state.pop("_version", None)
        vars(self).update({k: _CODECS[k][1](v) if k in _CODECS else v for k, v in state.items()})
