"""How a pickle holds each inner object of a fitted estimator. `pickling.VERSION` covers it."""

from dataclasses import fields

import numpy as np

from cgrn.bases.additive import Component
from cgrn.bases.kernels import KernelBasis
from cgrn.bases.polynomials import Polynomials
from cgrn.data.grouping import Grouping
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites
from cgrn.data.span import find_box, find_span
from cgrn.estimators.error_bars import BarSources
from cgrn.estimators.pickling import Codecs, State, load_kernel, store_kernel
from cgrn.model.network import Network
from cgrn.model.parts import RadialTerm
from cgrn.selection.additive import AdditiveFit
from cgrn.selection.detail import Detail
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.validation import HeldOut
from cgrn.solvers.additive import AdditiveEquations
from cgrn.solvers.averaging import KernelAverage
from cgrn.solvers.interface import Solution
from cgrn.training.auto import trials as auto
from cgrn.training.hyperbf.candidates import Trial


def _store_linear(fit: LinearFit) -> State:
    sites, basis, rows = fit.sites, fit.basis, fit.sites.rows
    parts = {"kernel": store_kernel(basis.kernel), "polynomials": basis.polynomials._asdict()}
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
        "kernel": load_kernel(basis["kernel"]),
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


CODECS: Codecs = {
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
}
