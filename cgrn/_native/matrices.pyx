"""Kernel, distance and monomial matrices, on all cores. Arguments are row-major float64 arrays."""

cimport numpy as cnp

from cgrn._native cimport src_c as c
from cgrn._native.buffers cimport data, extent, new_matrix, numbers
from cgrn._native.centers cimport as_kernel, pack

import numpy as np

from cgrn._native.threads import for_ranges

cnp.import_array()

cdef extern from "fitting/matrices.h" nogil:
    void cgrn_kernel_jets(c.cgrn_kernel kernel, size_t n, double *jets)


def project(x, origin, W):
    """Return W (x - origin) for each row of x. A one-dimensional W is a diagonal."""
    cdef Py_ssize_t n = extent(x, 0), d = extent(x, 1)
    cdef c.cgrn_affine affine
    affine.n_inputs, affine.n_leading, affine.n_trailing = d, 0, 0
    affine.rank = extent(W, 0)
    affine.dense = cnp.PyArray_NDIM(<cnp.ndarray>W) == 2
    affine.origin = numbers(origin, d)
    affine.matrix = numbers(W, affine.rank * d if affine.dense else d)
    z = new_matrix(n, affine.rank)
    c.cgrn_project_rows(&affine, n, numbers(x, n * d), data(z))
    return z


def monomials(u, Py_ssize_t count):
    """Return the first `count` monomials at each row of u, by degree and then dictionary order."""
    cdef Py_ssize_t n = extent(u, 0), rank = extent(u, 1)
    out = new_matrix(n, count)
    c.cgrn_monomial_rows(rank, count, n, numbers(u, n * rank), data(out))
    return out


cdef class Fill:
    """A matrix between points and packed centres, filled a range of rows at a time."""

    cdef c.cgrn_centers centers
    cdef c.cgrn_kernel kernel
    cdef const double *points
    cdef const double *scale
    cdef double *out
    # Held here because, after Ctrl-C, another thread may outlive the caller's references.
    cdef object panels, matrix, queries, scales

    cdef run(self, rows, z, t):
        cdef Py_ssize_t n = extent(z, 0), m = extent(t, 0), rank = extent(t, 1)
        self.panels = pack(t, &self.centers)
        self.queries = z
        self.points = numbers(z, n * rank)
        self.matrix = new_matrix(n, m)
        self.out = data(self.matrix)
        for_ranges(rows, n, (m + 16) * (1 + rank // 12))
        return self.matrix

    def distance_rows(self, size_t start, size_t stop):
        with nogil:
            c.cgrn_distance_rows(
                &self.centers,
                stop - start,
                self.points + start * self.centers.rank,
                self.out + start * self.centers.count,
            )

    def kernel_rows(self, size_t start, size_t stop):
        with nogil:
            c.cgrn_kernel_rows(
                self.kernel,
                &self.centers,
                stop - start,
                self.points + start * self.centers.rank,
                self.out + start * self.centers.count,
            )

    def triangle_rows(self, size_t start, size_t stop):
        with nogil:
            c.cgrn_kernel_triangle(
                self.kernel, &self.centers, self.points, self.scale, start, stop, self.out
            )


cdef Fill kernel_fill(kernel):
    cdef Fill fill = Fill.__new__(Fill)
    fill.kernel = as_kernel(kernel)
    return fill


def distances(z, t):
    """Return the distance from each row of z to each row of t."""
    cdef Fill fill = Fill.__new__(Fill)
    return fill.run(fill.distance_rows, z, t)


def kernel_values(kernel, z, t):
    """Return the kernel between each row of z and each row of t."""
    cdef Fill fill = kernel_fill(kernel)
    return fill.run(fill.kernel_rows, z, t)


def kernel_triangle(kernel, t, scale=None):
    """Return scale[i] G(|t[i] - t[j]|) scale[j] for j >= i. The other triangle is undefined."""
    cdef Fill fill = kernel_fill(kernel)
    if scale is not None:
        fill.scales = scale
        fill.scale = numbers(scale, extent(t, 0))
    return fill.run(fill.triangle_rows, t, t)


def kernel_jets(kernel, r):
    """Return G, G'/r and (G'/r)'/r at the distances r, stacked. A singular part is 0 at r = 0."""
    cdef c.cgrn_kernel radial = as_kernel(kernel)
    cdef Py_ssize_t n = c.cgrn_packed_size(r.size, 1)
    jets = new_matrix(3, n)
    np.square(r.ravel(), out=jets[0, :r.size])
    jets[0, r.size:] = 1
    cdef double *out = data(jets)
    with nogil:
        cgrn_kernel_jets(radial, n, out)
    return jets[:, :r.size].reshape(3, *r.shape)
