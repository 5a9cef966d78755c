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
cdef double COMPUTED = tuned.COMPUTED_ROUNDINGS * DBL_EPSILON


cdef inline bint is_whole(double x) noexcept:
    return fabs(x) < FINEST and fabs(x - rint(x)) <= 4 * DBL_EPSILON * fabs(x)


cdef inline double leading_place(double x) noexcept:
    return pow(10, floor(log10(fabs(x)))) if x else 1


def source_rounding(points, lower, upper, scales):
    """Return how far each column of points, (n, d), may have been rounded, times its scale.

    The arguments after the points are those of `bounding_box`. The scale of a column that varies
    by no more than its rounding is set to 0.

    The columns are taken to share a format: float32, or as many decimals or significant digits as
    any entry needs. A column of whole numbers is exact, unless it has a thousand levels.
    """
    cdef Py_ssize_t i, j, n = extent(points, 0), d = extent(points, 1)
    cdef const double *table = numbers(points, n * d)
    cdef const double *low = numbers(lower, d)
    cdef const double *high = numbers(upper, d)
    cdef double *scale = numbers(scales, d)
    result = new_vector(d)
    cdef double *rounding = data(result)
    cdef double x, own, largest = 0, widest = 0
    cdef double by_decimals = 1, by_digits = 1  # the factors that make every entry whole
    cdef bint is_single = True
    cdef Py_ssize_t step = 1 + n * d // max(<Py_ssize_t>ENTRIES, 16 * d)
    for j in range(d):
        largest, widest = max(largest, high[j], -low[j]), max(widest, high[j] - low[j])
        rounding[j] = high[j] - low[j]  # the extent to compare with; 0 if that is the widest
        for i in range((n + step - 1) // step):
            x = table[i * step * d + j]
            if x != rint(x):
                rounding[j] = 0
            is_single = is_single and x == <float>x
            while by_decimals < FINEST and not is_whole(x * by_decimals):
                by_decimals *= 10
            while by_digits < FINEST and not is_whole(x / leading_place(x) * by_digits):
                by_digits *= 10
    for j in range(d):
        own = 2 * FLT_EPSILON * largest if is_single else 0
        if by_decimals < FINEST:
            own = max(own, 0.5 / by_decimals)
        if 1 / COARSEST <= by_digits < FINEST:
            own = max(own, 0.5 * leading_place(max(high[j], -low[j])) / by_digits)
        own = own if own <= COARSEST * (rounding[j] or widest) else 0
        own = max(own, min(COMPUTED * largest, COARSEST * widest)) * scale[j]
        rounding[j] = max(own, LEAST)
        scale[j] *= own < 0.4  # three levels, at most
    return result
