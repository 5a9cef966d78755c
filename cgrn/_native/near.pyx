"""The exact sums between nearby boxes of one level, on all cores.

The table has a row for each box of queries, listing boxes of centres, with -1 for none. `cost` is
the number of kernel values in all.
"""

from libc.stdint cimport int32_t

from cgrn._native cimport series as c
from cgrn._native.centers cimport as_kernel

import numpy as np

from cgrn._native.threads import for_ranges

ctypedef int32_t[216][2] Ranges
cdef Py_ssize_t WAVE = 1 << 19  # reactions held at a time, unless one box has more


cdef Py_ssize_t listed(
    const int32_t[:, ::1] table, Py_ssize_t box, Py_ssize_t least, const int32_t[:, ::1] ranges,
    Ranges found
) noexcept nogil:
    """Store the ranges of the box's row, from box `least` on, and return their number."""
    cdef Py_ssize_t j, count = 0
    for j in range(table.shape[1]):
        if table[box, j] >= least:
            found[count][0], found[count][1] = ranges[table[box, j], 0], ranges[table[box, j], 1]
            count += 1
    return count


def add_near(
    kernel, const int32_t[:, ::1] table, cost, const double[:, ::1] centers,
    const double[:, ::1] coefficients, const int32_t[:, ::1] center_ranges,
    const double[:, ::1] points, const int32_t[:, ::1] point_ranges, double[:, :, ::1] out
):
    """Add the sums to `out`, (points, outputs, 1), or with their gradients after that."""
    cdef c.cgrn_sources sources = c.cgrn_sources(
        as_kernel(kernel), centers.shape[1], out.shape[1], &centers[0, 0], &coefficients[0, 0]
    )

    def run(Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t box, first
        cdef Ranges found
        with nogil:
            for box in range(start, stop):
                first = point_ranges[box, 0]
                c.cgrn_add_near(
                    &sources, listed(table, box, 0, center_ranges, found), &found[0][0],
                    c.cgrn_targets(
                        point_ranges[box, 1] - first, out.shape[2], &points[first, 0],
                        &out[first, 0, 0], NULL, NULL
                    )
                )

    for_ranges(run, len(table), cost // len(table) + 1)


def add_mutual(
    kernel, const int32_t[:, ::1] table, cost, const double[:, ::1] centers,
    const double[:, ::1] coefficients, const int32_t[:, ::1] ranges, double[:, :, ::1] out
):
    """Add the values at the centres themselves, for a symmetric table, in half the work.

    Each box also sums itself at the later boxes. Those reactions are added afterwards, in order,
    so that threads change no sum.
    """
    cdef Py_ssize_t q = out.shape[1], n_boxes = len(table), box, r, i, begin = 0, end
    cdef c.cgrn_sources sources = c.cgrn_sources(
        as_kernel(kernel), centers.shape[1], q, &centers[0, 0], &coefficients[0, 0]
    )
    cdef Ranges later
    cdef Py_ssize_t[::1] offsets = np.zeros(n_boxes + 1, np.intp)
    for box in range(n_boxes):
        offsets[box + 1] = offsets[box]
        for r in range(listed(table, box, box + 1, ranges, later)):
            offsets[box + 1] += q * (later[r][1] - later[r][0])
    cdef double[::1] reactions = np.empty(max(WAVE, np.diff(offsets).max()) + 1)
    cdef double *sums = &out[0, 0, 0]
    cdef const double *reaction

    def run(Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t own, first, count
        cdef c.cgrn_targets targets
        cdef Ranges found
        with nogil:
            for own in range(begin + start, begin + stop):
                first = ranges[own, 0]
                targets = c.cgrn_targets(
                    ranges[own, 1] - first, 1, &centers[first, 0], sums + q * first,
                    &coefficients[first, 0], &reactions[offsets[own] - offsets[begin]]
                )
                count = listed(table, own, own + 1, ranges, found)
                c.cgrn_add_near(&sources, count, &found[0][0], targets)
                if listed(table, own, own, ranges, found) > count:
                    targets.reactions = NULL
                    c.cgrn_add_near(&sources, 1, &ranges[own, 0], targets)

    while begin < n_boxes:
        end = np.searchsorted(offsets, offsets[begin] + len(reactions)) - 1
        for_ranges(run, end - begin, cost // n_boxes // 2 + 1)
        reaction = &reactions[0]
        with nogil:
            for box in range(begin, end):
                for r in range(listed(table, box, box + 1, ranges, later)):
                    for i in range(q * later[r][0], q * later[r][1]):
                        sums[i] += reaction[0]
                        reaction += 1
        begin = end
