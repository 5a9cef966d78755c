"""The bounds, and points spread over them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

from cgrn._native.types import Array
from cgrn.tuned import approximation as tuned

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Box:
    """Bounds in the user's units. An input whose two are equal is fixed.

    Its cube has coordinates from 0 to 1, even in x or, where `is_log`, in ln x. The levels of
    a category take equal shares of its side.
    """

    lower: Array
    upper: Array
    codes: Mapping[int, Array] = field(default_factory=dict)  # of each input that is a category

    def __iter__(self) -> Iterator[Array]:
        return iter((self.lower, self.upper))

    @property
    def pairs(self) -> Array:
        """The lower and the upper bound of each input, (inputs, 2)."""
        return np.column_stack([self.lower, self.upper])

    @property
    def is_category(self) -> Mask:
        """Which inputs take only their codes."""
        return np.isin(np.arange(len(self.lower)), list(self.codes))

    @property
    def is_free(self) -> Mask:
        """Which inputs vary."""
        return self.lower < self.upper

    @property
    def is_wide(self) -> Mask:
        """Which inputs have a logarithm that differs much from a straight line."""
        is_positive = (self.lower >= np.finfo(float).tiny) & ~self.is_category
        return is_positive & (self.upper / tuned.WIDE >= self.lower)

    def frame(self, is_log: Any) -> tuple[Array, Array]:
        """Return the lower corner and the sides, in x or ln x. A fixed input gets a side too."""
        lower, upper = (_logged(end, is_log) for end in self)
        return lower, np.where(upper > lower, upper - lower, 1 + abs(lower))

    def points(self, cube: Array, is_log: Any) -> Array:
        """Return points of the cube in the user's units. Faces are exact."""
        lower, sides = self.frame(is_log)
        u = lower + cube * sides
        with np.errstate(over="ignore"):
            x = self.on_faces(np.exp(u, out=u, where=is_log), cube <= 0, cube >= 1)
        for j, codes in self.codes.items():
            x[..., j] = codes[(cube[..., j] * len(codes)).astype(np.intp).clip(0, len(codes) - 1)]
        return x

    def on_faces(self, x: Array, is_lowest: Mask, is_highest: Mask) -> Array:
        """Return x clipped to the box, with the marked coordinates on their faces."""
        return np.where(is_lowest, self.lower, np.where(is_highest, self.upper, x.clip(*self)))

    def cube(self, points: Array, is_log: Any) -> Array:
        """Undo `points`."""
        lower, sides = self.frame(is_log)
        cube = np.asarray((_logged(points, is_log) - lower) / sides)
        for j, codes in self.codes.items():
            cube[..., j] = (np.searchsorted(codes, points[..., j]) + 0.5) / len(codes)
        return cube

    def contains(self, points: Array) -> Mask:
        """Return which points are inside."""
        points = points.reshape(-1, len(self.lower))
        is_inside = (self.lower <= points) & (points <= self.upper)
        for j, codes in self.codes.items():
            is_inside[:, j] = np.isin(points[:, j], codes)
        return np.asarray(is_inside.all(axis=1))

    def mixed(self, cube: Array) -> Array:
        """Return `points`, with wide inputs even in x, in ln x, and some of each, in turn."""
        rows, columns = np.indices(cube.shape)
        is_log = np.where(rows % 3 == 2, (rows // 3 + columns) % 2 == 0, rows % 3 == 1)
        return self.points(cube, is_log & self.is_wide)

    def even(self, n: int, random: np.random.Generator) -> Array:
        """Return n points of a scrambled Sobol sequence, which leaves smaller gaps than chance."""
        sobol = qmc.Sobol(len(self.lower), seed=random.integers(2**63))
        return self.mixed(sobol.random_base2(max(n - 1, 0).bit_length())[:n])

    def scatter(self, n: int, random: np.random.Generator, outer: float = 0.5) -> Array:
        """Return n random points, of which a fraction are on or towards the faces; the rest even.

        Errors are largest on faces, edges and corners, which even points never reach.
        """
        shape = int(outer * n), len(self.lower)
        cube = np.sin(np.pi / 2 * random.random(shape)) ** 2
        # In half of them, from one coordinate to all but one go to a face.
        n_pinned = np.ceil((shape[1] - 1) * random.uniform(-1, 1, (len(cube), 1)).clip(0) ** 2)
        cube = np.where(random.random(shape).argsort(axis=1) < n_pinned, cube.round(), cube)
        cube[:, self.is_category] = random.random((len(cube), len(self.codes)))
        return np.vstack([self.even(n - len(cube), random), self.mixed(cube)])

    def corners(self, most: int, random: np.random.Generator) -> Array:
        """Return all the corners, or `most` at random."""
        d = len(self.lower)
        if 2**d <= most:
            is_upper = np.arange(2**d)[:, None] >> np.arange(d) & 1
        else:
            is_upper = random.integers(2, size=(most, d))
        corners = np.where(is_upper, self.upper, self.lower)
        for j, codes in self.codes.items():  # whose ends are no more extreme than the rest
            corners[:, j] = random.choice(codes, len(corners))
        return corners


def _logged(x: Array, is_log: Any) -> Array:
    x, is_log = np.broadcast_arrays(x, is_log)
    return np.asarray(np.log(x, out=x.copy(), where=is_log))
