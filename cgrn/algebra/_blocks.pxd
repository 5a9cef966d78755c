# BLAS on blocks of column-major matrices, in place. SciPy's Python wrappers would copy each block.
# Symmetric matrices are their lower triangles.

from scipy.linalg cimport cython_blas as blas

from cgrn._native.buffers cimport data, extent


# The widest square that one call to dsyrk or dsyr2k may fill. On several threads and with its
# AVX-512 kernels, OpenBLAS crashes in those, and so in dpotrf, above about 10,800 sqrt(threads)
# rows. dgemm, dsymm, dtrmm, dtrsm, dtrtri and dgetrf passed at 16,500 rows on two threads.
cdef enum:
    STRIP = 4096


cdef struct Block:
    double *at
    int rows, columns, stride


cdef inline Block transposed(object array) except *:
    """A row-major array, seen as its column-major transpose."""
    cdef int columns = extent(array, 0), rows = extent(array, 1)
    return Block(data(array), rows, columns, max(rows, 1))


cdef inline double *entry(Block a, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return a.at + row + column * a.stride


cdef inline Block part(Block a, int row, int column, int rows, int columns) noexcept nogil:
    return Block(entry(a, row, column), rows, columns, a.stride)


cdef inline Block trailing(Block a, int start) noexcept nogil:
    return part(a, start, start, a.rows - start, a.columns - start)


cdef inline void multiply(
    double alpha, char *form, Block a, Block b, double beta, Block c
) noexcept nogil:
    """c = alpha a b + beta c, where form is "NN", "TN" or "NT" and T transposes."""
    cdef int inner = a.columns if form[0] == b"N" else a.rows
    blas.dgemm(
        form, form + 1, &c.rows, &c.columns, &inner,
        &alpha, a.at, &a.stride, b.at, &b.stride, &beta, c.at, &c.stride,
    )


cdef inline void multiply_symmetric(Block a, Block b, Block c) noexcept nogil:
    """c = a b"""
    cdef double one = 1, zero = 0
    cdef int j, step = 1
    if b.columns > 4:
        blas.dsymm(
            "L", "L", &c.rows, &c.columns,
            &one, a.at, &a.stride, b.at, &b.stride, &zero, c.at, &c.stride,
        )
        return
    # dsymm first copies all of a, which a few columns do not repay.
    for j in range(b.columns):
        blas.dsymv(
            "L", &a.rows, &one, a.at, &a.stride, entry(b, 0, j), &step, &zero, entry(c, 0, j), &step
        )


cdef inline Block strip(Block a, int start, int stop) noexcept nogil:
    return part(a, start, 0, stop - start, a.columns)


cdef inline void add_below(
    double alpha, Block a, Block b, double beta, Block c, int start, int stop
) noexcept nogil:
    """c = alpha a b' + beta c, in these columns and the rows below their diagonal block."""
    if stop < c.rows:
        multiply(
            alpha, "NT", strip(a, stop, c.rows), strip(b, start, stop),
            beta, part(c, stop, start, c.rows - stop, stop - start),
        )


cdef inline void subtract_both_products(Block a, Block b, Block c) noexcept nogil:
    """c -= a b' + b a'"""
    cdef double one = 1, minus = -1
    cdef int width, start = 0
    while start < c.rows:
        width = min(<int>STRIP, c.rows - start)
        blas.dsyr2k(
            "L", "N", &width, &a.columns, &minus, entry(a, start, 0), &a.stride,
            entry(b, start, 0), &b.stride, &one, entry(c, start, start), &c.stride,
        )
        add_below(-1, a, b, 1, c, start, start + width)
        add_below(-1, b, a, 1, c, start, start + width)
        start += width


cdef inline void add_square(double alpha, Block a, double beta, Block c) noexcept nogil:
    """c = alpha a a' + beta c"""
    cdef int width, start = 0
    while start < c.rows:
        width = min(<int>STRIP, c.rows - start)
        blas.dsyrk(
            "L", "N", &width, &a.columns,
            &alpha, entry(a, start, 0), &a.stride, &beta, entry(c, start, start), &c.stride,
        )
        add_below(alpha, a, a, beta, c, start, start + width)
        start += width


cdef inline void divide_triangular(char *form, Block a, Block b) noexcept nogil:
    """Divide b by a triangle. The form gives BLAS's side, triangle and transposition."""
    cdef double one = 1
    blas.dtrsm(
        form, form + 1, form + 2, "N", &b.rows, &b.columns, &one, a.at, &a.stride, b.at, &b.stride
    )


cdef inline void multiply_triangular(char *form, Block a, Block b) noexcept nogil:
    """Multiply b by a triangle, with the same forms."""
    cdef double one = 1
    blas.dtrmm(
        form, form + 1, form + 2, "N", &b.rows, &b.columns, &one, a.at, &a.stride, b.at, &b.stride
    )
