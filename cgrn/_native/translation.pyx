"""The sparse matrices that take one box's series to another's."""

from libc.math cimport fabs, ilogb
from libc.stdlib cimport free, realloc

from cgrn._native.series cimport CGRN_SERIES_DEGREES

import numpy as np


cdef inline Py_ssize_t contract(
    const double *factors, Py_ssize_t first, const double *table, Py_ssize_t count,
    Py_ssize_t length, double negligible, double *out
) noexcept nogil:
    """Sum every second row of the table from `first`, and return how much of the sum matters."""
    cdef Py_ssize_t i, k
    cdef double factor
    if first >= count:
        return 0
    for i in range(length):
        out[i] = 0
    for k in range(first, count, 2):
        factor = factors[k]
        for i in range(length):
            out[i] += factor * table[k * length + i]
    while length and fabs(out[length - 1]) < negligible:
        length -= 1
    return length


cdef class Translation:
    """M[a, b] = the sum over k of g[k0, k1, k2] S[a0, b0, k0] S[a1, b1, k1] S[a2, b2, k2].

    Entries below `negligible` are left out. If g has more than one entry, S must vanish unless
    k - a - b is even and not negative. `places` is that of a series; it sets the degrees.
    """

    def __init__(
        self, const double[:, :, ::1] g, const double[:, :, ::1] S,
        const int32_t[:, :, ::1] places, double negligible
    ):
        cdef Py_ssize_t q0 = g.shape[0], q1 = g.shape[1], q2 = g.shape[2], step = q2 > 1
        cdef Py_ssize_t[3] n = np.sum(
            np.array([places[:, 0, 0], places[0, :, 0], places[0, 0, :]]) >= 0, axis=1
        )
        cdef Py_ssize_t size = np.max(places) + 1, most = CGRN_SERIES_DEGREES
        self.rows = np.zeros((size, 2), np.int32)
        self.matrix.unit = 4 * max(np.abs(g).max(), negligible)
        # g summed over its first axis for each b0, and over its second too for each (b0, b1).
        cdef double[:, ::1] once = np.empty((n[0], q1 * q2))
        cdef double[:, ::1] twice = np.empty((n[0] * n[1], q2))
        cdef Py_ssize_t[:, ::1] live = np.empty((n[0] * n[1], 3), np.intp)
        cdef Py_ssize_t[CGRN_SERIES_DEGREES] reach
        cdef double[:, ::1] room = np.empty((size, 2))
        cdef cgrn_entry *row = <cgrn_entry *>&room[0, 0]
        cdef Py_ssize_t a0, a1, a2, b0, b1, b2, i, k, top, n_live, count
        cdef double value, faint = negligible / 4, per_unit = 1 / self.matrix.unit
        with nogil:
            for a0 in range(n[0]):
                for b0 in range(n[0]):
                    reach[b0] = contract(
                        &S[a0, b0, 0], step * (a0 + b0), &g[0, 0, 0], q0, q1 * q2, faint,
                        &once[b0, 0]
                    )
                for a1 in range(min(n[1], n[2] - a0)):
                    n_live = 0
                    for b0 in range(n[0]):
                        for b1 in range(min(n[1], n[2] - b0)):
                            top = contract(
                                &S[a1, b1, 0], step * (a1 + b1), &once[b0, 0],
                                (reach[b0] + q2 - 1) // q2, q2, faint, &twice[n_live, 0]
                            )
                            live[n_live, 0], live[n_live, 1], live[n_live, 2] = b0, b1, top
                            n_live += top > 0
                    for a2 in range(n[2] - a0 - a1 if n_live else 0):
                        count = 0
                        for i in range(n_live):
                            b0, b1, top = live[i, 0], live[i, 1], live[i, 2]
                            for b2 in range(min(n[2] - b0 - b1, top - a2 if step else most)):
                                value = 0
                                for k in range(step * (a2 + b2), top, 2):
                                    value += S[a2, b2, k] * twice[i, k]
                                row[count] = cgrn_entry(value, places[b0, b1, b2], 0)
                                count += fabs(value) >= negligible
                        for i in range(count):
                            k = -1 - ilogb(row[i].value * per_unit)
                            row[i].grade = min(max(k, 0), CGRN_GRADES - 1)
                        self.add_row(places[a0, a1, a2], row, count)
        for k in range(1, CGRN_GRADES):
            self.extents[k] = max(self.extents[k], self.extents[k - 1])
        self.matrix.entries, self.matrix.rows = self.entries, &self.rows[0, 0]
        self.matrix.extents = self.extents

    cdef int add_row(self, int32_t row, cgrn_entry *entries, Py_ssize_t count) except -1 nogil:
        """Append the entries in order of grade, by counting."""
        cdef Py_ssize_t[CGRN_GRADES + 1] starts
        cdef Py_ssize_t i, grade
        cdef void *grown
        if self.n_entries + count > self.capacity:
            self.capacity = 2 * (self.n_entries + count)
            grown = realloc(self.entries, self.capacity * sizeof(cgrn_entry))
            if not grown:
                raise MemoryError
            self.entries = <cgrn_entry *>grown
        for grade in range(CGRN_GRADES + 1):
            starts[grade] = 0
        for i in range(count):
            grade = entries[i].grade
            starts[grade + 1] += 1
            self.extents[grade] = max(self.extents[grade], row + 1, entries[i].column + 1)
        for grade in range(CGRN_GRADES):
            starts[grade + 1] += starts[grade]
        for i in range(count):
            self.entries[self.n_entries + starts[entries[i].grade]] = entries[i]
            starts[entries[i].grade] += 1
        self.rows[row, 0], self.rows[row, 1] = self.n_entries, self.n_entries + count
        self.n_entries += count
        return 0

    def extent(self, double negligible):
        """Return how many terms of a series the entries above `negligible` reach."""
        cdef double ratio = self.matrix.unit / negligible
        return 0 if ratio < 1 else self.extents[min(ilogb(ratio), CGRN_GRADES - 1)]

    def __dealloc__(self):
        free(self.entries)
