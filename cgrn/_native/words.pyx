"""Laying counts and arrays out as the little-endian words of a model file."""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from cgrn._native.buffers cimport data, is_dense

import numpy as np

cnp.import_array()


cdef inline unsigned char *put(unsigned char *to, uint64_t word) noexcept:
    cdef int i
    for i in range(8):
        to[i] = (word >> 8 * i) & 0xff
    return to + 8


def record(bytes tag not None, tuple counts not None, *arrays):
    """Return a record: the tag, the length of the rest, the counts, and the arrays as float64."""
    cdef list dense = [a if is_dense(a) else np.array(a, np.float64, order="C") for a in arrays]
    cdef Py_ssize_t i, n_words = len(counts)
    cdef uint64_t bits
    cdef const double *numbers
    for array in dense:
        n_words += cnp.PyArray_SIZE(array)
    cdef bytes result = PyBytes_FromStringAndSize(NULL, len(tag) + 8 + 8 * n_words)
    cdef unsigned char *to = result
    memcpy(to, <const char *>tag, len(tag))
    to = put(to + len(tag), 8 * n_words)
    for count in counts:
        to = put(to, count)
    for array in dense:
        numbers = data(array)
        for i in range(cnp.PyArray_SIZE(array)):
            memcpy(&bits, numbers + i, 8)
            to = put(to, bits)
    return result
