"""An additive fit on given components, with a smoothing for each, and its error bars.

References
----------
.. [1] S. N. Wood and M. Fasiolo, "A generalized Fellner-Schall method for smoothing parameter
   optimization with application to Tweedie location, scale and shape models", Biometrics 73(4),
   1071-1081, 2017.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from cgrn import tuned
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, blocks_of, column_dots
from cgrn.algebra.threads import serial_blas
from cgrn.bases.additive import Component, normal_sums
from cgrn.bases.polynomials import constant
from cgrn.data.observations import Observations, add_each
from cgrn.errors import InputError
from cgrn.model.network import Network
from cgrn.model.parts import Domain, Polynomial, Term
from cgrn.solvers.normal import factor_normal
from cgrn.solvers.svd import require_design_memory, solve_by_svd


@dataclass(frozen=True)
class AdditiveOptions:
    """The checked options of `AdditiveNetwork`. None stands for "choose"."""

    kernel: str
    n_centers: int | None = None
    smoothing: Array | None = None  # (inputs, outputs)
    epsilon: float | None = None
    centers: list[Array] | None = None
    normalize: bool = True
    has_constant: bool = True
    is_pseudo_inverse: bool = False


class BlockEquations(NamedTuple):
    """Normal equations whose columns each belong to a component, and are penalised or free."""

    gram: Array
    sizes: Array  # the columns' sums of squares before centring, on which rounding falls
    owners: Indices  # each column's component
    is_penalized: Array
    n_rows: float  # the readings, less one for a constant

    def _by_component(self, values: Array) -> Array:
        return np.asarray(np.bincount(self.owners, values), np.float64)

    def inverse_root(self, smoothing: Array) -> tuple[Array, Array]:
        """Return the penalties, and an upper triangle R with R R' the inverse of the equations."""
        on_slopes = tuned.SLOPE_JITTER * (len(smoothing) > 1) * self.gram.diagonal()
        penalties = np.where(self.is_penalized, smoothing[self.owners], on_slopes)
        factor, shift, _ = factor_normal(self.gram, penalties, tuned.ADDITIVE_JITTER * self.sizes)
        return shift, lapack.dtrtri(np.triu(factor).T, lower=True, overwrite_c=True)[0].T

    def solve(self, moments: Array, squares: float, smoothing: Array) -> tuple[Array, Array, float]:
        """Return the coefficients for y'F and y'y, each one's leverage, and the noise variance."""
        penalties, root = self.inverse_root(smoothing)
        c, leverages = root @ (moments @ root), 1 - penalties * column_dots(root.T, root.T)
        residual = max(float(squares - c @ (moments + penalties * c)), 1e-14 * squares)
        return c, leverages, residual / max(self.n_rows - leverages.sum(), 0.1)

    def choose(self, moments: Array, squares: float) -> tuple[Array, tuple[Array, Array, float]]:
        """Return REML's smoothings, and `solve` there.

        They are the fixed point of smoothing = variance * dof / roughness, by component [1]. Steps
        lengthen while they keep their direction: the plain update crawls towards a component that
        should be straight.
        """
        logs, total = np.log(self.sizes), lambda v: self._by_component(v * self.is_penalized)
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        least = np.minimum.reduceat(logs, starts) + tuned.LOG_SMOOTHING_RANGE[0]
        most = np.maximum.reduceat(logs, starts) + tuned.LOG_SMOOTHING_RANGE[1]
        place, (longest, limit) = total(logs) / np.maximum(total(1), 1), tuned.REML_STRIDES
        stride, step, dof, variances = 1.0, 0 * place, np.inf + place, [np.inf] * 2
        for _ in range(tuned.MOST_REML_STEPS):
            c, leverages, variance = solution = self.solve(
                moments, squares, smoothing := np.exp(place)
            )
            # On nearly exact data, components that can stand in for each other trade their degrees
            # of freedom for ever, to no gain.
            is_level = abs(variances[-2] - variance) < tuned.LEVEL_VARIANCE * variance
            is_exact = variance * self.n_rows < tuned.NEARLY_EXACT_VARIANCE * squares
            change = abs(dof - (dof := self._by_component(leverages))).max()
            if change < tuned.SETTLED_DOF or (is_level and is_exact):
                break
            variances.append(variance)
            # Many smoothings could together explain all the noise of a few rows, so each pays more
            # as the rows run out.
            price = 1 + 2 * max(len(dof) - 2, 0) / max(self.n_rows - dof.sum(), 0.1)
            wanted = np.maximum(variance * price * total(leverages), 1e-200) / (
                total(c**2) + 1e-250
            )
            is_steady = step * (step := np.log(wanted) - place) > 0
            stride = np.where(is_steady, np.minimum(2 * stride, longest), 1)  # type: ignore[assignment]
            place = np.clip(place + np.clip(stride * step, -limit, limit), least, most)
        return smoothing, solution


