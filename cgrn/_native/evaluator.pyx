"""A loaded network: the C reader and evaluator behind `cgrn.Network`."""

import os

cimport numpy as cnp
from libc.stdint cimport uint32_t, uint64_t

from cgrn._native cimport src_c as c
from cgrn._native.buffers cimport data, extent, is_plain, new_matrix, numbers

from cgrn._native.threads import WORTH_SHARING

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    object PyArray_Scalar(void *value, cnp.dtype dtype, void *base)

MAX_INPUTS = c.CGRN_MAX_INPUTS
MAX_DEGREE = c.CGRN_MAX_DEGREE
MAX_LAYERS = c.CGRN_MAX_LAYERS
MAX_UNITS = c.CGRN_MAX_UNITS
FORMAT_VERSION = c.CGRN_FORMAT_VERSION
HEADER_SIZE = c.CGRN_HEADER_SIZE

cdef cnp.dtype FLOAT64 = cnp.PyArray_DescrFromType(cnp.NPY_DOUBLE)
# Work, in kernel values, that is done in one call; and that is worth releasing the GIL for.
cdef Py_ssize_t QUICK = WORTH_SHARING, BRIEF = 10_000
# The work of passing a point in and out; and the nanoseconds of one kernel value.
cdef Py_ssize_t CALL_WORK = 32
cdef double KERNEL_COST = 0.35


def instruction_set():
    """Return the name of the instruction set in use."""
    return c.cgrn_instruction_set().decode()


# The C runtime has no way to complain, and carries on with the fastest set.
if (os.environ.get("CGRN_ISA") or instruction_set()) != instruction_set():
    raise ValueError(
        f"CGRN_ISA is {os.environ['CGRN_ISA']!r}, which this processor does not run. "
        f"Use 'scalar' or {instruction_set()!r}, or leave it unset."
    )


cdef check(c.cgrn_status status):
    if status != c.CGRN_OK:
        error = MemoryError if status == c.CGRN_ERROR_MEMORY else ValueError
        raise error(c.cgrn_status_message(status).decode())


def check_header(bytes header not None):
    """Raise ValueError unless these bytes open a model file that this release reads."""
    cdef uint64_t length
    check(c.cgrn_read_header(header, len(header), &length))


