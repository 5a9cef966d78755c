"""Keeping the rounding of a network's sums below what its callers can feel.

A flat kernel fits smooth data with huge coefficients of opposite signs. Each term then rounds on
its own, and f is noisy by about eps |c G|, the root sum of their squares ([1], section 2.8). That
is far below the error of the fit, yet it stalls stiff solvers and spoils finite differences.

References
----------
.. [1] N. J. Higham, Accuracy and Stability of Numerical Algorithms, 2nd edition, SIAM, 2002.
"""

from dataclasses import replace

import numpy as np

from cgrn._native.types import Array
from cgrn.algebra.arrays import EPSILON, spreads
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.solvers.choice import SOLVERS
from cgrn.tuned import hyperbf as tuned


def rounding_noise(fit: LinearFit) -> Array:
    """Return about the largest rounding of f near the sites, over the spread of y, (outputs,)."""
    points, spread = fit.sites.points, spreads(fit.sites.values)
    kernels = fit.basis.at(points[:: -(-len(points) // tuned.NOISE_SITES)].copy())
    c = fit.solution.c / np.where(spread > 0, spread, np.inf)
    return np.asarray(
        tuned.PEAK_OVER_TERMS * EPSILON * np.sqrt(np.square(kernels).mean(axis=0) @ c**2)
    )


def limit_rounding_noise(fit: LinearFit, most: float = tuned.MOST_ROUNDING_NOISE) -> LinearFit:
    """Return the fit, with more smoothing for each output whose `rounding_noise` is above `most`.

    |c| falls no faster than 1 / smoothing, so a step by the excess does not overshoot.
    """
    solver, retries = None, fit.solution.retries
    for _ in range(tuned.MOST_RAISES):
        if not ((excess := rounding_noise(fit) / most) > 1).any():
            break
        smoothing = fit.smoothing * np.where(excess > 1, np.maximum(excess, tuned.LEAST_RAISE), 1)
        if fit.has_every_site:  # no factors carry over, and iteration may be the faster
            solution = fit_linear(fit.basis, fit.sites, smoothing, fit.tol).solution
        else:
            solver = solver or SOLVERS[fit.method](fit.basis, fit.sites, fit.tol)
            solution = solver.solve(smoothing)
        fit = replace(fit, smoothing=smoothing, solution=solution._replace(retries=retries))
    return fit
