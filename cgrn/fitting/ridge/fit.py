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
from cgrn.fitting.memory import require_memory
from cgrn.fitting.ridge.search import Options, RidgeSearch
from cgrn.model.parts import Polynomial, Term, UnitsTerm

_MOST_ROWS, _ROWS_A_PARAMETER = 100_000, 60


class RidgeFit(NamedTuple):
    """A network's parts, its directions in the user's units, and its error by output."""

    polynomial: Polynomial
    terms: list[Term]
    directions: Array
    error: Array


def fit_ridges(samples: Samples, options: Options, random: np.random.RandomState) -> RidgeFit:
    """Find the directions on a standardized table, then fit the profiles to the user's numbers."""
    table, frame = standardize(samples, same_units=False)
    if not options.has_constant:
        table = table._replace(y=table.y + frame.mean / frame.units)
    table = table.take(random.permutation(len(table.x))[:_MOST_ROWS])
    search, count = RidgeSearch(options, random), options.n_ridges
    if count is not None:
        width = search.width(count, table.x.shape[1])
        require_memory(
            32 * width * (width + min(len(table.x), _ROWS_A_PARAMETER * width)),
            f"A fit of {count:,} ridges",
            "Use fewer.",
        )
    with serial_blas():
        is_final = False
        if count is None:
            ridges, c, is_final = search.validated(table)
        if count is not None or c is not None:  # the random step starts again, on all the rows
            *_, (ridges, c) = search.grow(table, count or len(ridges))
        if c is None and not is_final:
            n_rows = _ROWS_A_PARAMETER * search.width(len(ridges), table.x.shape[1])
            ridges = search.family.improve(ridges, table.part(0, n_rows), 100).ridges
    if options.is_free:
        return _with_profiles(samples, frame, ridges, options)
    return _with_units(samples, frame, search, ridges, c)


def _with_profiles(samples: Samples, frame: Frame, ridges: Array, options: Options) -> RidgeFit:
    """The profiles are an additive network in the projections."""
    sites, W = samples.sites, compose(np.ascontiguousarray(ridges[:, :-1]), frame.W)
    z = project(sites.points, frame.origin, W)
    fit = fit_additive(
        z, sites.values, sites.weights, additive.Options(options.kernel, options.n_centers)
    )
    return RidgeFit(*fit.parts(frame.origin, W), W, fit.noise)


def _with_units(
    samples: Samples, frame: Frame, search: RidgeSearch, units: Array, c: Array | None
) -> RidgeFit:
    sites, has_constant = samples.sites.tempered(), search.family.has_constant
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