cdef class Evaluator:
    """Owns a `cgrn_network`, and answers small queries on plain arrays without Python code.

    Every other query goes to the subclass's ``_evaluate(x, derivatives, out)``.
    """

    def _open(self, bytes file not None, bint verify):
        """Build the network from the bytes of its file, once."""
        cdef const unsigned char *start = file
        cdef size_t size = len(file)
        cdef uint64_t length
        if self.network:
            raise TypeError("A Network cannot be changed.")
        check(c.cgrn_verify(start, size) if verify else c.cgrn_read_header(start, size, &length))
        check(c.cgrn_build(start, size, &self.network))
        self._file = file
        self._point_cost = CALL_WORK + <Py_ssize_t>(c.cgrn_cost(self.network) / KERNEL_COST)

    def __dealloc__(self):
        c.cgrn_free(self.network)

    @property
    def n_inputs(self):
        """The number of inputs."""
        return opened(self).layout.n_inputs

    @property
    def n_outputs(self):
        """The number of outputs."""
        return opened(self).layout.n_outputs

    @property
    def _sum_shape(self):
        """The numbers of features and of sums: the inputs and outputs of the terms."""
        return opened(self).layout.n_features, self.network.layout.n_sums

    @property
    def output_shape(self):
        """The shape of the value at one point: () after a one-dimensional y, else (outputs,)."""
        return () if opened(self).layout.is_scalar else (self.network.layout.n_outputs,)

    @property
    def cost(self):
        """Nominal nanoseconds for one value from C, from the structure alone."""
        return c.cgrn_cost(opened(self))

    @property
    def input_names(self):
        """The names of the inputs, or None."""
        if not c.cgrn_input_name(opened(self), 0):
            return None
        return tuple([c.cgrn_input_name(self.network, i).decode() for i in range(self.n_inputs)])

    @property
    def output_names(self):
        """The names of the outputs, or None."""
        if not c.cgrn_output_name(opened(self), 0):
            return None
        return tuple([c.cgrn_output_name(self.network, i).decode() for i in range(self.n_outputs)])

    def _loaded(self):
        """Return the layout and terms as evaluated, and the two pools of their arrays."""
        cdef const c.cgrn_network *network = opened(self)
        pool = (<const char *>network.numbers)[:network.n_numbers * sizeof(double)]
        indices = (<const char *>network.indices)[:network.n_indices * sizeof(uint32_t)]
        terms = [network.terms[t] for t in range(network.layout.n_terms)]
        return network.layout, terms, pool, indices

    @property
    def _address(self):
        """The address of the `cgrn_network`, which lives as long as this object."""
        return <size_t>opened(self)

    cdef Py_ssize_t quick_rows(self, x, Py_ssize_t derivatives) except -2:
        """The number of points in x if it is plain and little work, else -1."""
        cdef Py_ssize_t d = opened(self).layout.n_inputs, n
        if not is_plain(x):
            return -1
        cdef int ndim = cnp.PyArray_NDIM(<cnp.ndarray>x)
        if not 1 <= ndim <= 2 or cnp.PyArray_DIM(<cnp.ndarray>x, ndim - 1) != d:
            return -1
        n = cnp.PyArray_DIM(<cnp.ndarray>x, 0) if ndim == 2 else 1
        return n if n <= 1 or n * self._point_cost * (1 + derivatives) < QUICK else -1

    cdef object new_result(self, x, int derivatives):
        """An empty array for the value or a derivative at the quick query x."""
        cdef cnp.npy_intp[4] shape
        cdef int ndim = cnp.PyArray_NDIM(<cnp.ndarray>x) - 1
        shape[0] = cnp.PyArray_DIM(<cnp.ndarray>x, 0)
        shape[ndim] = self.network.layout.n_outputs
        ndim += not self.network.layout.is_scalar
        shape[ndim] = shape[ndim + 1] = self.network.layout.n_inputs
        return cnp.PyArray_EMPTY(ndim + derivatives, shape, cnp.NPY_DOUBLE, 0)

    def __call__(self, x, out=None):
        """Evaluate at one point (inputs,) or many (..., inputs), into `out` if it is given."""
        cdef double value
        x = as_array(x)
        cdef Py_ssize_t n = self.quick_rows(x, 0)
        if n < 0 or not (out is None or receives(self.network, out, x)):
            return self._evaluate(x, 0, out)[0]
        if out is not None:
            result = out
        elif self.network.layout.is_scalar and cnp.PyArray_NDIM(<cnp.ndarray>x) == 1:
            evaluate(self, 1, data(x), &value, NULL, NULL)
            return PyArray_Scalar(&value, FLOAT64, NULL)
        else:
            result = self.new_result(x, 0)
        evaluate(self, n, data(x), data(result), NULL, NULL)
        return result

    cdef tuple derivatives(self, x, int order):
        x = as_array(x)
        cdef Py_ssize_t n = self.quick_rows(x, 1 if order == 1 else self.n_inputs)
        if n < 0:
            return self._evaluate(x, order, None)
        y, jacobian = self.new_result(x, 0), self.new_result(x, 1)
        hessian = self.new_result(x, 2) if order == 2 else None
        evaluate(self, n, data(x), data(y), data(jacobian), data(hessian) if order == 2 else NULL)
        if cnp.PyArray_NDIM(<cnp.ndarray>y) == 0:
            y = PyArray_Scalar(data(y), FLOAT64, NULL)
        return (y, jacobian, hessian) if order == 2 else (y, jacobian)

    def jacobian(self, x):
        """Return the first derivatives: (..., inputs) or (..., outputs, inputs)."""
        return self.derivatives(x, 1)[1]

    def hessian(self, x):
        """Return second derivatives: (..., inputs, inputs) or (..., outputs, inputs, inputs)."""
        return self.derivatives(x, 2)[2]

    def value_and_jacobian(self, x):
        """Return the value and the Jacobian, from one pass."""
        return self.derivatives(x, 1)

    def value_jacobian_and_hessian(self, x):
        """Return the value, the Jacobian and the Hessian, from one pass."""
        return self.derivatives(x, 2)

    def _fill(self, x, y, jacobian=None, hessian=None):
        """Evaluate the rows of x into plain arrays, on this thread."""
        cdef Py_ssize_t n = extent(x, 0), d = self.n_inputs, q = self.n_outputs
        evaluate(
            self,
            n,
            numbers(x, n * d),
            numbers(y, n * q),
            NULL if jacobian is None else numbers(jacobian, n * q * d),
            NULL if hessian is None else numbers(hessian, n * q * d * d),
        )

    def _fill_single(self, const float[::1] pool, const float[:, ::1] x, float[:, ::1] y):
        """Evaluate the rows of x in single precision, with this rounded copy of the pool."""
        cdef const c.cgrn_network *network = opened(self)
        shapes = pool.shape[0], x.shape[1], y.shape[0], y.shape[1]
        if shapes != (network.n_numbers, self.n_inputs, x.shape[0], self.n_outputs):
            raise ValueError("The arrays do not fit the network.")
        with nogil:
            c.cgrn_eval_single(
                &network.layout, network.terms, &pool[0], network.indices,
                x.shape[0], &x[0, 0], &y[0, 0],
            )

    def _fill_contains(self, x, unsigned char[::1] inside):
        """Set `inside` to whether each row of x is in the domain."""
        cdef Py_ssize_t i, d = self.n_inputs
        cdef const double *points = numbers(x, len(inside) * d)
        with nogil:
            for i in range(inside.shape[0]):
                inside[i] = c.cgrn_contains(self.network, points + i * d)

    def _contains_all(self, x):
        """Return whether every row of the plain array x is in the domain."""
        cdef Py_ssize_t i, n = extent(x, 0), d = opened(self).layout.n_inputs
        cdef const double *points = numbers(x, n * d)
        for i in range(n):
            if not c.cgrn_contains(self.network, points + i * d):
                return False
        return True

    def _basis(self, x):
        """Return what the coefficients multiply at each row of x: monomials, then kernels."""
        cdef Py_ssize_t n = extent(x, 0)
        cdef const double *points = numbers(x, n * self.n_inputs)
        cdef size_t size = c.cgrn_basis_size(self.network)
        if not size:
            raise ValueError("A network of layers or cells has no matrix of basis functions.")
        basis = new_matrix(n, size)
        cdef double *out = data(basis)
        with nogil:
            c.cgrn_basis_rows(self.network, n, points, out)
        return basis


