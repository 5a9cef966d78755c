"""The C runtime for other compiled modules to ``cimport``; cython_api.pxd lists it."""

from cgrn._native cimport src_c as c
from cgrn._native.evaluator cimport Evaluator, opened

# The same C struct as cgrn_network, whose fields the public declaration leaves out.
ctypedef const c.cgrn_network *revealed


cdef const cgrn_network *cgrn_pointer(object network) except NULL:
    if not isinstance(network, Evaluator):
        raise TypeError(f"Expected a cgrn.Network; got {type(network).__name__}.")
    return <const cgrn_network *>opened(network)


cdef size_t cgrn_n_inputs(const cgrn_network *network) noexcept nogil:
    return c.cgrn_n_inputs(<revealed>network)


cdef size_t cgrn_n_outputs(const cgrn_network *network) noexcept nogil:
    return c.cgrn_n_outputs(<revealed>network)


cdef void cgrn_eval(const cgrn_network *network, const double *x, double *y) noexcept nogil:
    c.cgrn_eval(<revealed>network, x, y)


cdef void cgrn_eval_batch(
    const cgrn_network *network, size_t n, const double *x, double *y
) noexcept nogil:
    c.cgrn_eval_batch(<revealed>network, n, x, y)


cdef void cgrn_eval_jacobian(
    const cgrn_network *network, const double *x, double *y, double *jacobian
) noexcept nogil:
    c.cgrn_eval_jacobian(<revealed>network, x, y, jacobian)


cdef void cgrn_eval_hessian(
    const cgrn_network *network, const double *x, double *y, double *jacobian, double *hessian
) noexcept nogil:
    c.cgrn_eval_hessian(<revealed>network, x, y, jacobian, hessian)


cdef bint cgrn_contains(const cgrn_network *network, const double *x) noexcept nogil:
    return c.cgrn_contains(<revealed>network, x)


cdef void cgrn_clamp(const cgrn_network *network, const double *x, double *clamped) noexcept nogil:
    c.cgrn_clamp(<revealed>network, x, clamped)
