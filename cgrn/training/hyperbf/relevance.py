"""How much each input matters: the roots of Sobol's total effects, by Jansen's estimator.

References
----------
.. [1] M. J. W. Jansen, "Analysis of variance designs for model output", Computer Physics
   Communications 117, 35-43, 1999.
"""

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import distances, monomials, project
from cgrn._native.types import Array
from cgrn.algebra.arrays import as_matrix, product
from cgrn.bases.kernels import kernel_profile, kernel_sums
from cgrn.selection.linear_fit import LinearFit


def relevance(
    fit: LinearFit, points: Array, y_scales: Array, random: np.random.RandomState
) -> Array:
    """Return sqrt(T_j) / sum_k sqrt(T_k), (inputs,), for Sobol's total effects T.

    T_j is proportional to the mean of |f(x) - f(x with x_j from x')|^2, over random pairs of
    points x and x' [1]. Each output is divided by its entry of `y_scales`.

    A step h in input j moves z = W x by h w, for w column j of W. In many dimensions the distances
    then follow from those before: |z + h w - t|^2 = |z - t|^2 + 2 h w.(z - t) + h^2 |w|^2.
    """
    basis, (polynomial, _), c = fit.basis, fit.parts(), fit.solution.c
    is_wide, (most, numbers) = len(basis.W) > tuned.UPDATED_RANK, tuned.RELEVANCE_PAIRS
    count = min(most, numbers // points.shape[1], (1 << 22) // len(c) if is_wide else most)
    first, second = points[random.randint(len(points), size=(2, count))]
    z, u = basis.mapped(first), project(first, polynomial.shift, polynomial.W)
    squares = distances(z, basis.centers) ** 2 if is_wide else None

    def values(h: Array, w: Array, v: Array) -> Array:
        trend = product(monomials(u + h * v, len(polynomial.coefficients)), polynomial.coefficients)
        if squares is None:
            return trend + kernel_sums(basis.kernel, z + h * w, basis.centers, c)
        moved = squares + 2 * h * ((z + h * w / 2) @ w[:, None] - basis.centers @ w)
        return trend + product(kernel_profile(basis.kernel, np.sqrt(abs(moved))), c)

    before = values(0 * first[:, :1], 0 * z[0], 0 * u[0])
    steps = (second - first).T[..., None]
    axes = zip(steps, as_matrix(basis.W).T, as_matrix(polynomial.W).T, strict=True)
    changes = np.array([np.linalg.norm((values(*axis) - before) / y_scales) for axis in axes])
    return np.asarray(changes / (changes.sum() or 1))
