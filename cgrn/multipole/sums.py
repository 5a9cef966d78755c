"""The sum of c G(|z - t|) over all centres t at every query z, to an absolute tolerance."""

from math import comb, log10

import numpy as np

from cgrn._native import multipole, near
from cgrn._native.translation import Translation
from cgrn._native.types import Array
from cgrn.multipole.geometry import Basis, basis
from cgrn.multipole.translations import Translations, shifts
from cgrn.multipole.tree import Level, Tree

MAX_RANK = 3

# By dimension, how far the largest error may exceed the largest product that is left out.
_ACCUMULATION = {1: 8, 2: 128, 3: 400}
# The slope of a term that is left out, over its size, in a box of width 1.
_STEEPNESS = 800

Groups = list[tuple[Translation, int, int]]


def rounding_of_sums(c: Array, kernel_size: float) -> Array:
    """Return about how far float64 leaves any sum of these coefficients, (centres, outputs)."""
    return np.asarray(np.finfo(float).eps / 4 * kernel_size * np.sqrt(np.einsum("ij,ij->j", c, c)))


class Summation:
    """The sums between fixed centres and queries, which are the centres if None.

    They can be had to any tolerance, and are fastest at about `tol` of their size.
    """

    def __init__(
        self, translations: Translations, centers: Array, queries: Array | None, tol: float
    ) -> None:
        self._translations, self._rank = translations, centers.shape[1]
        self._tree = tree = Tree(centers, queries, -log10(tol))
        # Series are needed from the first level that translates, down to the leaves.
        first = next((i for i, level in enumerate(tree.levels) if level.runs), len(tree.levels))
        self._levels = tree.levels[first:]

    def __call__(self, c: Array, tolerance: Array, slope_tolerance: Array | None = None) -> Array:
        """Return the sums (queries, outputs, 1) for c (centres, outputs).

        Tolerances are positive, one for each output. Given one for slopes, the gradient by z
        follows each value on the last axis.
        """
        tree, width = self._tree, 1 if slope_tolerance is None else 1 + self._rank
        result = np.empty((len(tree.queries.points), c.shape[1], width))
        for first in range(0, c.shape[1], multipole.MAX_OUTPUTS):
            some = slice(first, first + multipole.MAX_OUTPUTS)
            # In these units every output has a tolerance of about 1, and no digit changes.
            units = np.exp2(np.floor(np.log2(tolerance[some])))
            scaled = c[:, some].take(tree.centers.order, axis=0) / units
            slopes = np.inf if slope_tolerance is None else (slope_tolerance[some] / units).min()
            sums = np.zeros((len(result), len(units), width))
            self._add_far(scaled, slopes, sums)
            self._add_near(scaled, sums)
            result[tree.queries.order, some] = sums * units[:, None]
        return result

    def _add_near(self, c: Array, sums: Array) -> None:
        tree, kernel = self._tree, self._translations.kernel
        for level in filter(lambda level: level.near_cost, tree.levels):
            sources = level.near, level.near_cost, tree.centers.points, c, level.centers.ranges
            if tree.queries is tree.centers and sums.shape[2] == 1:
                near.add_mutual(kernel, *sources, sums)
            else:
                near.add_near(kernel, *sources, tree.queries.points, level.queries.ranges, sums)

    def _add_far(self, c: Array, slope_tolerance: float, sums: Array) -> None:
        if not self._levels:
            return
        widths = np.array([level.centers.width for level in self._levels])
        factors = np.array([self._translations.factor(width) for width in widths])
        allowed = np.minimum(1, slope_tolerance * widths / _STEEPNESS) / _ACCUMULATION[self._rank]
        expected = factors * self._expected_moments(c)
        while True:
            terms, groups = self._plan(allowed / expected)
            moments = self._moments(terms, c)
            for own, factor in zip(moments, factors, strict=True):
                own *= factor
            sizes = [np.maximum(m.max(axis=(1, 2)), -m.min(axis=(1, 2))) for m in moments]
            largest = np.array([size.max() for size in sizes])
            if not (largest > 8 * expected).any():
                break
            expected = np.maximum(expected, largest)

        above = None
        for i, level in enumerate(self._levels):
            boxes = level.queries
            fields = np.zeros((len(boxes.ranges), c.shape[1], terms.size))
            if above is not None:
                downward = [(shifts(self._rank, terms.n_degrees)[1], 0, 1)]
                parents, orthants = np.array([boxes.parents, boxes.orthants], np.int32)[:, :, None]
                multipole.translate(terms, downward, parents, orthants, above, fields)
            negligible = allowed[i] / np.clip(sizes[i], 1e-100, expected[i])
            multipole.translate(
                terms, groups[i], level.far, level.symmetries, moments.pop(0), fields, negligible
            )
            multipole.add_fields(terms, boxes, self._tree.queries.points, fields, sums)
            above = fields

    def _expected_moments(self, c: Array) -> Array:
        """Return each level's largest sum over a box of coefficients, plain or in quadrature."""
        totals = np.zeros((2, len(c) + 1, c.shape[1]))
        np.cumsum(c, axis=0, out=totals[0, 1:])
        np.cumsum(c * c, axis=0, out=totals[1, 1:])
        by_box = (np.diff(totals[:, level.centers.ranges], axis=2) for level in self._levels)
        return np.array(
            [max(abs(sums).max(), squares.max() ** 0.5, 1e-100) for sums, squares in by_box]
        )

    def _plan(self, negligible: Array) -> tuple[Basis, list[Groups]]:
        """Return each level's matrices, and a basis that holds all their entries that matter."""
        groups = list(map(self._groups, self._levels, negligible))
        size = max(
            matrix.extent(least)
            for some, least in zip(groups, negligible, strict=True)
            for matrix, _, _ in some
        )
        rank, even = self._rank, range(2, multipole.MAX_DEGREES + 1, 2)
        return basis(rank, next(n for n in even if comb(n + rank - 1, rank) >= size)), groups

    def _groups(self, level: Level, negligible: float) -> Groups:
        offsets = [offset for offset, _, _ in level.runs]
        matrices = self._translations.between(level.centers.width, offsets, negligible)
        return [(matrix, *run[1:]) for matrix, run in zip(matrices, level.runs, strict=True)]

    def _moments(self, terms: Basis, c: Array) -> list[Array]:
        moments: list[Array] = []
        upward = [(shifts(self._rank, terms.n_degrees)[0], 0, 2**self._rank)]
        for level in reversed(self._levels):
            boxes = level.centers
            own = np.zeros((len(boxes.ranges), c.shape[1], terms.size))
            multipole.add_moments(terms, boxes, self._tree.centers.points, c, own)
            if moments:
                children = boxes.children[:-1]
                orthants = np.tile(np.arange(2**self._rank, dtype=np.int32), (len(children), 1))
                multipole.translate(terms, upward, children, orthants, moments[0], own)
            moments.insert(0, own)
        return moments
