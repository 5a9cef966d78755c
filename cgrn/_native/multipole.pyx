"""The passes of the multipole method that make and use series, a level at a time, on all cores.

cgrn/summation makes the arguments. A series is an array (boxes, outputs, terms). A table has a row
for each box that is written to, listing the boxes that are read, with -1 for none.
"""

from libc.stdint cimport int32_t

from cgrn._native cimport series as c
from cgrn._native.translation cimport Translation

import numpy as np

from cgrn._native.threads import for_ranges

MAX_DEGREES, MAX_OUTPUTS = c.CGRN_SERIES_DEGREES, c.CGRN_SERIES_OUTPUTS
# Boxes whose translations are batched together. It is fixed, so that threads change no sum.
cdef Py_ssize_t BLOCK = 32


def split(
    double[:, ::1] points, Py_ssize_t[::1] order, const int32_t[:, ::1] ranges,
    const double[:, ::1] middles
):
    """Sort each range of the points, and of `order`, by orthant. Return the orthants' counts."""
    cdef Py_ssize_t rank = points.shape[1]
    result = np.zeros((len(ranges), 1 << rank), np.int32)
    cdef int32_t[:, ::1] counts = result
    cdef double[:, ::1] moved = np.empty_like(points)
    cdef Py_ssize_t[::1] renumbered = np.empty_like(order)
    cdef unsigned char[::1] orthants = np.empty(len(order), np.uint8)

    def sort(Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t box, i, axis, orthant, place
        cdef Py_ssize_t[8] places
        with nogil:
            for box in range(start, stop):
                for i in range(ranges[box, 0], ranges[box, 1]):
                    orthant = 0
                    for axis in range(rank):
                        orthant = 2 * orthant + (points[i, axis] >= middles[box, axis])
                    orthants[i] = orthant
                    counts[box, orthant] += 1
                places[0] = ranges[box, 0]
                for orthant in range(1, 1 << rank):
                    places[orthant] = places[orthant - 1] + counts[box, orthant - 1]
                for i in range(ranges[box, 0], ranges[box, 1]):
                    place = places[orthants[i]]
                    places[orthants[i]] = place + 1
                    renumbered[place] = order[i]
                    for axis in range(rank):
                        moved[place, axis] = points[i, axis]
                for i in range(ranges[box, 0], ranges[box, 1]):
                    order[i] = renumbered[i]
                    for axis in range(rank):
                        points[i, axis] = moved[i, axis]

    for_ranges(sort, len(ranges), 10 * len(order) // max(len(ranges), 1) + 1)
    return result


cdef c.cgrn_series as_series(basis, Py_ssize_t n_outputs) except *:
    cdef const int32_t[:, :, ::1] places = basis.places
    return c.cgrn_series(basis.rank, basis.n_degrees, basis.size, n_outputs, &places[0, 0, 0])


cdef at_leaves(basis, boxes, const double[:, ::1] points, double[:, :, ::1] terms,
               double[:, :, ::1] values, bint is_upward):
    cdef c.cgrn_series series = as_series(basis, terms.shape[1])
    cdef const Py_ssize_t[::1] leaves = boxes.leaves
    cdef const int32_t[:, ::1] ranges = boxes.ranges
    cdef const double[:, ::1] middles = boxes.middles
    cdef double half_width = boxes.width / 2

    def run(Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t i, leaf, first
        cdef c.cgrn_box box
        with nogil:
            for i in range(start, stop):
                leaf = leaves[i]
                first = ranges[leaf, 0]
                box = c.cgrn_box(
                    ranges[leaf, 1] - first, &points[first, 0], &middles[leaf, 0], half_width
                )
                if is_upward:
                    c.cgrn_add_moments(&series, &box, &values[first, 0, 0], &terms[leaf, 0, 0])
                else:
                    c.cgrn_add_field(
                        &series, &box, &terms[leaf, 0, 0], values.shape[2], &values[first, 0, 0]
                    )

    if len(leaves):
        mean = boxes.counts[boxes.leaves].mean() + 16
        for_ranges(run, len(leaves), int(mean * values[0].size * series.size / 10) + 1)


def add_moments(basis, boxes, points, coefficients, moments):
    """Add the moments of each leaf, for coefficients (points, outputs)."""
    at_leaves(basis, boxes, points, moments, coefficients[:, :, None], True)


def add_fields(basis, boxes, points, fields, out):
    """Add each leaf's field to `out`, (points, outputs, 1), or with its gradient after that."""
    at_leaves(basis, boxes, points, fields, out, False)


def translate(
    basis, groups, const int32_t[:, ::1] table, const int32_t[:, ::1] symmetries,
    const double[:, :, ::1] origin, double[:, :, ::1] to, const double[::1] negligible=None
):
    """Add to each series of `to` the translations of those of `origin` that the table lists.

    Each group is a matrix and the columns of the table that it serves, as (matrix, start, stop).
    `symmetries` is like the table, and `negligible` has an entry for each box of `origin`.
    """
    cdef c.cgrn_series series = as_series(basis, to.shape[1])
    cdef const int32_t[:, ::1] places = basis.mirrored_places
    cdef const double[:, ::1] signs = basis.mirrored_signs
    cdef const double *thresholds = NULL
    if negligible is not None:
        thresholds = &negligible[0]

    def run(Py_ssize_t start, Py_ssize_t stop):
        cdef double[::1] room = np.empty(c.CGRN_TRANSLATION_ROOM * series.size + 8)
        cdef double *aligned = &room[0] + (0 - <size_t>&room[0]) % 64 // 8
        cdef int32_t[:, ::1] listed = np.empty((BLOCK * table.shape[1], 3), np.int32)
        cdef c.cgrn_pair *pairs = <c.cgrn_pair *>&listed[0, 0]
        cdef Translation translation
        cdef Py_ssize_t block, box, j, first, last, count
        for translation, first, last in groups:
            with nogil:
                for block in range(start, stop):
                    count = 0
                    for box in range(block * BLOCK, min(block * BLOCK + BLOCK, table.shape[0])):
                        for j in range(first, last):
                            pairs[count] = c.cgrn_pair(box, table[box, j], symmetries[box, j])
                            count += table[box, j] >= 0
                    c.cgrn_translate(
                        &series, &translation.matrix,
                        c.cgrn_symmetries(&places[0, 0], &signs[0, 0]), count, pairs, thresholds,
                        &origin[0, 0, 0], &to[0, 0, 0], aligned
                    )

    work = sum(matrix.n_entries * (last - first) for matrix, first, last in groups)
    for_ranges(run, (len(table) + BLOCK - 1) // BLOCK, 2 * work * series.n_outputs + 1)