@dataclass(eq=False)
class AdditiveFit:
    """f(x) = intercept + sum_j (component j with `raw[j]` - `means[j]`). It keeps no row.

    Inputs that do not vary have no component. Arrays have a last axis of outputs.
    """

    components: list[Component]
    box: Array  # (3, inputs): the lower and upper ends, and the middles
    raw: list[Array]
    means: Array
    intercept: Array
    noise: Array
    smoothing: Array  # (inputs, outputs), as is the next
    dof: Array
    total_weight: float
    has_constant: bool = True
    equations: BlockEquations | None = None
    basis_means: Array | None = None  # of each column of the equations

    def parts(self, origin: Array, W: Array) -> tuple[Polynomial, list[Term]]:
        """Return the model as a function of other inputs, of which its own are W (x - origin)."""
        terms = []
        for component, raw in zip(self.components, self.raw, strict=True):
            length = np.hypot.reduce(row := W[component.column])
            shifted = origin + component.origin * (row / length) / length
            terms.append(component.term(raw, shifted, component.scale * row[None]))
        return constant(len(origin), self.intercept - self.means.sum(axis=0)), terms

    def network(self, **options: Any) -> Network:
        """Return the model, by default with only a box for its domain."""
        d = len(self.dof)
        domain = Domain(*self.box, np.empty((0, d)))  # type: ignore[call-arg]
        return Network(*self.parts(np.zeros(d), np.eye(d)), **({"domain": domain} | options))

    def _alone(self, column: int, terms: list[Term], means: Array, **options: Any) -> Network:
        lower, upper, middle = self.box[:, [column]]
        return Network(
            constant(1, -means), terms, Domain(lower, upper, middle, np.empty((0, 1))), **options
        )

    def _term(self, one: Component, raw: Array) -> Term:
        return one.term(raw, np.array([one.origin]), np.array([one.scale]))

    def component_networks(self, is_scalar: bool) -> list[Network]:
        """Return a network of one input for each column, of weighted mean 0 over the rows."""
        parts: list[Any] = [([], 0 * self.intercept)] * len(self.dof)
        for one, raw, means in zip(self.components, self.raw, self.means, strict=True):
            parts[one.column] = [self._term(one, raw)], means
        return [self._alone(j, *part, is_scalar=is_scalar) for j, part in enumerate(parts)]

    def deviations(self, x: Array, only: int | None = None) -> Array:
        """Return the posterior deviation of the sum, or of one component at a column of values."""
        variances = np.full(
            (len(x), len(self.noise)), (self.has_constant and only is None) / self.total_weight
        )
        if self.equations is None or self.basis_means is None:
            if self.components:
                raise InputError("Standard errors are not offered with {solver:pinv}.")
            return np.asarray(self.noise * np.sqrt(variances))
        means, owners = (
            self.basis_means * (self.has_constant or only is not None),
            self.equations.owners,
        )
        designs = {
            j: self._alone(one.column, [self._term(one, one.mixing)], means[owners == j])
            for j, one in enumerate(self.components)
            if only in (None, one.column)
        }
        columns = [one.column for one in self.components]
        for k, smoothing in enumerate(self.smoothing[columns].T):
            root = self.equations.inverse_root(smoothing)[1]
            for rows in blocks_of(len(x), 4096):
                features = np.zeros((len(x[rows]), len(root)))
                for j, design in designs.items():
                    features += (
                        design(x[rows][:, [columns[j] * (only is None)]]) @ root[owners == j]
                    )
                variances[rows, k] += np.square(features).sum(axis=1)
        return np.asarray(self.noise * np.sqrt(variances))


