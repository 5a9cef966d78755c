# cython: boundscheck=False
"""A loop over points, through the cimported runtime."""

from cgrn.cython_api cimport cgrn_eval, cgrn_network, cgrn_pointer


def loop(network, const double[:, ::1] x, double[::1] y):
    """Evaluate the rows of x one at a time."""
    cdef const cgrn_network *pointer = cgrn_pointer(network)
    cdef Py_ssize_t i
    with nogil:
        for i in range(x.shape[0]):
            cgrn_eval(pointer, &x[i, 0], &y[i])
