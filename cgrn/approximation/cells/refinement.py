"""The steps from a first coarse grid to cells that meet a tolerance.

While the error is spread over the box, each step interpolates on a finer grid of the whole box.
After that, each halves the cells where probes missed, along the axes that missed, and adds the
interpolant of the residual there. Nothing is random: a function is always asked for the same points.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.approximation.cells.corrections import Sampler, correct, excess, interpolants, probe
from cgrn.approximation.cells.grid import MAX_KEYS, Grid, contains, union
from cgrn.approximation.cells.probes import MAX_LEAP, SPREAD, TARGET, Probes
from cgrn.bases.cells import END_SITES, MIN_CELLS, Hierarchy, Integers
from cgrn.bases.cells_flattening import flatten
from cgrn.model.network import Network
from cgrn.model.parts import Domain, Polynomial
from cgrn.model.terms.cells import MAX_INPUTS, CellsTerm

# Cells along each axis at first, by the number of inputs.
FIRST_CELLS = {1: 16, 2: 8, 3: MIN_CELLS, 4: MIN_CELLS}

# Grids that reuse no samples are tried at most this often: a rough function defeats the forecast.
MAX_LEAPS = 2

# Limits on the work, which keep it to a minute or so besides the function's own time.
MAX_NODES = 2**22
MAX_PATCHES = 2000

# With this many nodes spent, an error that is still over STALL_ERROR and has not halved in
# STALL_STEPS steps is taken for a jump or for noise.
STALL_NODES, STALL_STEPS, STALL_ERROR = 2**19, 3, 4

# A cell spans at least this many roundings of its coordinates.
RESOLUTION = 64

# A point with no finite value is asked again this far away, in units of the box: a formula may
# fail only at the very point, as sin x / x and x ln x do at 0.
HAIR = 2.0**-44


class Obstacle(NamedTuple):
    """Why refinement stopped short of the tolerance, and where."""

    kind: Literal["undefined", "abrupt", "stalled", "size"]
    place: Array


class _Blocked(Exception):
    """Carries an Obstacle out of a step."""


class Refinement:
    """Cells that approach a function step by step.

    Parameters
    ----------
    sample : callable
        Takes points, (n, d), and returns the values and the absolute error allowed in each, both
        (n, outputs). Points recur between steps, so it should remember them.
    lower, upper : array_like, (d,)
        The box, in 1 to 4 inputs.
    degree : {3, 5, 7}, optional
        By default the samples decide, weighing the time of a call against size.
    max_bytes : int
        About the most that the coefficients may take.

    Attributes
    ----------
    error : float
        The estimated greatest |error| / allowed.
    place : ndarray, (d,)
        Where that is.
    remaining : float
        A rough forecast of the samples still to come.
    obstacle : Obstacle or None
        What stopped refinement short, anywhere.
    """

    def __init__(
        self,
        sample: Sampler,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        degree: int | None = None,
        max_bytes: int = 2**28,
    ) -> None:
        self._lower, self._upper = np.array(lower, float), np.array(upper, float)
        self._sides, d = self._upper - self._lower, self._lower.size
        if not 1 <= d <= MAX_INPUTS:
            raise ValueError(f"Cells take 1 to {MAX_INPUTS} inputs, not {d}.")
        if not np.all(np.isfinite(self._sides) & (self._sides > 0)):
            raise ValueError("Each lower bound must be finite and below its finite upper bound.")
        if degree is not None and degree not in END_SITES:
            raise ValueError(f"The degree must be one of {list(END_SITES)}, not {degree!r}.")
        self._sample, self._max_bytes = sample, max_bytes
        self._degrees = list(END_SITES) if degree is None else [degree]
        self._spline: Hierarchy | None = None
        self._term: CellsTerm | None = None
        # The next step's work: a grid for the whole box, or else seeds on grids for parts of it.
        self._whole: Grid | None = Grid(self._degrees[-1], (FIRST_CELLS[d],) * d)
        self._seeds: dict[Grid, Integers] = {}
        # Points known to have missed, each with the finest cells yet tried for it.
        self._misses, self._tried = np.empty((0, d)), np.empty((0, d), np.int64)
        self._n_nodes = self._n_leaps = 0
        self._history: list[float] = []
        self.error, self.place = np.inf, self._lower + self._sides / 2
        self._settled = 0.0, self.place  # the worst of the cells that will not be refined
        self.remaining = float(self.needed)
        self.obstacle: Obstacle | None = None

    @property
    def needed(self) -> int:
        """About how many samples the next step takes; 0 if there is none to take."""
        return 2 * (self._whole.size if self._whole else sum(map(len, self._seeds.values())))

    def term(self) -> CellsTerm | None:
        """Return the cells so far, or None if no step has succeeded."""
        if self._term is None and self._spline:
            self._term = flatten(self._spline, self._lower, 1 / self._sides)
        return self._term

    def step(self) -> None:
        """Refine once. If `sample` raises, nothing is lost, and the step can be taken again."""
        try:
            if self._whole:
                self._refine_whole(self._whole)
            elif self._seeds:
                self._refine_locally()
            if not self.needed:
                self._revisit_misses()
            self._check_limits()
        except _Blocked as blocked:
            self.obstacle, self._whole, self._seeds = blocked.args[0], None, {}
        self.remaining = max(self.remaining, self.needed) if self.needed else 0

    def refine_at(self, points: ArrayLike) -> None:
        """Refine, in the coming steps, until these points, (n, d), are within the tolerance too."""
        cube = (np.reshape(points, (-1, len(self._sides))) - self._lower) / self._sides
        self._misses = np.vstack([self._misses, cube.clip(0, 1)])
        self._tried = np.vstack([self._tried, np.zeros(cube.shape, np.int64)])
        if not self.needed and not self.obstacle:
            self.step()

    def _refine_whole(self, grid: Grid) -> None:
        splines = interpolants(self._sample_cube, grid, self._degrees)
        trials = probe(self._sample_cube, splines, grid, np.arange(grid.size))
        spline, probes, may_leap = splines[-1], trials[-1], self._n_leaps < MAX_LEAPS
        # Errors forecast sizes only once the highest degree has nearly resolved the function.
        is_resolved = bool(probes.shortfalls().max() <= MAX_LEAP)
        if len(splines) > 1 and (is_resolved or not probes.next_whole_grid(may_leap)):
            q = spline.patches[0].coefficients.shape[-1]
            prices = [t.price(s.degree, q, is_resolved) for s, t in zip(splines, trials, strict=True)]
            spline = splines[int(np.argmin(prices))]
            grid = Grid(spline.degree, grid.cells)
            if spline is not splines[-1]:
                (probes,) = probe(self._sample_cube, [spline], grid, np.arange(grid.size))
            self._degrees = [spline.degree]
        self._spline, self._term, self._n_nodes = spline, None, grid.size
        self._whole = probes.next_whole_grid(may_leap)
        if self._whole:
            self._n_leaps += any(n % m for m, n in zip(grid.cells, self._whole.cells, strict=True))
        self._plan([probes])

    def _refine_locally(self) -> None:
        assert self._spline
        self._term, sampled, corrected = None, {}, {}
        for grid in sorted(self._seeds, key=lambda grid: (grid.size, grid.cells)):
            budget = self._spare_nodes() - sum(map(len, sampled.values()))
            sampled[grid], corrected[grid] = correct(
                self._limited(budget), self._spline, grid, self._seeds[grid]
            )
        results = []
        corrected = {grid: keys for grid, keys in corrected.items() if len(keys)}
        for grid, keys in corrected.items():
            for finer in filter(grid.is_within, corrected):
                keys = keys[~contains(corrected[finer], finer.nearest(grid.points(keys)))]
            results += probe(self._sample_cube, [self._spline], grid, keys)
        self._n_nodes += sum(map(len, sampled.values()))
        self._plan(results)

    def _plan(self, results: list[Probes]) -> None:
        """Take stock of a step's probes, and seed the next step's local grids if it has any."""
        self._seeds, worst = {}, [self._settled]
        for probes in results:
            error, place = probes.worst()
            worst.append((error, self._in_box(place)))
            if not self._whole:
                passed = probes.totals * (probes.totals <= TARGET)
                self._settle(*probes._replace(totals=passed).worst())
                for grid, points in probes.next_local_grids():
                    if not self._seed(grid, points):
                        self._settle(error, place)
        self.error, self.place = max(worst, key=lambda pair: pair[0])
        self.remaining = 2 * sum(probes.failed().forecast() for probes in results)
        self._history = [*self._history, self.error] if self.needed else []

    def _settle(self, error: float, place: Array) -> None:
        if error > self._settled[0]:
            self._settled = error, self._in_box(place)

    def _seed(self, grid: Grid, points: Array) -> bool:
        """Plan a correction around points of the cube; False if any are too fine to tell apart."""
        spacing = np.spacing(np.abs(self._in_box(points)) / self._sides + points)
        is_blurred = np.any(RESOLUTION * spacing * grid.cells > 1, axis=1) | (grid.size > MAX_KEYS)
        if is_blurred.any() and not self.obstacle:
            middle = np.argsort(points[is_blurred, 0])[is_blurred.sum() // 2]
            self.obstacle = Obstacle("abrupt", self._in_box(points[is_blurred][middle]))
        if not is_blurred.all():
            keys = grid.grow(union(grid.nearest(points[~is_blurred])), SPREAD)
            self._seeds[grid] = union(keys, self._seeds.get(grid, keys[:0]))
        return not is_blurred.any()

    def _revisit_misses(self) -> None:
        """Seed finer grids at the points that were reported, where they still miss."""
        term = self.term()
        if self.obstacle or not len(self._misses) or not self._spline or not term:
            return
        values, allowed = self._sample_cube(self._misses)
        zero = Polynomial(0, term.origin, term.W, np.zeros((1, values.shape[1])))
        box = Domain(self._lower, self._upper, self._lower, np.empty((0, len(term.W))))
        errors = excess(values - Network(zero, [term], box)(self._in_box(self._misses)), allowed)
        failed = np.flatnonzero(errors > TARGET)
        for i in failed:
            finest = self._spline.finest_cells(self._misses[i])
            self._tried[i] = 2 * np.maximum(self._tried[i], finest)
        for cells in np.unique(self._tried[failed], axis=0):
            points = self._misses[failed[np.all(self._tried[failed] == cells, axis=1)]]
            self._seed(Grid(self._spline.degree, tuple(cells.tolist())), points)
        if errors.max() > self.error:
            self.error, self.place = errors.max(), self._in_box(self._misses[errors.argmax()])

    def _spare_nodes(self) -> float:
        assert self._spline
        row = 8 * self._spline.patches[0].coefficients.shape[-1]
        return min(MAX_NODES, self._max_bytes / row) - (0 if self._whole else self._n_nodes)

    def _check_limits(self) -> None:
        if not self.needed or not self._spline:
            return
        earlier = self._history[-1 - STALL_STEPS :]
        if (
            self._n_nodes > STALL_NODES
            and len(earlier) > STALL_STEPS
            and self.error > max(earlier[0] / 2, STALL_ERROR)
        ):
            raise _Blocked(Obstacle("stalled", self.place))
        if self.needed / 2 > self._spare_nodes() or len(self._spline.patches) > MAX_PATCHES:
            raise _Blocked(Obstacle("size", self.place))

    def _limited(self, budget: float) -> Sampler:
        """Return a sampler of the cube that stops the step once it has been asked for too much."""

        def sample(points: Array) -> tuple[Array, Array]:
            nonlocal budget
            budget -= len(points)
            if budget < 0:
                raise _Blocked(Obstacle("size", self.place))
            return self._sample_cube(points)

        return sample

    def _in_box(self, points: Array) -> Array:
        inside = np.minimum(self._lower + points * self._sides, self._upper)
        return np.where(points == 1, self._upper, inside)

    def _sample_cube(self, points: Array) -> tuple[Array, Array]:
        values, allowed = self._sample(self._in_box(points))
        lacking = np.flatnonzero(~np.isfinite(values).all(axis=1))
        if len(lacking):
            # Unequal steps leave a diagonal too.
            steps = np.maximum(
                HAIR, 4 * np.spacing(np.abs(self._upper) + self._sides) / self._sides
            )
            steps = steps * np.arange(1, len(steps) + 1) * np.where(points[lacking] < 0.5, 1, -1)
            values, allowed = values.copy(), allowed.copy()
            values[lacking], allowed[lacking] = self._sample(self._in_box(points[lacking] + steps))
            lacking = lacking[~np.isfinite(values[lacking]).all(axis=1)]
            if len(lacking):
                raise _Blocked(Obstacle("undefined", self._in_box(points[lacking[0]])))
        return values, allowed
