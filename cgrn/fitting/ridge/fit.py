"""From samples and options to a ridge network."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.perceptron import unit_responses
from cgrn._native.progress import progress
from cgrn._native.types import Array
from cgrn.fitting.additive import fit as additive
from cgrn.fitting.additive.sizing import fit_additive
from cgrn.fitting.algebra import compose
from cgrn.fitting.blas_threads import serial_blas
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.hyper.table import Frame, ScaledSites, standardize
from cgrn.fitting.memory import require_memory
from cgrn.fitting.reduced.greedy import ladder
from cgrn.fitting.ridge.descent import Family
from cgrn.fitting.ridge.growth import by_gradient, by_random_steps
from cgrn.fitting.ridge.profiles import FreeResponses, UnitResponses
from cgrn.model.kernels import UNITS, get_kernel
from cgrn.model.parts import Polynomial, Term, UnitsTerm

_SEARCH_CENTERS = 9
_MOST_ROWS, _MOST_PARAMETERS, _ROWS_A_PARAMETER = 100_000, 1500, 60
_PATIENCE, _WORTHWHILE = 3, 0.99  # counts in a row that do not lower the held-out error this far


@dataclass(frozen=True)
class Options:
    """The checked options of `RidgeNetwork`. None stands for "choose"."""

    kernel: str
    n_ridges: int | None
    n_centers: int | None
    is_random_step: bool
    has_constant: bool

    @property
    def is_free(self) -> bool:
        """Whether each ridge has a profile of its own, or is one unit."""
        return self.n_centers != 1


class RidgeFit(NamedTuple):
    """A network's parts, its directions in the user's units, and its error by output."""

    polynomial: Polynomial
    terms: list[Term]
    directions: Array
    error: Array


class _Search:
    """Grows ridges on a table, by either optimiser."""

    def __init__(self, options: Options, random: np.random.RandomState) -> None:
        self._options, self._random = options, random
        self.family = Family(partial(FreeResponses, _SEARCH_CENTERS), True)
        if not options.is_free:
            self.kernel = get_kernel(options.kernel, UNITS)
            self.family = Family(partial(UnitResponses, self.kernel), options.has_constant)

    def width(self, count: int, n_inputs: int) -> int:
        """Return the number of parameters of this many ridges."""
        return count * (n_inputs + 2 + self._options.is_free * (_SEARCH_CENTERS + 1))

    def grow(self, table: ScaledSites, most: int) -> Iterator[tuple[Array, Array | None]]:
        """Yield more and more ridges, with their coefficients if the optimiser has its own."""
        counts, options = ladder(1, most, 1.3), self._options
        with progress("adding ridges", most, show=len(table.x) * most > 50_000) as report:
            grown: Iterator[tuple[Array, Array | None]]
            if options.is_random_step:
                grown = by_random_steps(
                    self.kernel, table, counts, options.has_constant, self._random
                )
            else:
                grown = (
                    (ridges, None)
                    for ridges in by_gradient(
                        self.family, table, counts, options.is_free, self._random
                    )
                )
            for ridges, c in grown:
                yield ridges, c
                report(len(ridges))

    def validated(self, table: ScaledSites) -> tuple[Array, Array | None, bool]:
        """Return the ridges of least error on a fifth of the rows, which they have not seen.

        Last comes whether they are final, and must not be moved further.
        """
        n, n_inputs = table.x.shape
        held_out, training = (
            table.take(np.arange(max(n // 5, 1))),
            table.take(np.arange(min(max(n // 5, 1), n - 1), n)),
        )
        # A free profile is penalised down to far fewer degrees of freedom than it has parameters.
        budget = len(training.x) if self._options.is_free else len(training.x) // 2
        most = max(min(budget, _MOST_PARAMETERS) // self.width(1, n_inputs), 1)
        best, least, misses = None, np.inf, 0
        for ridges, c in self.grow(training, most):
            rows = training.take(
                np.arange(min(len(training.x), 20 * self.width(len(ridges), n_inputs) + 1000))
            )
            state = self.family.improve(ridges, rows, 0 if c is not None else 2)
            errors = self.family.errors(state, held_out)
            loss = np.average(np.mean(errors**2, axis=1), weights=held_out.weights) + 1e-12
            if best is None or loss < _WORTHWHILE * least:
                best, least, misses = (state.ridges, c), loss, 0
            elif (misses := misses + 1) == _PATIENCE:
                break
        assert best is not None
        if self._options.is_free:
            line, loss = _shrunken_line(training, held_out)
            if loss < least:
                return line, None, True
        return *best, False


def _shrunken_line(training: ScaledSites, held_out: ScaledSites) -> tuple[Array, float]:
    """Return ridge regression's direction and error. On a wide table no free one does as well."""
    roots = np.sqrt(training.weights)[:, None]
    left, strengths, right = np.linalg.svd(roots * training.x, full_matrices=False)
    moments = strengths[:, None] * (left.T @ (roots * training.y))
    lines = [
        right.T @ (moments / (strengths[:, None] ** 2 + ridge)) for ridge in np.logspace(-2, 3, 11)
    ]
    losses = [
        np.average(np.mean((held_out.x @ line - held_out.y) ** 2, axis=1), weights=held_out.weights)
        for line in lines
    ]
    direction = np.linalg.svd(lines[np.argmin(losses)], full_matrices=False)[0][:, 0]
    return np.append(direction, 0)[None], float(min(losses))


def fit_ridges(samples: Samples, options: Options, random: np.random.RandomState) -> RidgeFit:
    """Find the directions on a standardized table, then fit the profiles to the user's numbers."""
    table, frame = standardize(samples, same_units=False)
    if not options.has_constant:
        table = table._replace(y=table.y + frame.mean / frame.units)
    table = table.take(random.permutation(len(table.x))[:_MOST_ROWS])
    search, count = _Search(options, random), options.n_ridges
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
            ridges = search.family.improve(
                ridges, ScaledSites(*(column[:n_rows] for column in table)), 100
            ).ridges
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
    samples: Samples, frame: Frame, search: _Search, units: Array, c: Array | None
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
