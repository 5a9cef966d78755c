"""From sites and options to a ridge network."""

from typing import NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.perceptron import unit_responses
from cgrn._native.types import Array
from cgrn.algebra.arrays import blocks_of, compose
from cgrn.algebra.threads import serial_blas
from cgrn.bases.polynomials import constant
from cgrn.data.observations import Observations
from cgrn.data.scaling import Scaling, standardize
from cgrn.data.sites import Sites
from cgrn.data.span import find_box
from cgrn.model.network import Network
from cgrn.model.parts import Domain, Polynomial, Term, UnitsTerm
from cgrn.selection.additive import AdditiveOptions
from cgrn.selection.knots import fit_additive
from cgrn.selection.validation import Validation
from cgrn.training.ridge.probes import Probes
from cgrn.training.ridge.search import RidgeOptions, RidgeSearch


class RidgeFit(NamedTuple):
    """A network's parts, its directions in the user's units, and its error by output."""

    parts: tuple[Polynomial, list[Term], Domain]
    directions: Array
    error: Array


def fit_ridges(sites: Sites, options: RidgeOptions, random: np.random.RandomState) -> RidgeFit:
    """Find the directions on standardized sites, then fit the profiles to the user's numbers.

    If the fit strays from the probes' tame values further than the samples around them do, it is
    made again with rows at the probes. That is kept only if it strays much less: a swing that the
    samples ask for outweighs those rows.
    """
    scaled, scaling = standardize(sites, same_units=False)
    if not options.has_constant:
        scaled.values += scaling.mean / scaling.spread
    validation = Validation(scaled, random, tuned.MOST_SEARCHED_ROWS)
    search, domain = RidgeSearch(options, scaled.points.shape[1], random), sites.span.domain

    def fit(rows: Observations, validation: Validation) -> RidgeFit:
        ridges, c = search.run(validation)
        if not options.is_free:
            return _with_units(rows.clip_weights(), scaling, domain, search, ridges, c)
        # The profiles are an additive network in the projections.
        W = compose(np.ascontiguousarray(ridges[:, :-1]), scaling.W)
        rows = Observations(z := project(rows.points, scaling.origin, W), rows.values, rows.weights)
        profiles = fit_additive(
            rows, AdditiveOptions(options.kernel, options.n_centers), find_box(z)
        )
        return RidgeFit((*profiles.parts(scaling.origin, W), domain), W, profiles.noise)

    best = fit(sites, validation)
    some, some_scaled = (
        rows.take(validation.order[: tuned.PROBED_SITES]) for rows in (sites, scaled)
    )
    probes = serial_blas()(Probes)(some_scaled.points, np.random.default_rng(0))
    plausible = probes.scatter(some_scaled.values) + tuned.HARMLESS_SWING

    def swing(fit: RidgeFit) -> float:
        network = Network(*fit.parts)
        misses = network(probes.between(some.points)) - probes.tame_values(network(some.points))
        return float(np.max(np.sqrt(np.mean((misses / scaling.spread) ** 2, axis=0)) / plausible))

    def with_probes(rows: Observations, some: Observations, weight: float) -> Observations:
        points = np.vstack([rows.points, probes.between(some.points)])
        values = np.vstack([rows.values, probes.tame_values(some.values)])
        return Observations(points, values, np.append(rows.dense_weights, [weight] * len(probes)))

    for weight in tuned.PROBE_WEIGHTS:
        if (before := swing(best)) <= 1:
            break
        each = weight * len(validation.rows) / len(probes) * np.median(some_scaled.dense_weights)
        longer = Validation(with_probes(validation.rows, some_scaled, each), random)
        if (
            swing(tamed := fit(with_probes(sites, some, each * scaling.weight), longer))
            > tuned.TAMED * before
        ):
            break
        best = tamed
    return best


def _with_units(
    rows: Observations,
    scaling: Scaling,
    domain: Domain,
    search: RidgeSearch,
    units: Array,
    c: Array | None,
) -> RidgeFit:
    """Return a perceptron, solving for the coefficients c unless they are given."""
    model, mean = search.model, scaling.mean * search.model.has_constant
    x, y = project(rows.points, scaling.origin, scaling.W), (rows.values - mean) / scaling.spread
    rows = Observations(x, y, rows.dense_weights / scaling.weight)
    if c is None:
        some = rows.take(np.arange(0, len(x), -(-len(x) // tuned.MOST_SEARCHED_ROWS)))
        dof = max(some.values.size - units.size, some.values.size / 4)
        c = model.solve(units, some, model.solve(units, some, 0).squares / dof).solution.c[:-1]
    y -= np.vstack(
        [unit_responses(search.kernel, x[at], units)[0] @ c for at in blocks_of(len(x), 4096)]
    )
    bias = np.average(y, 0, rows.weights) * model.has_constant
    error = np.sqrt(np.average((y - bias) ** 2, 0, rows.weights)) * scaling.spread
    term = UnitsTerm(search.kernel.name, scaling.origin, scaling.W, units, c * scaling.spread)
    polynomial = constant(len(scaling.origin), mean + bias * scaling.spread)
    return RidgeFit((polynomial, [term], domain), compose(units[:, :-1], scaling.W), error)
