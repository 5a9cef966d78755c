"""How finely a table's numbers were known at their source: a program, a float32 or a text file."""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport fabs, floor, log10, pow, rint

from cgrn._native.buffers cimport data, extent, new_vector, numbers

import cgrn.tuned as tuned

cnp.import_array()

cdef enum:
    ENTRIES = 256  # that are read, which is enough to show a format

cdef double FINEST = 1e12  # with more digits, a number is not told from an arbitrary double
cdef double COARSEST = tuned.COARSEST_ROUNDING, LEAST = tuned.LEAST_ROUNDING
cdef double COMPUTED = tuned.COMPUTED_ROUNDINGS * DBL_EPSILON, FINE_LEVELS = tuned.FINE_LEVELS


cdef inline bint is_whole(double x) noexcept:
    return fabs(x) < FINEST and fabs(x - rint(x)) <= 4 * DBL_EPSILON * fabs(x)


cdef inline double leading_place(double x) noexcept:
    return pow(10, floor(log10(fabs(x)))) if x else 1


cdef double widest_alike(
    const double *formats, Py_ssize_t j, Py_ssize_t d, const double *low, const double *high
) noexcept:
    """Return the greatest extent of the columns that have the format of column j."""
    cdef double widest = 0
    cdef Py_ssize_t k
    for k in range(d):
        widest = max(widest, (high[k] - low[k]) * (formats[k] == formats[j]))
    return widest


def source_rounding(points, lower, upper, scales):
    """Return how far each column of points, (n, d), may have been rounded, times its scale.

    The arguments after the points are those of `bounding_box`. The scale of a column that varies
    by no more than its rounding is set to 0.

    A column's format is float32, or as many decimals or significant digits as its entries need. Its
    steps are rounding only if they are fine beside the table. Whole numbers must be so beside their
    own extent, and a few levels beside a column of the same format: else they were meant.
    """
    cdef Py_ssize_t i, j, n = extent(points, 0), d = extent(points, 1)
    cdef const double *table = numbers(points, n * d)
    cdef const double *low = numbers(lower, d)
    cdef const double *high = numbers(upper, d)
    cdef double *scale = numbers(scales, d)
    result, work = new_vector(d), new_vector(2 * d)
    cdef double *rounding = data(result)
    cdef double *decimals = data(work)  # the factors that make every entry of a column whole
    cdef double *digits = decimals + d
    cdef double x, own, size, largest = 0, widest = 0
    cdef bint is_single = True
    cdef Py_ssize_t step = 1 + n * d // max(<Py_ssize_t>ENTRIES, 16 * d)
    for j in range(d):
        largest, widest = max(largest, high[j], -low[j]), max(widest, high[j] - low[j])
        decimals[j] = digits[j] = 1
        for i in range(-2, (n + step - 1) // step):
            x = low[j] if i == -2 else high[j] if i == -1 else table[i * step * d + j]
            is_single = is_single and x == <float>x
            while decimals[j] < FINEST and not is_whole(x * decimals[j]):
                decimals[j] *= 10
            while digits[j] < FINEST and not is_whole(x / leading_place(x) * digits[j]):
                digits[j] *= 10
    for j in range(d):
        own = 0
        if decimals[j] >= FINEST:  # the rounding of arithmetic, which mixes the columns
            own = (2 * FLT_EPSILON if is_single else COMPUTED) * largest
            own = min(own, COARSEST * widest)
        else:
            size = high[j] - low[j]
            if decimals[j] > 1:
                is_fine = size * decimals[j] >= FINE_LEVELS
                size = widest if is_fine else widest_alike(decimals, j, d, low, high)
            own = 0.5 / decimals[j] if 0.5 / decimals[j] <= COARSEST * size else 0
        if 1 / COARSEST <= digits[j] < FINEST and decimals[j] > 1:
            x = 0.5 * leading_place(max(high[j], -low[j])) / digits[j]
            own = max(own, x if x <= COARSEST * widest_alike(digits, j, d, low, high) else 0)
        if is_single and decimals[j] > 1:
            own = max(own, 2 * FLT_EPSILON * max(high[j], -low[j]))
        rounding[j] = max(own * scale[j], LEAST)
        scale[j] *= own * scale[j] < 0.4  # three levels, at most
    return result
