from cgrn.cython_api cimport (
    cgrn_clamp,
    cgrn_contains,
    cgrn_eval,
    cgrn_eval_batch,
    cgrn_eval_hessian,
    cgrn_eval_jacobian,
    cgrn_n_inputs,
    cgrn_n_outputs,
    cgrn_network,
    cgrn_pointer,
)


def ask(network, points):
    """Everything about the first of two points, for a network from 3 inputs to 2 outputs."""
    cdef const cgrn_network *pointer = cgrn_pointer(network)
    cdef double[6] x = points, jacobian, unused
    cdef double[2] y
    cdef double[3] clamped
    cdef double[4] batch
    cdef double[18] hessian
    cdef bint inside
    with nogil:
        cgrn_eval_hessian(pointer, x, batch, unused, hessian)
        cgrn_eval_jacobian(pointer, x, batch, jacobian)
        cgrn_eval_batch(pointer, 2, x, batch)
        cgrn_eval(pointer, x, y)
        cgrn_clamp(pointer, x, clamped)
        inside = cgrn_contains(pointer, x)
    sizes = cgrn_n_inputs(pointer), cgrn_n_outputs(pointer)
    return sizes, y, batch, jacobian, hessian, clamped, inside
