"""The steps from a first coarse grid to cells that meet a tolerance.

While the error is spread over the box, each step interpolates on a finer grid of the whole box.
After that, each halves the cells where probes missed, along the axes that missed, and adds the
interpolant of the residual there. Nothing is random: a function gets the same points every time.
"""

from collections.abc import Collection
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.approximation.cells.corrections import correct, interpolants, probe
from cgrn.approximation.cells.cube import Blocked, Cube, Obstacle, Sampler
from cgrn.approximation.cells.grid import MAX_KEYS, Grid, contains, union
from cgrn.approximation.cells.misses import Misses, is_everywhere
from cgrn.approximation.cells.probes import Probes
from cgrn.bases.cells import END_SITES, Hierarchy, Integers
from cgrn.bases.cells_flattening import flatten
from cgrn.bases.cells_joining import close_seam
from cgrn.model.parts import CellsTerm
from cgrn.tuned import cells as tuned


class Refinement:
    """Cells that approach a function step by step.

    Parameters
    ----------
    sample : callable
        Takes points, (n, d), and returns the values and the absolute error allowed in each, both
        (n, outputs). Points recur between steps, so it should remember them.
    lower, upper : array_like, (d,)
        The box, in 1 to 4 inputs.
    degrees : collection of 3, 5 and 7
        The samples decide among these, weighing the time of a call against size.
    periodic : collection of int
        The axes whose two faces are one, and across which the cells are as smooth as elsewhere.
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
        degrees: Collection[int] = tuple(END_SITES),
        periodic: Collection[int] = (),
        max_bytes: int = 2**28,
    ) -> None:
        self._cube, self._max_bytes = Cube(sample, lower, upper), max_bytes
        d, self._periodic = len(self._cube.sides), periodic
        if not degrees or not set(degrees) <= set(END_SITES):
            raise ValueError(f"The degrees must be among {list(END_SITES)}; got {degrees!r}.")
        self._degrees = self._allowed_degrees = sorted(degrees)
        self._spline: Hierarchy | None = None
        self._term: CellsTerm | None = None
        # The next step's work: a grid for the whole box, or else seeds on grids for parts of it.
        self._whole: Grid | None = Grid(self._degrees[-1], (tuned.FIRST_CELLS[d],) * d)
        self._seeds: dict[Grid, Integers] = {}
        # Of those grids, the ones done so far: the nodes sampled, and those to probe from.
        self._done: dict[Grid, tuple[Integers, Integers]] = {}
        self._misses = Misses(self._cube)
        self._n_nodes = self._n_leaps = 0
        self._history: list[float] = []
        self.error, self.place = np.inf, self._cube.to_box(np.full(d, 0.5))
        self._settled = 0.0, self.place  # the worst of the cells that will not be refined
        self.remaining = float(self.needed)
        self.obstacle: Obstacle | None = None

    @property
    def needed(self) -> int:
        """About how many samples the next step takes; 0 if there is none to take."""
        return 2 * (self._whole.size if self._whole else sum(map(len, self._seeds.values())))

    def spline(self) -> Hierarchy | None:
        """Return the cells so far on the unit cube, or None if no step has succeeded."""
        return self._spline and reduce(close_seam, self._periodic, self._spline)

    def term(self) -> CellsTerm | None:
        """Return the cells so far, or None if no step has succeeded."""
        if self._term is None and (spline := self.spline()):
            self._term = flatten(spline, self._cube.lower, 1 / self._cube.sides)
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
        except Blocked as blocked:
            self._stop(blocked)
        self.remaining = max(self.remaining, self.needed) if self.needed else 0

    def refine_at(self, points: ArrayLike) -> None:
        """Refine, in the coming steps, until these points, (n, d), are within the tolerance too.

        If they miss slightly in many places, the steps start again from the last whole grid, with
        a tighter tolerance; most of their samples then repeat. If they miss nearly everywhere, the
        function has a period that the grid shares, and they start again from one that does not.
        """
        misses, spline, term = self._cube.from_box(points), self._spline, self.term()
        if self.obstacle or not len(misses) or not spline or not term:
            return
        cells = spline.patches[0].cells
        if len(spline.patches) == 1 and is_everywhere(misses, cells):
            self._degrees, self._n_leaps = self._allowed_degrees, 0
            return self._restart(2 * cells + 1)
        try:
            factor = self._misses.add(term, spline, misses)
        except Blocked as blocked:
            return self._stop(blocked)
        if factor < 1:
            self._cube.strictness *= factor
            self._restart(cells)
        elif not self.needed:
            self.step()

    def _restart(self, cells: Integers) -> None:
        self._whole = Grid(self._degrees[-1], tuple(cells.tolist()))
        self._settled, self._history = (0.0, self.place), []
        self.remaining = self.needed

    def _stop(self, blocked: Blocked) -> None:
        self.obstacle, self._whole, self._seeds = blocked.args[0], None, {}

    def _refine_whole(self, grid: Grid) -> None:
        splines = interpolants(self._cube.sample, grid, self._degrees)
        trials = probe(self._cube.sample, splines, grid, np.arange(grid.size))
        spline, probes, may_leap = splines[-1], trials[-1], self._n_leaps < tuned.MAX_LEAPS
        # Errors forecast sizes only once the highest degree has nearly resolved the function.
        is_resolved = bool(probes.shortfalls().max() <= tuned.MAX_LEAP)
        if len(splines) > 1 and (is_resolved or not probes.next_whole_grid(may_leap)):
            q = spline.patches[0].coefficients.shape[-1]
            prices = [
                t.price(s.degree, q, is_resolved) for s, t in zip(splines, trials, strict=True)
            ]
            spline = splines[int(np.argmin(prices))]
            grid = Grid(spline.degree, grid.cells)
            if spline is not splines[-1]:
                (probes,) = probe(self._cube.sample, [spline], grid, np.arange(grid.size))
            self._degrees = [spline.degree]
        self._spline, self._term, self._n_nodes = spline, None, grid.size
        self._whole = probes.next_whole_grid(may_leap)
        if self._whole:
            self._n_leaps += any(n % m for m, n in zip(grid.cells, self._whole.cells, strict=True))
        self._plan([probes])

    def _refine_locally(self) -> None:
        assert self._spline
        self._term, results = None, []
        for grid in sorted(
            self._seeds.keys() - self._done, key=lambda grid: (grid.size, grid.cells)
        ):
            self._done[grid] = correct(self._limited(), self._spline, grid, self._seeds[grid])
            self._n_nodes += len(self._done[grid][0])
        corrected = {grid: keys for grid, (_, keys) in self._done.items() if len(keys)}
        for grid, keys in corrected.items():
            for finer in filter(grid.is_within, corrected):
                keys = keys[~contains(corrected[finer], finer.nearest(grid.points(keys)))]
            results += probe(self._cube.sample, [self._spline], grid, keys)
        self._plan(results)

    def _plan(self, results: list[Probes]) -> None:
        """Take stock of a step's probes, and seed the next step's local grids if it has any."""
        self._seeds, self._done, worst = {}, {}, [self._settled]
        for probes in results:
            error, place = probes.worst()
            worst.append((error, self._cube.to_box(place)))
            if not self._whole:
                passed = probes.totals * (probes.totals <= tuned.TARGET)
                self._settle(*probes._replace(totals=passed).worst())
                for grid, points in probes.next_local_grids():
                    if not self._seed(grid, points):
                        self._settle(error, place)
        error, self.place = max(worst, key=lambda pair: pair[0])
        self.error = error * self._cube.strictness
        self.remaining = 2 * sum(probes.failed().forecast() for probes in results)
        self._history = [*self._history, self.error] if self.needed else []

    def _settle(self, error: float, place: Array) -> None:
        if error > self._settled[0]:
            self._settled = error, self._cube.to_box(place)

    def _seed(self, grid: Grid, points: Array) -> bool:
        """Plan a correction around points of the cube; False if any are too fine to tell apart."""
        is_blurred = ~self._cube.resolves(points, grid.cells) | (grid.size > MAX_KEYS)
        if is_blurred.any() and not self.obstacle:
            middle = np.argsort(points[is_blurred, 0])[is_blurred.sum() // 2]
            self.obstacle = Obstacle("abrupt", self._cube.to_box(points[is_blurred][middle]))
        if not is_blurred.all():
            keys = grid.grow(union(grid.nearest(points[~is_blurred])), tuned.SPREAD)
            self._seeds[grid] = union(keys, self._seeds.get(grid, keys[:0]))
        return not is_blurred.any()

    def _revisit_misses(self) -> None:
        """Seed finer grids at the points that were reported, where they still miss."""
        points = self._misses.points
        if self.obstacle or not len(points) or not self._spline or not (term := self.term()):
            return
        errors = self._misses.errors(term, points)
        for grid, own in self._misses.next_grids(self._spline, errors):
            self._seed(grid, own)
        if (worst := errors.max() * self._cube.strictness) > self.error:
            self.error, self.place = worst, self._cube.to_box(points[errors.argmax()])

    def _spare_nodes(self) -> float:
        assert self._spline
        row = 8 * self._spline.patches[0].coefficients.shape[-1]
        return min(tuned.MAX_NODES, self._max_bytes / row) - (0 if self._whole else self._n_nodes)

    def _check_limits(self) -> None:
        if not self.needed or not self._spline:
            return
        earlier = self._history[-1 - tuned.STALL_STEPS :]
        if (
            self._n_nodes > tuned.STALL_NODES
            and len(earlier) > tuned.STALL_STEPS
            and self.error > max(earlier[0] / 2, tuned.STALL_ERROR)
        ):
            raise Blocked(Obstacle("stalled", self.place))
        if self.needed / 2 > self._spare_nodes() or len(self._spline.patches) > tuned.MAX_PATCHES:
            raise Blocked(Obstacle("size", self.place))

    def _limited(self) -> Sampler:
        """Return a sampler of the cube that stops the step once it has been asked for too much."""
        budget = self._spare_nodes()

        def sample(points: Array) -> tuple[Array, Array]:
            nonlocal budget
            budget -= len(points)
            if budget < 0:
                raise Blocked(Obstacle("size", self.place))
            return self._cube.sample(points)

        return sample
