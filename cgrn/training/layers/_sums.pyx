"""Weighted least squares for a layered network, on all cores. See src_c/fitting/layers.h."""

cimport numpy as cnp
from libc.string cimport memset
from scipy.linalg.cython_blas cimport dgemm, sgemm

from cgrn._native.buffers cimport data, extent, new_matrix, numbers
from cgrn._native.centers cimport on_cache_line

import numpy as np

from cgrn._native.threads import for_ranges

cnp.import_array()

cdef extern from "fitting/layers.h" nogil:
    enum:
        CGRN_MOST_LAYERS
        BLOCK "CGRN_LAYERS_BLOCK"

    ctypedef struct Shape "cgrn_layers_shape":
        int is_multiquadric
        size_t count
        size_t widths[CGRN_MOST_LAYERS + 1]

    ctypedef struct Rows "cgrn_layers_rows":
        size_t count
        const double *x
        const double *y
        const double *weights

    ctypedef void cgrn_block_product(int, size_t, size_t, void *, void *, void *) noexcept

    size_t cgrn_layers_n_parameters(const Shape *shape)
    size_t cgrn_layers_n_sums(const Shape *shape)
    size_t cgrn_layers_pass_work(const Shape *shape)
    size_t cgrn_layers_sums_work(const Shape *shape)
    void cgrn_layers_values(
        const Shape *shape, const double *parameters, size_t n, const double *x, double *y,
        double *work
    )
    double cgrn_layers_gradient(
        const Shape *shape, const double *parameters, const double *base, Rows rows,
        double *gradient, double *work
    )
    void cgrn_layers_add_sums(
        const Shape *shape, const double *parameters, Rows rows, int is_single,
        cgrn_block_product *product, void *sums, double *work
    )
    void cgrn_layers_unpack(const Shape *shape, const double *sums, double *gram)

# Rows are cut into lanes, each with sums of its own, so results do not depend on the threads.
cdef enum:
    MOST_LANES = 8
    LANE_ROWS = 1024  # at least: a lane must repay the clearing and adding of its sums
    WORK_A_VALUE = 16  # multiplications that take as long as one kernel value


cdef void add_product(
    int is_single, size_t m, size_t n, void *left, void *right, void *sums
) noexcept nogil:
    cdef int n_left = <int>m, n_right = <int>n, inner = BLOCK
    cdef float one_float = 1
    cdef double one = 1
    if is_single:
        sgemm(
            "T", "N", &n_right, &n_left, &inner, &one_float, <float *>right, &inner,
            <float *>left, &inner, &one_float, <float *>sums, &n_right,
        )
    else:
        dgemm(
            "T", "N", &n_right, &n_left, &inner, &one, <double *>right, &inner,
            <double *>left, &inner, &one, <double *>sums, &n_right,
        )


