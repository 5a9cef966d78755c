from cgrn.algebra._blocks cimport Block


cdef class Projected:
    cdef Block matrix, basis, triangle, image
    cdef object arrays
    cdef readonly int n, n_null
    cdef readonly double size
    cdef double filler, shift

    cdef Block columns(self, series) except *
    cdef remove_null_part(self, Block series)
