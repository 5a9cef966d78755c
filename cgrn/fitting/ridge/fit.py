"""From samples and options to a ridge network."""

from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.perceptron import unit_responses
from cgrn._native.types import Array
from cgrn.fitting.additive import fit as additive
from cgrn.fitting.additive.sizing import fit_additive
from cgrn.fitting.algebra import compose
from cgrn.fitting.blas_threads import serial_blas
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.data.scaled import Frame, ScaledSites, standardize
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.memory import require_memory
from cgrn.fitting.ridge.probes import MOST_SITES, Probes
from cgrn.fitting.ridge.search import POLISHING_ROWS, Options, RidgeSearch
from cgrn.model.network import Network
from cgrn.model.parts import Polynomial, Term, UnitsTerm

_MOST_ROWS = 100_000
_PROBE_WEIGHTS = (0.1, 1.0)  # of all the probes together, beside the samples; tried in turn
_HARMLESS_SWING = 1e-3  # of the output's spread
_TAMED = (
    0.8  # a swing that the samples ask for keeps about 1 / (1 + the probes' weight) of its size
)


class RidgeFit(NamedTuple):
    """A network's parts, its directions in the user's units, and its error by output."""

    polynomial: Polynomial
    terms: list[Term]
    directions: Array
    error: Array


def fit_ridges(samples: Samples, options: Options, random: np.random.RandomState) -> RidgeFit:
    """Find the directions on a standardized table, then fit the profiles to the user's numbers.

    If the fit strays from the probes' tame values further than the samples around them do, it is
    made again with rows at the probes. That is kept only if it strays much less: a swing that the
    samples ask for outweighs those rows.
    """
    table, frame = standardize(samples, same_units=False)
    if not options.has_constant:
        table = table._replace(y=table.y + frame.mean / frame.units)
    order = random.permutation(len(table.x))[:_MOST_ROWS]
    table, sites, search = table.take(order), samples.sites, RidgeSearch(options, random)
    fit = _fit(sites, table, frame, search, options)

    some, scaled = sites.take(order[:MOST_SITES]), table.part(0, MOST_SITES)
    with serial_blas():
        probes = Probes(scaled, np.random.default_rng(0))
    points, plausible = probes.between(some.points), probes.scatter(scaled.y) + _HARMLESS_SWING

    def swing(fit: RidgeFit) -> float:
        network = Network(fit.polynomial, fit.terms, samples.domain)
        misses = (network(points) - probes.tame_values(network(some.points))) / frame.units
        return float(np.max(np.sqrt(np.mean(misses**2, axis=0)) / plausible))

    weights = np.ones(len(sites.points)) if sites.weights is None else sites.weights
    for weight in _PROBE_WEIGHTS:
        if (before := swing(fit)) <= 1:
            break
        each = np.full(len(probes), weight * len(order) / len(probes) * np.median(scaled.weights))
        more_sites = Sites(
            np.vstack([sites.points, points]),
            np.vstack([sites.values, probes.tame_values(some.values)]),
            np.concatenate([weights, each * frame.weight]),
        )
        rows = probes.between(scaled.x), probes.tame_values(scaled.y), each
        longer = ScaledSites(*map(np.concatenate, zip(table, rows, strict=True)))
        longer = longer.take(random.permutation(len(longer.x)))
        tamed = _fit(more_sites, longer, frame, search, options)
        if swing(tamed) > _TAMED * before:
            break
        fit = tamed
    return fit


def _fit(
    sites: Sites, table: ScaledSites, frame: Frame, search: RidgeSearch, options: Options
) -> RidgeFit:
    count = options.n_ridges
    if count is not None:
        width = search.width(count, table.x.shape[1])
        require_memory(
            32 * width * (width + min(len(table.x), POLISHING_ROWS * width)),
            f"A fit of {count:,} ridges",
            "Use fewer.",
        )
    with serial_blas():
        is_final = False
        if count is None:
            ridges, c, is_final = search.validated(table)
        if count is not None or c is not None:  # the random step starts again, on all the rows
            *_, (ridges, found) = search.grow(table, count or len(ridges))
            c = found if isinstance(found, np.ndarray) else None
        if c is None and not is_final:
            ridges = search.polish(ridges, table)
    if options.is_free:
        return _with_profiles(sites, frame, ridges, options)
    return _with_units(sites.tempered(), frame, search, ridges, c)


def _with_profiles(sites: Sites, frame: Frame, ridges: Array, options: Options) -> RidgeFit:
    """The profiles are an additive network in the projections."""
    W = compose(np.ascontiguousarray(ridges[:, :-1]), frame.W)
    z = project(sites.points, frame.origin, W)
    fit = fit_additive(
        z, sites.values, sites.weights, additive.Options(options.kernel, options.n_centers)
    )
    return RidgeFit(*fit.parts(frame.origin, W), W, fit.noise)


def _with_units(
    sites: Sites, frame: Frame, search: RidgeSearch, units: Array, c: Array | None
) -> RidgeFit:
    has_constant = search.family.has_constant
    weights = np.ones(len(sites.points)) if sites.weights is None else sites.weights / frame.weight
    mean = frame.mean * has_constant
    table = ScaledSites(
        project(sites.points, frame.origin, frame.W), (sites.values - mean) / frame.units, weights
    )
    if c is None:
        some = table.take(np.arange(0, len(weights), -(-len(weights) // _MOST_ROWS)))
        noise = search.family.solve(units, some, 0).squares / max(
            some.y.size - units.size, some.y.size / 4
        )
        c = search.family.solve(units, some, noise).coefficients[:-1]
    blocks = np.array_split(table.x, -(-len(weights) // 4096))
    residuals = table.y - np.vstack(
        [unit_responses(search.kernel, x, units)[0] @ c for x in blocks]
    )
    bias = np.average(residuals, axis=0, weights=weights) * has_constant
    error = np.sqrt(np.average((residuals - bias) ** 2, axis=0, weights=weights)) * frame.units
    term = UnitsTerm(search.kernel.name, frame.origin, frame.W, units, c * frame.units)
    polynomial = additive.constant(len(frame.origin), mean + bias * frame.units)
    return RidgeFit(polynomial, [term], compose(units[:, :-1], frame.W), error)
