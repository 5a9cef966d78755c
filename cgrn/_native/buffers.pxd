# NumPy arrays as C pointers. A typed memoryview takes longer to acquire than a small network
# takes to evaluate, so the binding goes through NumPy's own interface.

cimport numpy as cnp


cdef inline bint is_dense(object array) noexcept:
    """Whether this is an aligned, row-major array of native doubles."""
    return (
        cnp.PyArray_Check(array)
        and cnp.PyArray_TYPE(<cnp.ndarray>array) == cnp.NPY_DOUBLE
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>array)
    )


cdef inline bint is_plain(object array) noexcept:
    """Whether it is dense, and of no subclass that might hide a mask."""
    return cnp.PyArray_CheckExact(array) and is_dense(array)


cdef inline Py_ssize_t extent(object array, int axis) except -1:
    """The length of one axis of a dense array."""
    if not is_dense(array) or cnp.PyArray_NDIM(<cnp.ndarray>array) <= axis:
        raise TypeError(f"Expected a row-major float64 array with an axis {axis}.")
    return cnp.PyArray_DIM(<cnp.ndarray>array, axis)


cdef inline double *numbers(object array, Py_ssize_t size) except NULL:
    """The data of a dense array that must hold `size` numbers."""
    if not is_dense(array) or cnp.PyArray_SIZE(<cnp.ndarray>array) != size:
        raise TypeError(f"Expected a row-major float64 array of {size} numbers.")
    return <double *>cnp.PyArray_DATA(<cnp.ndarray>array)


cdef inline double *data(object array) noexcept:
    """The data of an array that is known to be dense."""
    return <double *>cnp.PyArray_DATA(<cnp.ndarray>array)


cdef inline object new_vector(cnp.npy_intp size):
    return cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)


cdef inline object new_matrix(cnp.npy_intp rows, cnp.npy_intp columns):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)
