from libc.stdint cimport int32_t

from cgrn._native.series cimport CGRN_GRADES, cgrn_entry, cgrn_translation


cdef class Translation:
    cdef cgrn_translation matrix
    cdef cgrn_entry *entries
    cdef readonly Py_ssize_t n_entries
    cdef Py_ssize_t capacity
    cdef int32_t[:, ::1] rows
    cdef int32_t[CGRN_GRADES] extents

    cdef int add_row(self, int32_t row, cgrn_entry *entries, Py_ssize_t count) except -1 nogil
