"""How far beyond the extreme samples a new one may lie."""

from libc.math cimport expm1, log, sqrt

import numpy as np

import cgrn.tuned.region as tuned

cdef double CHANCE = tuned.REFUSED, FEW = tuned.FEW_LEVELS
cdef double TAILED = tuned.TAILED_RANGE, SKEWED = tuned.TAILED_SIDE
cdef double TO_BOUND = tuned.BOUND_SPACINGS, MOST_TO_BOUND = tuned.BOUND_SHARE
cdef double NO_GAP = 1e-12  # of a column's range
cdef Py_ssize_t LEAST_ROWS = 6


cdef bint is_tailed(const double *x, Py_ssize_t n) noexcept:
    """Whether rising samples reach farther than even ones would: in all, or on one side."""
    cdef double mean = 0, square = 0, value, extent = x[n - 1] - x[0]
    cdef Py_ssize_t i
    for i in range(n):
        value = x[i] - x[0]
        mean += value / n
        square += value * value / n
    cdef double spread = sqrt(max(square - mean * mean, 0))
    return extent > TAILED * spread or max(mean, extent - mean) > SKEWED * spread


cdef double margin(
    const double *end, Py_ssize_t n, Py_ssize_t inwards, bint has_tail, double n_sides
) noexcept:
    """The margin beyond `end`, from which the samples follow in order at steps of `inwards`."""
    cdef double gap, widest = 0, length = 0, squares = 0, excess = 0, spacing
    cdef double extent = abs(end[0] - end[(n - 1) * inwards])
    cdef Py_ssize_t i, n_gaps = 0, k = <Py_ssize_t>sqrt(n)
    for i in range((n + 1) // 2):
        gap = abs(end[i * inwards] - end[(i + 1) * inwards])
        widest, length, squares = max(widest, gap), length + gap, squares + gap * gap
        n_gaps += gap > 0
        if i < k and has_tail:
            excess += gap * (i + 1) / k
    if not widest:
        return 0
    # Weighing gaps by their length gives the spacing of clusters, and not that within them. The
    # widest may be a hole, and is left out.
    spacing = max(squares - widest * widest, 0) / (2 * max(length - widest, NO_GAP * extent))
    if end[0] == end[inwards] and (2 * spacing > 0.99 * widest or 2 * n_gaps <= FEW):
        return 0  # the levels of a design, which are even or few
    cdef double n_apart = n if spacing * n <= extent else extent / spacing
    cdef double multiple = max(log(n_sides / (CHANCE * n_apart)), 1)
    # Excesses over sample k are exponential; with their scale estimated, they are Lomax.
    cdef double past_kth = k * expm1((multiple + log(k)) / k) * excess
    cdef double to_tail = max(past_kth - abs(end[0] - end[k * inwards]), excess)
    return max(multiple * spacing, to_tail, min(TO_BOUND * spacing, MOST_TO_BOUND * extent))


def margins(const double[::1, :] ordered, double n_sides):
    """Return the margins below and above each rising column, (2, columns).

    The largest of n samples is passed with a chance of 1 / n, and then by about an exponential
    amount. Its scale is the spacing of the samples; or, in a tail, the mean excess of the largest
    few [1]. A margin is as many of those as keeps the chance, over `n_sides`, at `REFUSED`.

    References
    ----------
    .. [1] I. Weissman, "Estimation of parameters and large quantiles based on the k largest
       observations", JASA 73, 812-815, 1978.
    """
    cdef Py_ssize_t j, n = ordered.shape[0], d = ordered.shape[1]
    result = np.zeros((2, d))
    cdef double[:, ::1] sides = result
    cdef bint has_tail
    for j in range(d if n >= LEAST_ROWS else 0):
        has_tail = is_tailed(&ordered[0, j], n)
        sides[0, j] = margin(&ordered[0, j], n, 1, has_tail, n_sides)
        sides[1, j] = margin(&ordered[n - 1, j], n, -1, has_tail, n_sides)
    return result
