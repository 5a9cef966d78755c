"""A network as the C callback of SciPy's quadrature."""

import warnings

from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_New, PyCapsule_SetContext
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.math cimport NAN

from cgrn._native cimport src_c as c
from cgrn._native.evaluator cimport Evaluator


def as_capsule(Evaluator network not None):
    """Return the callback for a network with one output, in a capsule that keeps it alive."""
    if network.n_outputs != 1:
        raise ValueError("An integrand has one output.")
    capsule = PyCapsule_New(<void *>integrand, b"double (int, double *, void *)", release)
    # SciPy passes a capsule's context as the last argument.
    PyCapsule_SetContext(capsule, <void *>network)
    Py_INCREF(network)
    return capsule


cdef void release(object capsule) noexcept:
    Py_DECREF(<object>PyCapsule_GetContext(capsule))


cdef double integrand(int n, double *x, void *owner) noexcept nogil:
    cdef const c.cgrn_network *network = (<Evaluator>owner).network
    cdef double y = NAN
    if <size_t>n == network.layout.n_inputs:
        c.cgrn_eval(network, x, &y)
    else:
        complain(network.layout.n_inputs, n)
    return y


cdef void complain(size_t expected, int given) noexcept with gil:
    """SciPy gives a callback no way to raise."""
    warnings.warn(
        f"The network has {expected} inputs, but the variables of integration and `args` "
        f"make {given}. The result is NaN.",
        RuntimeWarning,
    )
