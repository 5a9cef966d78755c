# Centres in the layout of the C loops.

from cgrn._native cimport src_c as c
from cgrn._native.buffers cimport data, extent, new_vector, numbers


cdef inline double *on_cache_line(object room) noexcept:
    """The first aligned number of an array that has 8 to spare."""
    return data(room) + -<size_t>data(room) % 64 // 8


cdef inline object pack(object t, c.cgrn_centers *centers):
    """Describe the rows of t in `centers`, and return the array that must outlive them."""
    cdef Py_ssize_t m = extent(t, 0), rank = extent(t, 1)
    room = new_vector(c.cgrn_packed_size(m, rank) + 8)
    c.cgrn_pack(m, rank, numbers(t, m * rank), on_cache_line(room))
    centers[0] = c.cgrn_centers(m, rank, on_cache_line(room))
    return room


cdef inline c.cgrn_kernel as_kernel(object kernel) except *:
    return c.cgrn_kernel(kernel.family, kernel.order, kernel.kind)
