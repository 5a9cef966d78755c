"""Single passes over tables of samples.

NumPy needs several calls for each, which together would cost more than a small fit's algebra.
"""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, fabs, isfinite, sqrt

from cgrn._native.buffers cimport data, extent, new_vector, numbers

cnp.import_array()


def first_bad_row(table):
    """Return the first row that holds a NaN or an infinity, or -1."""
    cdef Py_ssize_t i, n = extent(table, 0), size = cnp.PyArray_SIZE(table)
    cdef const double *entries = data(table)
    for i in range(size):
        if not isfinite(entries[i]):
            return i // (size // n)
    return -1


def bounding_box(table, bint same_units):
    """Return each column's least value, greatest, middle, and the scale that maps it to [-1, 1].

    The scale is 0 for a column that varies only by rounding: its own, or with `same_units` that of
    the widest column.
    """
    cdef Py_ssize_t i, j, n = extent(table, 0), d = extent(table, 1)
    box = new_vector(d), new_vector(d), new_vector(d), new_vector(d)
    cdef const double *x = numbers(table, max(n, 1) * d)
    cdef double *lower = data(box[0])
    cdef double *upper = data(box[1])
    cdef double middle, half, least = DBL_MIN / DBL_EPSILON
    for j in range(d):
        lower[j] = upper[j] = x[j]
    for i in range(1, n):
        for j in range(d):
            lower[j], upper[j] = min(lower[j], x[i * d + j]), max(upper[j], x[i * d + j])
    for j in range(d if same_units else 0):
        least = max(least, upper[j] / 2 - lower[j] / 2)
    for j in range(d):
        middle, half = lower[j] / 2 + upper[j] / 2, upper[j] / 2 - lower[j] / 2
        data(box[2])[j] = middle
        data(box[3])[j] = 1 / half if half > 8 * DBL_EPSILON * max(fabs(middle), least) else 0
    return box


def order_and_crowding(points, origin, scales, double radius):
    """Sort points along a direction that no grid lines up with.

    Return the order, and whether each point in it is so close along that direction to another
    that the two could be within `radius`; or None for that, if no point is. Distances are
    measured after multiplying each axis by its scale.
    """
    cdef Py_ssize_t i, j, n = extent(points, 0), d = extent(points, 1)
    cdef const double *x = numbers(points, n * d)
    cdef const double *center = numbers(origin, d)
    cdef const double *scale = numbers(scales, d)
    direction_array, key_array = new_vector(d), new_vector(n)
    cdef double *direction = data(direction_array)
    cdef double *keys = data(key_array)
    cdef double weight = 1, length = 0
    for j in range(d):
        # Powers of a transcendental number, scaled by 2 as needed, have no rational relation.
        if scale[j]:
            weight *= 0.7853981633974483 * (1 if weight > 0.6 else 2)
            length += weight * weight
        direction[j] = weight * scale[j]
    for i in range(n):
        keys[i] = 0
        for j in range(d):
            keys[i] += direction[j] * (x[i * d + j] - center[j])

    order_array = cnp.PyArray_ArgSort(key_array, 0, cnp.NPY_QUICKSORT)
    cdef const cnp.npy_intp *order = <cnp.npy_intp *>cnp.PyArray_DATA(order_array)
    cdef cnp.npy_intp size = n
    flags = cnp.PyArray_ZEROS(1, &size, cnp.NPY_BOOL, 0)
    cdef cnp.npy_bool *crowded = <cnp.npy_bool *>cnp.PyArray_DATA(flags)
    cdef bint is_any = False
    for i in range(1, n):
        if keys[order[i]] - keys[order[i - 1]] <= radius * sqrt(length):
            crowded[i] = crowded[i - 1] = is_any = True
    return order_array, flags if is_any else None


def relative_misfit(values, reproduced, bint centered):
    """Return the largest, over columns, of |values - reproduced| / |values| in Euclidean norms.

    If `centered`, the values are measured from their mean. A misfit of a few roundings of the
    values themselves counts as none.
    """
    cdef Py_ssize_t i, k, n = extent(values, 0), q = extent(values, 1)
    cdef const double *y = numbers(values, n * q)
    cdef const double *f = numbers(reproduced, n * q)
    cdef double size, mean, misfit, spread, worst = 0
    for k in range(q):
        size, mean, misfit, spread = DBL_MIN, 0, 0, 0
        for i in range(n):
            size = max(size, fabs(y[i * q + k]))
            mean += y[i * q + k] * (centered / <double>n)
        size = 1 / size  # so that squares neither overflow nor vanish
        for i in range(n):
            misfit += ((y[i * q + k] - f[i * q + k]) * size) ** 2
            spread += ((y[i * q + k] - mean) * size) ** 2
        if not isfinite(misfit):
            return INFINITY
        if misfit > n * (8 * DBL_EPSILON) ** 2:
            worst = max(worst, sqrt(misfit / spread))
    return worst


def has_steep_pair(points, values, double slope, Py_ssize_t reach):
    """Return whether two rows at most `reach` apart in the tables differ by more than this slope.

    It is in ranges of a column of values, over the widest range of a column of points.
    """
    cdef Py_ssize_t i, j, k, n = extent(points, 0), d = extent(points, 1), q = extent(values, 1)
    cdef const double *x = numbers(points, n * d)
    cdef const double *y = numbers(values, n * q)
    point_scales, value_scales = bounding_box(points, True)[3], bounding_box(values, False)[3]
    cdef const double *units = data(value_scales)
    cdef double run, rise, scale = INFINITY
    for k in range(d):
        scale = min(scale, data(point_scales)[k] or INFINITY)
    for i in range(n):
        for j in range(i + 1, min(i + 1 + reach, n)):
            run = rise = 0
            for k in range(d):
                run += ((x[i * d + k] - x[j * d + k]) * scale) ** 2
            for k in range(q):
                rise = max(rise, fabs(y[i * q + k] - y[j * q + k]) * units[k])
            if rise * rise > slope * slope * run:
                return True
    return False