cdef inline object as_array(x):
    """A list or a tuple of numbers as an array. One that holds text or times stays as it is."""
    if type(x) is not list and type(x) is not tuple:
        return x
    array = cnp.PyArray_FROM_O(x)
    return array if cnp.PyArray_ISNUMBER(<cnp.ndarray>array) else x


cdef bint receives(const c.cgrn_network *network, out, x) noexcept:
    """Whether the values at the quick query x can be written straight into out."""
    if not is_plain(out):
        return False
    cdef cnp.ndarray target = <cnp.ndarray>out, query = <cnp.ndarray>x
    cdef int leading = query.ndim - 1
    return (
        cnp.PyArray_ISWRITEABLE(target)
        and target.ndim == leading + (not network.layout.is_scalar)
        and (not leading or target.shape[0] == query.shape[0])
        and (network.layout.is_scalar or <size_t>target.shape[leading] == network.layout.n_outputs)
        and (
            data(out) + cnp.PyArray_SIZE(target) <= data(x)
            or data(x) + cnp.PyArray_SIZE(query) <= data(out)
        )
    )


cdef inline void evaluate(
    Evaluator evaluator, size_t n, const double *x, double *y, double *jacobian, double *hessian
) noexcept:
    if n * evaluator._point_cost < <size_t>BRIEF:
        evaluate_rows(evaluator.network, n, x, y, jacobian, hessian)
    else:
        with nogil:
            evaluate_rows(evaluator.network, n, x, y, jacobian, hessian)


cdef void evaluate_rows(
    const c.cgrn_network *network,
    size_t n,
    const double *x,
    double *y,
    double *jacobian,
    double *hessian,
) noexcept nogil:
    cdef size_t i, d = network.layout.n_inputs, q = network.layout.n_outputs
    if not jacobian:
        c.cgrn_eval_batch(network, n, x, y)
        return
    for i in range(n):
        if hessian:
            c.cgrn_eval_hessian(network, x, y, jacobian, hessian + i * q * d * d)
        else:
            c.cgrn_eval_jacobian(network, x, y, jacobian)
        x, y, jacobian = x + d, y + q, jacobian + q * d