cdef class LayerSums:
    """Sums over rows for networks of one shape. It keeps scratch: give each thread its own.

    `widths` are the inputs, each hidden layer's units and the outputs. x is (rows, inputs); y and
    the weights W are (rows, outputs).
    """

    cdef Shape shape
    cdef Py_ssize_t n_inputs, n_outputs
    cdef object _pass_room, _sums_room
    cdef readonly Py_ssize_t n_parameters, n_sums

    def __init__(self, widths, bint is_multiquadric):
        if not 3 <= len(widths) <= CGRN_MOST_LAYERS + 1 or min(widths) < 1:
            raise ValueError(f"Expected 1 to {CGRN_MOST_LAYERS - 1} layers, none of them empty.")
        self.shape.is_multiquadric, self.shape.count = is_multiquadric, len(widths) - 1
        for i, width in enumerate(widths):
            self.shape.widths[i] = width
        self.n_inputs, self.n_outputs = widths[0], widths[len(widths) - 1]
        self.n_parameters = cgrn_layers_n_parameters(&self.shape)
        self.n_sums = cgrn_layers_n_sums(&self.shape)
        self._pass_room = np.empty((MOST_LANES, cgrn_layers_pass_work(&self.shape) + 8))

    cdef Rows _rows(self, x, y, weights) except *:
        cdef Py_ssize_t n = extent(x, 0), size = n * self.n_outputs
        return Rows(n, numbers(x, n * self.n_inputs), numbers(y, size), numbers(weights, size))

    cdef Rows _lane(self, Rows rows, size_t lane, size_t n_lanes) noexcept nogil:
        cdef size_t n_blocks = (rows.count + BLOCK - 1) // BLOCK
        cdef size_t start = n_blocks * lane // n_lanes * BLOCK, q = self.n_outputs
        cdef size_t stop = min(n_blocks * (lane + 1) // n_lanes * BLOCK, rows.count)
        return Rows(
            stop - start, rows.x + start * self.n_inputs, rows.y + start * q,
            rows.weights + start * q,
        )

    def values(self, parameters, x):
        """Return the outputs (rows, outputs)."""
        cdef Py_ssize_t n = extent(x, 0)
        cdef const double *theta = numbers(parameters, self.n_parameters)
        cdef const double *points = numbers(x, n * self.n_inputs)
        y = new_matrix(n, self.n_outputs)
        cdef double *outputs = data(y)

        def evaluate(Py_ssize_t start, Py_ssize_t stop):
            room = np.empty(self._pass_room.shape[1])
            cdef double *work = on_cache_line(room)
            with nogil:
                cgrn_layers_values(
                    &self.shape, theta, stop - start, points + start * self.n_inputs,
                    outputs + start * self.n_outputs, work,
                )

        for_ranges(evaluate, n, self.n_parameters // WORK_A_VALUE + 1)
        return y

    def gradient(self, parameters, base, x, y, weights):
        """Return r'Wr for the residuals at `parameters`, and J'Wr with J taken at `base`.

        If `base` is None, the second is left at zero.
        """
        cdef Rows rows = self._rows(x, y, weights)
        cdef const double *theta = numbers(parameters, self.n_parameters)
        cdef const double *other = NULL if base is None else numbers(base, self.n_parameters)
        cdef Py_ssize_t n_lanes = _count_lanes(rows.count), size = self.n_parameters + 1
        sums = np.zeros((n_lanes, size))

        def add_lanes(Py_ssize_t start, Py_ssize_t stop):
            cdef double *work = on_cache_line(self._pass_room[start])
            cdef double *out = data(sums)
            cdef Py_ssize_t i
            with nogil:
                for i in range(start, stop):
                    out[i * size] = cgrn_layers_gradient(
                        &self.shape, theta, other, self._lane(rows, i, n_lanes),
                        out + i * size + 1, work,
                    )

        for_ranges(add_lanes, n_lanes, 4 * rows.count * size // (n_lanes * WORK_A_VALUE) + 1)
        total = sums.sum(axis=0)
        return float(total[0]), total[1:]

    def gram(self, parameters, x, weights, bint is_single, out):
        """Write J'WJ to the lower triangle of `out` (P, P), from products in float32 or float64.

        BLAS should be held to one thread.
        """
        cdef Rows rows = self._rows(x, weights, weights)
        cdef const double *theta = numbers(parameters, self.n_parameters)
        cdef double *matrix = numbers(out, self.n_parameters**2)
        cdef Py_ssize_t n_lanes = _count_lanes(rows.count)
        cdef Py_ssize_t n_work = cgrn_layers_sums_work(&self.shape) + 8
        if self._sums_room is None or len(self._sums_room) <= n_lanes:
            self._sums_room = np.empty((n_lanes + 1, self.n_sums + n_work))
        room = self._sums_room

        def add_lane(Py_ssize_t i, _):
            cdef double *sums = data(room[i])
            cdef double *work = on_cache_line(room[i, self.n_sums:])
            with nogil:
                memset(sums, 0, self.n_sums * (sizeof(float) if is_single else sizeof(double)))
                cgrn_layers_add_sums(
                    &self.shape, theta, self._lane(rows, i, n_lanes), is_single, add_product, sums,
                    work,
                )

        for_ranges(add_lane, n_lanes, rows.count * self.n_sums // (n_lanes * WORK_A_VALUE) + 1, 1)
        lanes = room.view(np.float32) if is_single else room
        total = room[n_lanes, :self.n_sums]
        np.sum(lanes[:n_lanes, :self.n_sums], axis=0, dtype=np.float64, out=total)
        cgrn_layers_unpack(&self.shape, data(total), matrix)


cdef Py_ssize_t _count_lanes(size_t n_rows) noexcept:
    """A power of two, which shares evenly among most numbers of cores."""
    cdef Py_ssize_t count = 1
    while count < MOST_LANES and <size_t>(3 * count * LANE_ROWS // 2) <= n_rows:
        count *= 2
    return count
