"""An additive fit on given components, with a smoothing for each, and its error bars.

References
----------
.. [1] S. N. Wood and M. Fasiolo, "A generalized Fellner-Schall method for smoothing parameter
   optimization with application to Tweedie location, scale and shape models", Biometrics 73(4),
   1071-1081, 2017.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY, blocks_of, column_dots
from cgrn.algebra.threads import serial_blas
from cgrn.bases.additive import Component, normal_sums
from cgrn.bases.polynomials import constant
from cgrn.data.observations import Observations, add_each
from cgrn.errors import InputError
from cgrn.model.network import Network
from cgrn.model.parts import Domain, Polynomial, Term
from cgrn.selection.detail import Detail
from cgrn.solvers.additive import AdditiveEquations
from cgrn.solvers.svd import require_design_memory, solve_by_svd


def fellner_schall(equations: AdditiveEquations, moments: Array, squares: float) -> Any:
    """Return REML's smoothing for each component, and `AdditiveEquations.solve` there.

    It iterates smoothing_j <- variance dof_j / |c_j|^2, over component j's penalised columns [1].
    `moments` is F'y, (size,), and `squares` is y'y. A step in log smoothing doubles while it keeps
    its sign: the plain update crawls towards a component that should be straight.
    """

    def penalized(values: Any) -> Array:
        return equations.by_component(values * equations.is_penalized)

    logs, starts = np.log(equations.sizes), np.flatnonzero(np.diff(equations.owners, prepend=-1))
    least = np.minimum.reduceat(logs, starts) + tuned.LOG_SMOOTHING_RANGE[0]
    most = np.maximum.reduceat(logs, starts) + tuned.LOG_SMOOTHING_RANGE[1]
    log_smoothing = penalized(logs) / np.maximum(penalized(1), 1)
    (longest, limit), zeros = tuned.REML_STRIDES, np.zeros(len(starts))
    stride, step, dof, variances = zeros + 1, zeros, zeros + np.inf, [np.inf] * 2
    for _ in range(tuned.MOST_REML_STEPS):
        smoothing, last_dof, last_step = np.exp(log_smoothing), dof, step
        c, each_dof, variance = solution = equations.solve(moments, squares, smoothing)
        dof = equations.by_component(each_dof)
        # On nearly exact data, components that can stand in for each other trade their degrees of
        # freedom for ever, to no gain.
        is_level = abs(variances[-2] - variance) < tuned.LEVEL_VARIANCE * variance
        is_exact = variance * equations.n_rows < tuned.NEARLY_EXACT_VARIANCE * squares
        if abs(dof - last_dof).max() < tuned.SETTLED_DOF or (is_level and is_exact):
            break
        variances.append(variance)
        # Many smoothings could together explain all the noise of a few rows, so each pays more as
        # the rows run out.
        variance *= 1 + tuned.REML_INFLATION * max(len(dof) - 2, 0) / equations.residual_dof(dof)
        wanted = np.maximum(variance * penalized(each_dof), 1e-200) / (penalized(c**2) + 1e-250)
        step = np.log(wanted) - log_smoothing
        stride = np.where(step * last_step > 0, np.minimum(2 * stride, longest), 1)
        log_smoothing = np.clip(log_smoothing + np.clip(stride * step, -limit, limit), least, most)
    return smoothing, solution


@dataclass(eq=False)
class AdditiveFit:
    """f(x) = intercept + sum_j (B_j(x) @ raw[j] - means[j]), for B_j the B-splines or kernels.

    Inputs that do not vary have no component. Arrays have a last axis of outputs. `of_mean` begins
    a fit, and `solve` or `solve_by_svd` gives it components.
    """

    box: Array  # (3, inputs): the lower and upper ends, and the middles
    total_weight: float
    intercept: Array
    noise: Array  # (outputs,): the standard deviation of a row of weight 1
    smoothing: Array  # (inputs, outputs), as is the next
    dof: Array
    components: list[Component]
    raw: list[Array]  # for each component, (B-splines or kernels, outputs)
    means: Array  # (components, outputs): each one's weighted mean over the rows
    has_constant: bool = True
    equations: AdditiveEquations | None = None
    basis_means: Any = None  # of each column of the equations
    details: list[Detail] = field(default_factory=list)

    @classmethod
    def of_mean(cls, rows: Observations, box: Array) -> Self:
        """Return the weighted mean of all the rows."""
        first, chunks = rows.values[0], rows.chunks(tuned.HEAVIEST_IN_ADDITIVE)

        def sums(chunk: Observations) -> tuple[float, Array]:
            weights = chunk.dense_weights
            return weights.sum(), np.einsum("i,ij->j", weights, chunk.values - first)

        total, offsets = chunks.reduce(sums, add_each)
        mean, zeros = first + offsets / total, np.zeros((2, len(box.T), len(first)))
        return cls(box, total, mean, np.nan * mean, zeros[0], zeros[1], [], [], zeros[0, :0])

    def solve(self, rows: Observations, n_readings: float, smoothing: Array | None) -> None:
        """Solve for the components, on rows that hold this many independent readings."""
        components, level = self.components, self.intercept * self.has_constant
        chunks = rows.chunks(tuned.HEAVIEST_IN_ADDITIVE)
        y_scales = np.maximum(abs(rows.values - level).max(axis=0), TINY)

        def chunk_sums(chunk: Observations) -> tuple[Array, Array]:
            # Column 0 is sqrt(w), so that the same pass also sums each basis function.
            y = chunk.weighted(np.insert((chunk.values - level) / y_scales, 0, 1, axis=1))
            totals = np.array([column_dots(y[:, :1], y), column_dots(y, y)])[:, 1:]
            return normal_sums(components, chunk.points, y[:, 0].copy(), y), totals

        sums, (totals, squares) = chunks.reduce(chunk_sums, add_each)
        gram, (ones,), moments = np.split(sums, [size := sums.shape[1], size + 1])
        sizes, means = np.maximum(gram.diagonal(), 1e-100), ones / self.total_weight
        if self.has_constant:
            gram -= np.outer(means, ones)
            # The rounding of a large intercept leaves the targets a mean, which no basis may chase.
            moments -= np.outer(totals, means)
            squares = np.maximum(squares - totals * (totals / self.total_weight), 0)
        n_rows, columns = n_readings - self.has_constant, [one.column for one in components]
        if not components:
            self.noise = y_scales * np.sqrt(squares / (n_rows if n_rows > 0 else np.nan))
            return
        flags = [np.arange(one.mixing.shape[1]) >= one.n_free for one in components]
        owners, c = np.repeat(np.arange(len(flags)), list(map(len, flags))), np.empty(moments.shape)
        equations = AdditiveEquations(gram, sizes, owners, np.hstack(flags), n_rows)
        with serial_blas(size < tuned.SERIAL_BLAS_SIZE):
            for k, y_scale in enumerate(y_scales):
                if smoothing is None:
                    chosen, found = fellner_schall(equations, moments[k], squares[k])
                else:
                    found = equations.solve(moments[k], squares[k], chosen := smoothing[columns, k])
                self.smoothing[columns, k] = chosen
                c[k], self.dof[columns, k] = y_scale * found[0], equations.by_component(found[1])
                if n_rows - np.sum(1 - equations.is_penalized) >= 1:
                    self.noise[k] = y_scale * np.sqrt(found[2])
        self.raw = [one.mixing @ c.T[owners == j] for j, one in enumerate(components)]
        self.means = np.array([c[:, owners == j] @ means[owners == j] for j in range(len(flags))])
        self.equations, self.basis_means = equations, means
        self.intercept = self.intercept if self.has_constant else self.means.sum(axis=0)

    def solve_by_svd(self, rows: Observations, ridge: Array) -> None:
        """Solve for the components as the memo does, under a ridge for each output."""
        # The ridge is on the kernels' own coefficients.
        raw = [one._replace(mixing=np.eye(len(one.mixing))) for one in self.components]
        cuts = np.cumsum([len(one.mixing) for one in raw])
        require_design_memory(len(rows), cuts[-1])
        F = np.hstack([one.at(rows.points) for one in raw])
        rows = rows.clip_weights((0, tuned.HEAVIEST_IN_ADDITIVE))
        c, d, _ = solve_by_svd(F, np.ones((len(F), int(self.has_constant))), rows, ridge)
        self.raw, means = np.split(c, cuts[:-1]), np.average(F, 0, rows.weights)
        self.means = np.add.reduceat(means[:, None] * c, np.append(0, cuts[:-1]))
        self.intercept = self.means.sum(axis=0) + d.sum(axis=0)
        self.smoothing[:], self.dof[:] = ridge, np.nan

    def parts(self, origin: Array, W: Array) -> tuple[Polynomial, list[Term]]:
        """Return the model as a function of other inputs, of which its own are W (x - origin)."""
        terms = []
        for component, raw in zip(self.components, self.raw, strict=True):
            length = np.hypot.reduce(row := W[component.column])
            shifted = origin + component.origin * (row / length) / length
            terms.append(component.term(raw, shifted, component.scale * row[None]))
        terms += [detail.term(origin, W[detail.column]) for detail in self.details]
        return constant(len(origin), self.intercept - self.means.sum(axis=0)), terms

    def network(self) -> Network:
        """Return the model, on the box of its rows."""
        domain = Domain._make([*self.box, np.empty((0, len(self.dof)))])
        return Network(*self.parts(0 * domain.lower, np.eye(len(self.dof))), domain)

    def parts_of(self, columns: list[int]) -> tuple[Polynomial, list[Term]]:
        """Return the components of some inputs, as a function of those alone, of mean 0."""
        own = [j for j, one in enumerate(self.components) if one.column in columns]
        W = np.zeros((len(self.dof), len(columns)))
        W[columns] = np.eye(len(columns))
        return replace(
            self,
            intercept=0 * self.intercept,
            components=[self.components[j] for j in own],
            raw=[self.raw[j] for j in own],
            means=self.means[own],
            details=[one for one in self.details if one.column in columns],
        ).parts(np.zeros(len(columns)), W)

    def _basis(self, one: Component, means: Array) -> Network:
        """Return a component's basis functions less these means, of its input alone."""
        term = one.term(one.mixing, np.array([one.origin]), np.array([one.scale]))
        domain = Domain._make([*self.box[:, [one.column]], np.empty((0, 1))])
        return Network(constant(1, -means), [term], domain)

    def deviations(self, x: Array, only: list[int] | None = None) -> Array:
        """Return the posterior deviation of the sum, or of some inputs' part at their values."""
        places = {column: j for j, column in enumerate(only or range(len(self.dof)))}
        of_constant = (self.has_constant and only is None) / self.total_weight
        variances = np.full((len(x), len(self.noise)), of_constant)
        for detail in self.details:
            if detail.column in places:
                variances += detail.variance(x[:, places[detail.column]])
        if self.equations is None and self.components:
            raise InputError("Standard errors are not offered with {solver:pinv}.")
        if self.equations is None:
            return np.asarray(self.noise * np.sqrt(variances))
        means, designs = self.basis_means * (self.has_constant or only is not None), []
        for j, one in enumerate(self.components):
            if one.column in places:
                is_own = self.equations.owners == j
                designs.append((self._basis(one, means[is_own]), places[one.column], is_own))
        for k, smoothing in enumerate(self.smoothing[[one.column for one in self.components]].T):
            root = self.equations.inverse_root(smoothing)[1]
            for at in blocks_of(len(x) if designs else 0, 4096):
                features = sum(F(x[at, j, None]) @ root[is_own] for F, j, is_own in designs)
                variances[at, k] += np.square(features).sum(axis=1)
        return np.asarray(self.noise * np.sqrt(variances))
