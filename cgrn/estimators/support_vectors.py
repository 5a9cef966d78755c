"""Centres at the support vectors of a support vector machine."""

import numpy as np

from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY, spreads
from cgrn.data.observations import Observations

_LEAST_SITES, _MOST_OUTPUTS = 3000, 4


def at_support_vectors(
    sites: Observations, z: Array, count: int, random: np.random.RandomState
) -> Array:
    """Return the `count` sites that weigh most in Gaussian machines fitted to a subsample.

    The machine's nu bounds from below the share of the sites that become support vectors.
    """
    from sklearn.svm import NuSVR  # a tenth of a second, which other fits need not wait

    some = random.permutation(len(z))[: max(3 * count, _LEAST_SITES)]
    values = sites.values[some, :_MOST_OUTPUTS]
    values = (values - values[0]) / np.maximum(spreads(values), TINY)
    importance = np.zeros(len(some))
    for column in values.T:
        machine = NuSVR(nu=count / len(some), gamma="scale").fit(z[some], column)
        importance[machine.support_] += abs(machine.dual_coef_[0])
    return sites.points[some[np.argsort(-importance, kind="stable")[:count]]]
