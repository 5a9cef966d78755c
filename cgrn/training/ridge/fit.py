"""From sites and options to a ridge network."""

from typing import Any, NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.perceptron import unit_responses
from cgrn._native.types import Array
from cgrn.algebra.arrays import blocks_of, compose
from cgrn.bases.polynomials import constant
from cgrn.data.observations import Observations
from cgrn.data.scaling import Scaling, standardize
from cgrn.data.sites import Sites, merge_sites
from cgrn.data.span import find_box
from cgrn.model.network import Network
from cgrn.model.parts import Domain, Polynomial, Term, UnitsTerm
from cgrn.selection.additive_groups import smooth_for_groups
from cgrn.selection.knots import AdditiveOptions, fit_additive
from cgrn.selection.validation import HeldOut, Validation, cross_validate
from cgrn.training.probing import fit_with_probes
from cgrn.training.ridge.descent import residual_dof
from cgrn.training.ridge.growth import RidgeOptions
from cgrn.training.ridge.search import RidgeSearch
from cgrn.tuned.validation import ENOUGH_SEARCHED_ROWS


class RidgeFit(NamedTuple):
    """A network's parts, its directions in the user's units, its error by output, and its sites."""

    parts: tuple[Polynomial, list[Term]]
    domain: Domain
    directions: Array
    error: Array
    sites: Sites


def fit_ridges(sites: Sites, options: RidgeOptions, random: np.random.RandomState) -> RidgeFit:
    """Find the directions on standardized sites, then fit the profiles to the user's numbers."""
    scaled, scaling = standardize(sites, same_units=False)
    if not options.has_constant:
        scaled.values += scaling.mean / scaling.spread
    validation = Validation(scaled, random, tuned.MOST_SEARCHED_ROWS)
    search, domain = RidgeSearch(options, scaled.points.shape[1], random), sites.span.domain

    def fit(rows: Observations, validation: Validation) -> RidgeFit:
        ridges, c = search.run(validation)
        W = compose(np.ascontiguousarray(ridges[:, :-1]), scaling.W)
        if not options.is_free:
            parts, error = _perceptron(rows.clip_weights(), scaling, search, ridges, c)
            return RidgeFit(parts, domain, W, error, sites)
        # The profiles are an additive network in the projections.
        groups = sites.clusters if rows is sites else rows.groups
        z = project(rows.points, scaling.origin, W)
        rows = Observations(z, rows.values, rows.weights, groups=groups)
        additive = AdditiveOptions(options.kernel, options.n_centers)
        profiles = fit_additive(rows, additive, find_box(z))
        profiles = profiles if groups is None else smooth_for_groups(profiles, rows, [])
        return RidgeFit(profiles.parts(scaling.origin, W), domain, W, profiles.noise, sites)

    return fit_with_probes(fit, sites, scaling, validation, random)


def held_out_ridges(sites: Sites, options: RidgeOptions) -> HeldOut:
    """Cross-validate. Each fold searches afresh, since the directions have seen every row."""

    def refit(training: Observations) -> Network:
        fit = fit_ridges(merge_sites(training, False), options, np.random.RandomState(0))
        return Network(*fit.parts, fit.domain)

    return cross_validate(sites, refit, enough=ENOUGH_SEARCHED_ROWS)


def _perceptron(rows: Observations, scaling: Scaling, search: Any, units: Array, c: Any) -> Any:
    """Return a perceptron's parts and error, solving for the coefficients c if they are None."""
    model, mean = search.model, scaling.mean * search.model.has_constant
    x, y = project(rows.points, scaling.origin, scaling.W), (rows.values - mean) / scaling.spread
    rows = Observations(x, y, rows.dense_weights / scaling.weight)
    if c is None:
        some = rows.take(np.arange(0, len(x), -(-len(x) // tuned.MOST_SEARCHED_ROWS)))
        dof = residual_dof(some, units.size)
        c = model.solve(units, some, model.solve(units, some, 0).squares / dof).solution.c[:-1]
    for at in blocks_of(len(x), 4096):
        y[at] -= unit_responses(search.kernel, x[at], units)[0] @ c
    bias = np.average(y, 0, rows.weights) * model.has_constant
    error = np.sqrt(np.average((y - bias) ** 2, 0, rows.weights)) * scaling.spread
    term = UnitsTerm(search.kernel.name, scaling.origin, scaling.W, units, c * scaling.spread)
    return (constant(len(scaling.origin), mean + bias * scaling.spread), [term]), error
