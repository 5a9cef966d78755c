"""Laying counts and arrays out as the little-endian words of a model file."""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from cgrn._native.buffers cimport data, is_dense

import numpy as np

cnp.import_array()


cdef class Counts:
    """Whole numbers, a word each."""

    cdef tuple numbers


def counts(*numbers):
    """Return the field that holds these whole numbers."""
    cdef Counts field = Counts.__new__(Counts)
    field.numbers = numbers
    return field


cdef inline unsigned char *put(unsigned char *to, uint64_t word) noexcept:
    cdef int i
    for i in range(8):
        to[i] = (word >> 8 * i) & 0xff
    return to + 8


cdef Py_ssize_t count_words(field) except -1:
    if type(field) is Counts:
        return len((<Counts>field).numbers)
    return (len(field) + 7) // 8 if type(field) is bytes else cnp.PyArray_SIZE(field)


def record(bytes tag not None, *fields):
    """Return a record: the tag, the length of the rest, and the fields.

    `Counts` are whole numbers; bytes are padded with zeros to a whole word; all else is float64.
    """
    cdef list plain = [
        f if type(f) is Counts or type(f) is bytes or is_dense(f)
        else np.array(f, np.float64, order="C")
        for f in fields
    ]
    cdef Py_ssize_t i, n_words = 0
    cdef uint64_t bits
    cdef const double *numbers
    for field in plain:
        n_words += count_words(field)
    cdef bytes result = PyBytes_FromStringAndSize(NULL, len(tag) + 8 + 8 * n_words)
    cdef unsigned char *to = result
    memcpy(to, <const char *>tag, len(tag))
    to = put(to + len(tag), 8 * n_words)
    for field in plain:
        n_words = count_words(field)
        if type(field) is Counts:
            for count in (<Counts>field).numbers:
                to = put(to, count)
        elif type(field) is bytes:
            memset(to, 0, 8 * n_words)
            memcpy(to, <const char *>field, len(field))
            to += 8 * n_words
        else:
            numbers = data(field)
            for i in range(n_words):
                memcpy(&bits, numbers + i, 8)
                to = put(to, bits)
    return result
