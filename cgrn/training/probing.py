"""Refitting a network that strays between its samples."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from cgrn import tuned
from cgrn.algebra.threads import serial_blas
from cgrn.data.observations import Observations
from cgrn.data.scaling import Scaling
from cgrn.data.sites import Sites
from cgrn.model.network import Network
from cgrn.model.parts import Polynomial
from cgrn.model.terms.base import AnyTerm
from cgrn.selection.validation import Validation
from cgrn.training.probes import Probes


class _HasParts(Protocol):
    @property
    def parts(self) -> tuple[Polynomial, Sequence[AnyTerm]]: ...


Fit = TypeVar("Fit", bound=_HasParts)


def fit_with_probes(
    fit: Callable[[Observations, Validation], Fit],
    sites: Sites,
    scaling: Scaling,
    validation: Validation,
    random: np.random.RandomState,
) -> Fit:
    """Return ``fit(sites, validation)``, where the validation's rows are the sites standardized.

    If the fit is further from the probes' reference values than the nearby samples scatter, it is
    repeated with lightly weighted pseudo-observations there. The new fit is kept only if it is much
    nearer: a deviation that the samples support outweighs those rows, and stays.
    """
    best = fit(sites, validation)
    places = validation.sample(tuned.PROBED_SITES)
    some, some_scaled = sites.take(validation.order[places]), validation.rows.take(places)
    probes = serial_blas()(Probes)(some_scaled.points, np.random.default_rng(0))
    plausible = probes.scatter(some_scaled.values) + tuned.HARMLESS_DEVIATION

    def deviation(fit: Fit) -> float:
        network = Network(*fit.parts, sites.span.domain)
        reference = probes.reference_values(network(some.points))
        misses = network(probes.between(some.points)) - reference
        return float(np.max(np.sqrt(np.mean((misses / scaling.spread) ** 2, axis=0)) / plausible))

    def with_probes(rows: Observations, some: Observations, weight: float) -> Observations:
        points = np.vstack([rows.points, probes.between(some.points)])
        values = np.vstack([rows.values, probes.reference_values(some.values)])
        longer = Observations(points, values, np.append(rows.dense_weights, [weight] * len(probes)))
        if (groups := sites.clusters if rows is sites else rows.groups) is not None:
            longer.groups = np.append(groups, groups.max() + 1 + np.arange(len(probes)))
        return longer

    for weight in tuned.PROBE_WEIGHTS:
        if (before := deviation(best)) <= 1:
            break
        each = weight * len(validation.rows) / len(probes) * np.median(some_scaled.dense_weights)
        longer = Validation(with_probes(validation.rows, some_scaled, each), random)
        refit = fit(with_probes(sites, some, each * scaling.weight), longer)
        if deviation(refit) > tuned.REQUIRED_DEVIATION_RATIO * before:
            break
        best = refit
    return best
