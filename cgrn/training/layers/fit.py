"""From sites and options to a layered network."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.progress import progress
from cgrn.algebra.threads import serial_blas
from cgrn.data.gradients import equations_per_row, standardize_gradients, with_gradients
from cgrn.data.observations import Observations
from cgrn.data.scaling import standardize
from cgrn.data.sites import Sites, fit_on_sites
from cgrn.model.parts import Domain, Polynomial
from cgrn.model.terms.base import AnyTerm
from cgrn.selection.validation import HeldOut, Validation, at_rows
from cgrn.training.layers.budget import WorkBudget
from cgrn.training.layers.search import LayeredSearch, Widths
from cgrn.training.probing import fit_with_probes
from cgrn.tuned import layers as tuned
from cgrn.tuned.gradients import SLOPES_EFFORT


class LayeredFit(NamedTuple):
    """A network's parts, the widths of its layers, and its predictions for held-out rows."""

    parts: tuple[Polynomial, list[AnyTerm]]
    domain: Domain
    widths: Widths
    held_out: HeldOut


def fit_layers_to_rows(
    rows: Observations,
    widths: Widths | None,
    random: Callable[[], np.random.RandomState],
    seconds: float,
    effort: float = 1,
) -> LayeredFit:
    """Merge the rows into sites, with any gradients, and `fit_layers` to those."""

    def fit(sites: Sites, share: float) -> LayeredFit:
        return fit_layers(sites, widths, random(), time.monotonic() + share * seconds, effort)

    def fit_sites(sites: Sites) -> LayeredFit:
        if rows.gradients is not None:
            return fit(with_gradients(sites, rows), sites.share)
        if len(sites) > 1 and sites.is_closed:
            return fit(sites.unmerged(), sites.share)
        if len(sites) > 1 and sites.knows_its_sites and sites.is_replicated:
            # Single rows choose the network, but only whole sites show the error at a new point.
            held_out = fit(sites, sites.share / 2).held_out
            return fit(sites.unmerged(), sites.share / 2)._replace(held_out=held_out)
        return fit(sites, sites.share)

    return fit_on_sites(rows, fit_sites, lambda done: done.held_out.error(), same_units=False)


def fit_layers(
    sites: Sites,
    widths: Widths | None,
    random: np.random.RandomState,
    deadline: float,
    effort: float = 1,
) -> LayeredFit:
    """Choose a network on held-out sites, and then train it a little more on all of them.

    `widths` of None are chosen too. `deadline` and `effort` are as in `WorkBudget`.
    """
    scale = standardize if sites.gradients is None else standardize_gradients
    scaled, scaling = scale(sites.clip_weights(tuned.TRIED_WEIGHTS), same_units=False)
    if (weights := sites.clip_weights().weights) is not None:  # rounded, as the other numbers are
        scaled.weights = (weights / scaling.weight).astype(np.float32).astype(np.float64)
    validation, varies = Validation(scaled, random), np.ptp(sites.values, axis=0) > 0
    spread = scaling.spread * varies  # a constant output stays exactly that
    with serial_blas(), progress("training", 1, show=True) as report:
        effort *= 1 if sites.gradients is None else SLOPES_EFFORT
        n_equations = round(len(sites) * equations_per_row(sites))
        budget = WorkBudget(n_equations, len(spread), deadline, report, effort)
        search = LayeredSearch(validation, budget, np.random.default_rng(random.randint(2**31)))
        best = search.choose(widths)
        places, predictions = search.held_out(best)
        kept = slice(None if len(sites) > 1 else 0)
        held_out = at_rows(sites, places[kept], scaling.mean + predictions[kept] * spread)

        def finish(given: Observations, shuffled: Validation) -> LayeredFit:
            rows, order = shuffled.rows.take(shuffled.sample()), shuffled.order[shuffled.sample()]
            if given is sites and np.any(best.errors[varies] < tuned.ROUNDING_SHOWS):
                x = project(sites.points[order], scaling.origin, scaling.W)
                y = (sites.values[order] - scaling.mean) / scaling.spread
                rows = replace(rows, points=x, values=y)
            layers = search.finish(best, rows)
            parts = layers.parts(scaling.origin, scaling.W, scaling.mean, spread)
            return LayeredFit(parts, sites.span.domain, layers.widths, held_out)

        if sites.gradients is not None:  # they already hold the network between the samples
            return finish(sites, validation)
        return fit_with_probes(finish, sites, scaling, validation, random)
