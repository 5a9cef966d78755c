# The evaluation functions of cgrn.h, for Cython. A module that cimports them needs no include
# path and links nothing: they are looked up when it is imported.

cdef extern from *:
    """struct cgrn_network;"""
    struct cgrn_network

# The pointer is valid for as long as the caller keeps the cgrn.Network alive.
cdef const cgrn_network *cgrn_pointer(object network) except NULL

cdef size_t cgrn_n_inputs(const cgrn_network *network) noexcept nogil
cdef size_t cgrn_n_outputs(const cgrn_network *network) noexcept nogil
cdef void cgrn_eval(const cgrn_network *network, const double *x, double *y) noexcept nogil
cdef void cgrn_eval_batch(
    const cgrn_network *network, size_t n, const double *x, double *y
) noexcept nogil
cdef void cgrn_eval_jacobian(
    const cgrn_network *network, const double *x, double *y, double *jacobian
) noexcept nogil
cdef void cgrn_eval_hessian(
    const cgrn_network *network, const double *x, double *y, double *jacobian, double *hessian
) noexcept nogil
cdef bint cgrn_contains(const cgrn_network *network, const double *x) noexcept nogil
cdef void cgrn_clamp(const cgrn_network *network, const double *x, double *clamped) noexcept nogil
