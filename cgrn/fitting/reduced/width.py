"""Suiting a kernel's width to a set of centres, which may need it wider than the data does."""

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.expansion import AnyKernel
from cgrn.fitting.geometry import some_outputs
from cgrn.fitting.reduced.basis import SmoothBasis
from cgrn.fitting.reduced.spectrum import Spectrum
from cgrn.fitting.reduced.sums import Weighted
from cgrn.fitting.search import Search

_OCTAVE, _MOST_OCTAVES = 4, 8


def adjust_width(
    kernel: AnyKernel,
    sites: Sites,
    null_space: NullSpace,
    W: Array,
    centers: Array,
    smoothing: float | None,
    random: np.random.RandomState,
) -> float:
    """Return the factor on W at the nearest minimum of the GCV score, on a subsample."""
    some = random.permutation(len(sites.points))[: max(3 * len(centers), 3000)]
    weighted = Weighted(sites.take(some, some_outputs(sites)), null_space.take(some))
    if smoothing is not None:
        smoothing *= len(some) / len(sites.points)

    def score(place: int, _: Indices) -> Array:
        basis = SmoothBasis(kernel, centers, W * 2 ** (place / _OCTAVE), null_space)
        return np.array([Spectrum(basis, weighted, None, True).score("gcv", smoothing)])

    places = range(-_MOST_OCTAVES * _OCTAVE, _MOST_OCTAVES * _OCTAVE + 1)
    search = Search(score, 1, places).descend(np.zeros(1, np.intp), _OCTAVE // 2)
    return float(2 ** (search.refine(_OCTAVE // 2).best[0] / _OCTAVE))
