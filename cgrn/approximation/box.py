"""The bounds, and points spread over them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

from cgrn._native.types import Array
from cgrn.tuned import approximation as tuned

Mask = NDArray[np.bool_]


class Box(NamedTuple):
    """Bounds in the user's units. An input whose two are equal is fixed.

    Its cube has coordinates from 0 to 1, even in x or, where `is_log`, in ln x.
    """

    lower: Array
    upper: Array

    @property
    def is_free(self) -> Mask:
        """Which inputs vary."""
        return self.lower < self.upper

    @property
    def is_wide(self) -> Mask:
        """Which inputs have a logarithm that differs much from a straight line."""
        return (self.lower >= np.finfo(float).tiny) & (self.upper / tuned.WIDE >= self.lower)

    def frame(self, is_log: Any) -> tuple[Array, Array]:
        """Return the lower corner and the sides, in x or ln x. A fixed input gets a side too."""
        lower, upper = (_logged(end, is_log) for end in self)
        return lower, np.where(upper > lower, upper - lower, 1 + abs(lower))

    def points(self, cube: Array, is_log: Any) -> Array:
        """Return points of the cube in the user's units. Faces are exact."""
        lower, sides = self.frame(is_log)
        return self.from_frame(lower + cube * sides, is_log, cube <= 0, cube >= 1)

    def from_frame(self, u: Array, is_log: Any, is_lowest: Mask, is_highest: Mask) -> Array:
        """Return x from u, which is x or ln x, with the marked coordinates on their faces."""
        with np.errstate(over="ignore"):
            x = np.exp(u, out=u.copy(), where=is_log) if np.any(is_log) else u
        return np.where(is_lowest, self.lower, np.where(is_highest, self.upper, x.clip(*self)))

    def cube(self, points: Array, is_log: Any) -> Array:
        """Undo `points`."""
        lower, sides = self.frame(is_log)
        return np.asarray((_logged(points, is_log) - lower) / sides)

    def contains(self, points: Array) -> Mask:
        """Return which points are inside."""
        points = points.reshape(-1, len(self.lower))
        return np.asarray(np.all((self.lower <= points) & (points <= self.upper), axis=1))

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
        return np.vstack([self.even(n - len(cube), random), self.mixed(cube)])

    def corners(self, most: int, random: np.random.Generator) -> Array:
        """Return all the corners, or `most` at random."""
        d = len(self.lower)
        if 2**d <= most:
            is_upper = np.arange(2**d)[:, None] >> np.arange(d) & 1
        else:
            is_upper = random.integers(2, size=(most, d))
        return np.where(is_upper, self.upper, self.lower)


def _logged(x: Array, is_log: Any) -> Array:
    x, is_log = np.broadcast_arrays(x, is_log)
    return np.asarray(np.log(x, out=x.copy(), where=is_log))
