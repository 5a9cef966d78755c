from cgrn._native.src_c cimport cgrn_network


cdef class Evaluator:
    cdef cgrn_network *network
    cdef readonly bytes _file
    cdef readonly Py_ssize_t _point_cost
    cdef object __weakref__

    cdef Py_ssize_t quick_rows(self, x, Py_ssize_t derivatives) except -2
    cdef object new_result(self, x, int derivatives)
    cdef tuple derivatives(self, x, int order)


cdef inline const cgrn_network *opened(Evaluator evaluator) except NULL:
    if not evaluator.network:
        raise ValueError("This Network was never initialised.")
    return evaluator.network
