"""The memo's own fit of a perceptron, and the responses of its units."""

cimport numpy as cnp
from cpython.time cimport monotonic
from libc.stdint cimport uint64_t

from cgrn._native cimport src_c as c
from cgrn._native.buffers cimport data, extent, new_vector, numbers
from cgrn._native.centers cimport as_kernel, pack
from cgrn._native.signals cimport poll_signals

import numpy as np

cnp.import_array()

cdef extern from "fitting/perceptron.h" nogil:
    ctypedef struct cgrn_perceptron:
        c.cgrn_kernel kernel
        c.cgrn_centers samples
        size_t n_outputs
        const double *roots
        int has_constant
        double *residuals
        double *units
        double *coefficients
        double *scratch
        uint64_t random

    void cgrn_add_unit(cgrn_perceptron *model, size_t unit)
    int cgrn_backfit_units(cgrn_perceptron *model, size_t n_units)

cdef extern from "fitting/matrices.h" nogil:
    void cgrn_unit_rows(
        c.cgrn_kernel kernel, const c.cgrn_centers *units, size_t n, const double *x, double *out
    )


def unit_responses(kernel, x, units):
    """Return G and G' at w . x - t, for each row of x and each row (w, t) of `units`."""
    cdef c.cgrn_centers packed
    _panels = pack(units, &packed)
    cdef c.cgrn_kernel activation = as_kernel(kernel)
    cdef Py_ssize_t n = extent(x, 0)
    cdef const double *points = numbers(x, n * (packed.rank - 1))
    out = np.empty((n, 3, c.cgrn_packed_size(packed.count, 1)))
    cdef double *jets = data(out)
    with nogil:
        cgrn_unit_rows(activation, &packed, n, points, jets)
    return out[:, 0, :packed.count], out[:, 1, :packed.count]


def add_and_backfit(kernel, x, roots, residuals, units, coefficients, bint has_constant, seed):
    """Place the last of the units, whose coefficients must be 0, and refit them all, in place.

    `residuals` is (outputs, rows), times the roots of the weights.
    """
    cdef Py_ssize_t n = extent(x, 0), size = extent(x, 1) + 1, m = extent(units, 0), _sweep
    cdef cgrn_perceptron model
    _panels = pack(np.column_stack([x, np.full(n, -1.0), np.zeros(n)]), &model.samples)
    scratch = new_vector(n + 2 * size)
    model.kernel, model.n_outputs = as_kernel(kernel), extent(residuals, 0)
    model.roots, model.has_constant = numbers(roots, n), has_constant
    model.residuals = numbers(residuals, model.n_outputs * n)
    model.units = numbers(units, max(m, 1) * size)
    model.coefficients = numbers(coefficients, m * model.n_outputs)
    model.scratch, model.random = data(scratch), seed
    cdef double last_poll = monotonic()
    with nogil:
        cgrn_add_unit(&model, m - 1)
        for _sweep in range(500):
            if not cgrn_backfit_units(&model, m):
                break
            poll_signals(&last_poll)
