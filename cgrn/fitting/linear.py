"""A fit as a linear map from values to predictions, and its Bayesian reading (memo section 5).

The function is a Gaussian process with covariance signal^2 G, a row of weight w has noise of
variance smoothing signal^2 / w, and the polynomial has a flat prior.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.fitting.outcome import Factored, Fit
from cgrn.fitting.search import groups
from cgrn.model.network import Network

_BLOCK_NUMBERS = 1 << 21


class Evidence(NamedTuple):
    """For each output, the most likely scales, and the log of the restricted likelihood there."""

    signal: Array
    noise: Array
    log_likelihood: Array


class LinearMap:
    """Factors a fit's equations when first asked, once for each smoothing, and keeps them."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._factors: dict[float, Factored] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return LinearMap, (self._fit,)  # the factors can be made again

    def _factored(self, smoothing: float) -> Factored:
        if smoothing not in self._factors:
            self._factors[smoothing] = self._fit.factored(smoothing)
        return self._factors[smoothing]

    @cached_property
    def _averaging(self) -> sparse.csr_array:
        """The map from the rows' values to their sites' means."""
        site, part = self._fit.samples.row_shares()
        return sparse.csr_array((part[:, 0], (site, np.arange(len(site)))))

    def _blocks(self, points: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Yield some of the points at a time, with the kernels and the polynomials at them."""
        m = len(self._fit.expansion.centers)
        step = max(_BLOCK_NUMBERS // m, 64)
        with progress("solving", len(points), show=len(points) * m * m > 1e10) as report:
            for start in range(0, len(points), step):
                some = points[rows := slice(start, start + step)]
                yield rows, self._fit.expansion.at(some), self._fit.null_space.at(some)
                report(start)

    def network(self, values: Array, smoothing: Array, **options: Any) -> Network:
        """Return the network for new values at the rows, with one smoothing for each output."""
        fit, means = self._fit, self._averaging @ values
        first = means[0] * (fit.null_space.degree >= 0)  # as in a fit, the constant goes first
        c = np.empty((len(fit.expansion.centers), len(smoothing)))
        d = np.empty((fit.null_space.values.shape[1], len(smoothing)))
        for value, outputs in groups(smoothing):
            c[:, outputs], d[:, outputs] = self._factored(value).solve((means - first)[:, outputs])
        d[:1] += first
        return Network(
            fit.null_space.polynomial(d), fit.expansion.terms(c), fit.samples.domain, **options
        )

    def transposed(self, points: Array, loads: Array, smoothing: float) -> Array:
        """Apply the transpose of the map to loads at the points, (points, columns)."""
        kernels = np.zeros((len(self._fit.expansion.centers), loads.shape[1]))
        polynomials = np.zeros((self._fit.null_space.values.shape[1], loads.shape[1]))
        for rows, k, p in self._blocks(points):
            kernels += k.T @ loads[rows]
            polynomials += p.T @ loads[rows]
        return np.asarray(
            self._averaging.T @ self._factored(smoothing).adjoint(kernels, polynomials)
        )

    def dual_kernels(self, points: Array, smoothing: float, columns: Indices, out: Array) -> None:
        """Store the map's matrix, (points, rows), in these columns of `out`."""
        for rows, k, p in self._blocks(points):
            out[rows, columns] = (self._averaging.T @ self._factored(smoothing).adjoint(k.T, p.T)).T

    @cached_property
    def evidence(self) -> Evidence:
        """The scales and the likelihood, in which the scatter within sites counts too."""
        samples, smoothing = self._fit.samples, self._fit.smoothing
        values = samples.sites.values - samples.sites.values[0] * (self._fit.null_space.degree >= 0)
        units = np.maximum(abs(values).max(axis=0), np.finfo(float).tiny)
        if samples.scatter is not None:
            units = np.maximum(units, samples.scatter.deviations.max(axis=0))
        signal, noise, log_likelihood = np.empty((3, len(smoothing)))
        for value, outputs in groups(smoothing):
            factored = self._factored(value)
            count = np.full(len(outputs), len(values) - self._fit.null_space.values.shape[1])
            energy = factored.energy(values[:, outputs] / units[outputs])
            spent = factored.log_determinant
            if samples.scatter is not None and factored.smoothing:
                deviations, repeats = (table[:, outputs] for table in samples.scatter)
                energy = (
                    energy + np.square(deviations / units[outputs]).sum(axis=0) / factored.smoothing
                )
                count = count + repeats.sum(axis=0)
                spent = spent + repeats.sum(axis=0) * np.log(factored.smoothing)
            scale = np.sqrt(np.maximum(energy, 1e-300) / np.where(count >= 1, count, np.nan))
            signal[outputs] = scale * units[outputs]
            noise[outputs] = signal[outputs] * np.sqrt(factored.smoothing)
            logs = 1 + np.log(2 * np.pi) + 2 * (np.log(scale) + np.log(units[outputs]))
            log_likelihood[outputs] = -(count * logs + spent) / 2
        return Evidence(signal, noise, log_likelihood)

    def deviations(self, points: Array) -> Array:
        """Return the posterior standard deviation of the function, (points, outputs)."""
        variances = np.empty((len(points), len(self._fit.smoothing)))
        for rows, k, p in self._blocks(points):
            for value, outputs in groups(self._fit.smoothing):
                variances[rows, outputs] = self._factored(value).variance(k, p)[:, None]
        return np.asarray(np.sqrt(np.maximum(variances, 0)) * self.evidence.signal)
