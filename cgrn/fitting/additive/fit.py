"""Fitting an additive network, and the components and errors that can be read from it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cgrn._native.types import Array
from cgrn.fitting.additive.bases import ComponentBasis, SplineBasis
from cgrn.fitting.additive.reml import NormalEquations
from cgrn.fitting.additive.rows import Rows
from cgrn.fitting.additive.sums import kernel_sums, spline_sums
from cgrn.fitting.blas_threads import serial_if
from cgrn.fitting.data.chunks import add_each
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.data.span import Box, find_span
from cgrn.fitting.pseudo_inverse import pseudo_solve, require_design_memory
from cgrn.model.network import Network
from cgrn.model.parts import Domain, Polynomial, Term


@dataclass(frozen=True)
class Options:
    """The checked options of `AdditiveNetwork`. None stands for "choose"."""

    kernel: str
    n_centers: int | None = None
    smoothing: Array | None = None  # (inputs, outputs)
    epsilon: float | None = None
    centers: list[Array] | None = None
    normalize: bool = True
    has_constant: bool = True
    is_pseudo_inverse: bool = False


def constant(n_inputs: int, values: Array) -> Polynomial:
    """Return the polynomial that has these values everywhere."""
    return Polynomial(0, np.zeros(n_inputs), np.empty((0, n_inputs)), values[None])


def _weights(chunk: Sites) -> Array:
    return np.ones(len(chunk.points)) if chunk.weights is None else chunk.weights


def _weight_and_sum(level: Array, chunk: Sites) -> tuple[float, Array]:
    weights = _weights(chunk)
    return float(weights.sum()), np.sum((chunk.values - level) * weights[:, None], axis=0)


def _lengths(level: Array, chunk: Sites) -> Array:
    return np.asarray(np.hypot.reduce((chunk.values - level) * np.sqrt(_weights(chunk))[:, None]))


class AdditiveFit:
    """The fit of finite rows with positive weights. It keeps no row.

    Inputs that do not vary have no basis, and a component of 0.
    """

    def __init__(self, rows: Rows, box: Box, bases: list[ComponentBasis], options: Options) -> None:
        x, y, weights = rows[:3]
        d, q = x.shape[1], y.shape[1]
        self._n_inputs, self._box, self._bases = d, box, list(bases)
        columns = self._columns
        self._raw = [np.zeros((len(basis.mixing), q)) for basis in self._bases]
        self._means = np.zeros((len(columns), q))
        self.smoothing, self.dof = np.zeros((2, d, q))

        chunks = rows.chunks()
        self._total, offsets = chunks.reduce(partial(_weight_and_sum, y[0]), add_each)
        self.intercept = y[0] + offsets / self._total
        self.noise = np.full(q, np.nan)
        if rows.n_readings > 1 and not columns:
            lengths: Array = chunks.reduce(partial(_lengths, self.intercept), np.hypot)
            self.noise = lengths / np.sqrt(rows.n_readings - 1)
        self._equations: NormalEquations | None = None
        if columns and options.is_pseudo_inverse:
            self._solve_by_pseudo_inverse(x, y, weights, options)
        elif columns:
            self._solve(rows, options)

    def _solve(self, rows: Rows, options: Options) -> None:
        level = self.intercept * options.has_constant
        units = np.maximum(abs(rows.y - level).max(axis=0), np.finfo(float).tiny)
        splines = [basis for basis in self._bases if isinstance(basis, SplineBasis)]
        if splines:
            add_up = partial(spline_sums, splines)
        else:
            mixings = [basis.mixing for basis in self._bases]
            add_up = partial(kernel_sums, self.bare_network(), mixings)

        def chunk_sums(chunk: Sites) -> tuple[Array, Array, Array, Array]:
            roots = np.sqrt(_weights(chunk))
            targets = np.insert((chunk.values - level) / units, 0, 1, axis=1) * roots[:, None]
            totals = np.einsum("i,ij->j", roots, targets[:, 1:])
            squares = np.square(targets[:, 1:]).sum(axis=0)
            return *add_up(chunk.points, roots, targets), totals, squares

        gram, moments, totals, all_squares = rows.chunks().reduce(chunk_sums, add_each)
        sizes = [basis.mixing.shape[1] for basis in self._bases]
        owners, cuts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes)[:-1]
        means, self._has_constant = moments[0] / self._total, options.has_constant
        magnitudes = gram.diagonal().copy()
        if options.has_constant:
            gram -= np.outer(means, moments[0])
            # The rounding of a large intercept leaves the targets a mean, which no basis may chase.
            moments[1:] -= np.outer(totals, means)
            all_squares = np.maximum(all_squares - totals * (totals / self._total), 0)
        is_penalised = np.concatenate(
            [
                np.arange(size) >= basis.n_free
                for basis, size in zip(self._bases, sizes, strict=True)
            ]
        )
        self._equations = equations = NormalEquations(
            gram, magnitudes, owners, 1.0 * is_penalised, rows.n_readings - options.has_constant
        )
        self._basis_means, columns = np.split(means, cuts), self._columns
        with serial_if(len(gram) < 800):
            for k, squares in enumerate(all_squares):
                if options.smoothing is None:
                    solution = equations.choose(moments[k + 1], squares)
                else:
                    solution = equations.solve(
                        moments[k + 1], squares, options.smoothing[columns, k]
                    )[0]
                self.smoothing[columns, k], self.dof[columns, k] = solution.smoothing, solution.dof
                self.noise[k] = (
                    np.sqrt(solution.variance) * units[k] if equations.n_contrasts >= 1 else np.nan
                )
                for j, part in enumerate(np.split(solution.coefficients * units[k], cuts)):
                    self._raw[j][:, k] = self._bases[j].mixing @ part
                    self._means[j, k] = self._basis_means[j] @ part
        if not options.has_constant:
            self.intercept = self._means.sum(axis=0)

    def _solve_by_pseudo_inverse(
        self, x: Array, y: Array, weights: Array | None, options: Options
    ) -> None:
        design = self.bare_network()
        require_design_memory(len(x), design.n_centers)
        ones, kernels = np.split(design._basis(x), [1], axis=1)
        ridge = np.asarray(options.smoothing)[0]
        c, d, _ = pseudo_solve(kernels, ones[:, : int(options.has_constant)], y, weights, ridge)
        cuts = np.cumsum([len(raw) for raw in self._raw])[:-1]
        self._raw = np.split(c, cuts)
        means = np.split(np.average(kernels, axis=0, weights=weights), cuts)
        self._means = np.array([mean @ raw for mean, raw in zip(means, self._raw, strict=True)])
        self.intercept = self._means.sum(axis=0) + d.sum(axis=0)
        self.smoothing[:], self.dof[:], self.noise[:] = ridge, np.nan, np.nan

    @property
    def _columns(self) -> list[int]:
        return [basis.axis.column for basis in self._bases]

    def parts(self, origin: Array, W: Array) -> tuple[Polynomial, list[Term]]:
        """Return the model as a function of other inputs, of which its own are W (x - origin)."""
        terms = []
        for basis, raw in zip(self._bases, self._raw, strict=True):
            row = W[basis.axis.column]
            length = np.hypot.reduce(row)
            shifted = origin + basis.axis.origin * (row / length) / length
            terms.append(basis.term(raw, shifted, basis.axis.scale * row[None]))
        return constant(len(origin), self.intercept - self._means.sum(axis=0)), terms

    def bare_network(self) -> Network:
        """Return the model, with no names and only a box for its domain."""
        box, d = self._box, self._n_inputs
        return Network(*self.parts(np.zeros(d), np.eye(d)), Domain(*box[:3], np.empty((0, d))))

    def domain(self, x: Array) -> Domain:
        """Return the rows' domain. If some of them fill their space, so do they all."""
        domain = find_span(x[:: max(len(x) // 5000, 1)].copy(), self._box).domain
        return find_span(x, self._box).domain if len(domain.normals) else domain

    def _alone(
        self, column: int, raw: Array | None, means: Array, is_scalar: bool = False
    ) -> Network:
        terms = []
        if raw is not None:
            basis = self._bases[self._columns.index(column)]
            terms = [basis.term(raw, np.array([basis.axis.origin]), np.array([basis.axis.scale]))]
        lower, upper, middle, _ = self._box
        domain = Domain(lower[[column]], upper[[column]], middle[[column]], np.empty((0, 1)))
        return Network(constant(1, -means), terms, domain, is_scalar=is_scalar)

    def components(self, is_scalar: bool) -> list[Network]:
        """Return a network of one input for each column, of weighted mean 0 over the rows."""
        raws, means = dict(zip(self._columns, self._raw, strict=True)), np.zeros_like(self.dof)
        means[self._columns] = self._means
        return [self._alone(j, raws.get(j), means[j], is_scalar) for j in range(self._n_inputs)]

    def deviations(self, x: Array, only: int | None = None) -> Array:
        """Return the posterior deviation of the sum, or of one component at a column of values."""
        if self._bases and self._equations is None:
            raise ValueError('Standard errors are not offered with `solver="pinv"`.')
        variances = np.zeros((len(x), len(self.noise)))
        if self._equations is None:
            return np.asarray(variances + self.noise * (only is None) / np.sqrt(self._total))
        is_centered = self._has_constant or only is not None
        bases = [
            self._alone(basis.axis.column, basis.mixing, means * is_centered)
            for basis, means in zip(self._bases, self._basis_means, strict=True)
        ]
        for k in range(len(self.noise)):
            root = self._equations.inverse_root(self.smoothing[self._columns, k])[1]
            blocks = np.split(root, np.cumsum([basis.n_outputs for basis in bases])[:-1])
            for start in range(0, len(x), 4096):
                rows = x[start : start + 4096]
                features = np.zeros((len(rows), len(root)))
                for column, basis, block in zip(self._columns, bases, blocks, strict=True):
                    if only in (None, column):
                        features += basis(rows[:, [column if only is None else 0]]) @ block
                variances[start : start + 4096, k] = np.square(features).sum(axis=1)
        return np.asarray(
            self.noise * np.sqrt(variances + (self._has_constant and only is None) / self._total)
        )