def fit_components(
    rows: Observations,
    n_readings: float,
    box: Array,
    components: list[Component],
    options: AdditiveOptions,
) -> AdditiveFit:
    """Return the fit to all the rows, which hold this many independent readings."""
    (d, q), first = (rows.points.shape[1], rows.values.shape[1]), rows.values[0]
    chunks = rows.chunks(tuned.HEAVIEST_IN_ADDITIVE)
    total, offsets = chunks.reduce(
        lambda c: (c.dense_weights.sum(), c.dense_weights @ (c.values - first)), add_each
    )
    mean, (smoothing, dof), noise = first + offsets / total, np.zeros((2, d, q)), np.full(q, np.nan)
    fit = AdditiveFit(
        list(components), box, [], np.zeros((0, q)), mean, noise, smoothing, dof, total
    )
    if components:
        (_solve_by_svd if options.is_pseudo_inverse else _solve)(fit, rows, n_readings, options)
    elif n_readings > 1:
        lengths: Array = chunks.reduce(
            lambda c: np.hypot.reduce(c.weighted(c.values - mean)), np.hypot
        )
        fit.noise = lengths / np.sqrt(n_readings - 1)
    return fit


def _solve(
    fit: AdditiveFit, rows: Observations, n_readings: float, options: AdditiveOptions
) -> None:
    components, level = fit.components, fit.intercept * options.has_constant
    units = np.maximum(abs(rows.values - level).max(axis=0), TINY)

    def chunk_sums(chunk: Observations) -> tuple[Array, Array, Array]:
        y = chunk.weighted(np.insert((chunk.values - level) / units, 0, 1, axis=1))
        roots = y[:, 0].copy()
        totals = np.einsum("i,ij->j", roots, y[:, 1:])
        return normal_sums(components, chunk.points, roots, y), totals, column_dots(y, y)[1:]

    sums, totals, squares = rows.chunks(tuned.HEAVIEST_IN_ADDITIVE).reduce(chunk_sums, add_each)
    gram, ones, moments = np.split(sums, [size := sums.shape[1], size + 1])
    sizes, means = np.maximum(gram.diagonal(), 1e-100), ones[0] / fit.total_weight
    if options.has_constant:
        gram -= np.outer(means, ones)
        # The rounding of a large intercept leaves the targets a mean, which no basis may chase.
        moments -= np.outer(totals, means)
        squares = np.maximum(squares - totals * (totals / fit.total_weight), 0)
    flags = [np.arange(one.mixing.shape[1]) >= one.n_free for one in components]
    owners = np.repeat(np.arange(len(flags)), list(map(len, flags)))
    equations = BlockEquations(
        gram, sizes, owners, np.hstack(flags), n_readings - options.has_constant
    )
    c, columns = np.empty((size, len(units))), [one.column for one in components]
    with serial_blas(size < tuned.SERIAL_BLAS_SIZE):
        for k, unit in enumerate(units):
            if options.smoothing is None:
                fit.smoothing[columns, k], found = equations.choose(moments[k], squares[k])
            else:
                fit.smoothing[columns, k] = given = options.smoothing[columns, k]
                found = equations.solve(moments[k], squares[k], given)
            c[:, k], fit.dof[columns, k] = unit * found[0], np.bincount(owners, found[1])
            if equations.n_rows - np.count_nonzero(~equations.is_penalized) >= 1:
                fit.noise[k] = unit * np.sqrt(found[2])
    fit.raw = [one.mixing @ c[owners == j] for j, one in enumerate(components)]
    fit.means = np.array([means[owners == j] @ c[owners == j] for j in range(len(components))])
    fit.has_constant, fit.equations, fit.basis_means = options.has_constant, equations, means
    if not options.has_constant:
        fit.intercept = fit.means.sum(axis=0)


def _solve_by_svd(fit: AdditiveFit, rows: Observations, _: float, options: AdditiveOptions) -> None:
    cuts = np.cumsum([len(one.nodes) for one in fit.components])
    require_design_memory(len(rows), cuts[-1])
    designs, ridge = (
        [one.at(rows.points) for one in fit.components],
        np.asarray(options.smoothing)[0],
    )
    ones = np.ones((len(rows), int(options.has_constant)))
    c, d, _ = solve_by_svd(
        np.hstack(designs), ones, rows.clip_weights((0, tuned.HEAVIEST_IN_ADDITIVE)), ridge
    )
    fit.raw = np.split(c, cuts[:-1])
    fit.means = np.array(
        [np.average(F, 0, rows.weights) @ raw for F, raw in zip(designs, fit.raw, strict=True)]
    )
    fit.intercept = fit.means.sum(axis=0) + d.sum(axis=0)
    fit.smoothing[:], fit.dof[:] = ridge, np.nan
