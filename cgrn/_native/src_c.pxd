# Declarations of src_c, for cgrn's own modules.

from libc.stdint cimport uint32_t, uint64_t


cdef extern from "runtime/network.h" nogil:
    enum:
        CGRN_MAX_INPUTS
        CGRN_MAX_DEGREE

    ctypedef enum cgrn_status:
        CGRN_OK
        CGRN_ERROR_MEMORY

    ctypedef struct cgrn_kernel:
        size_t family, order, kind

    ctypedef struct cgrn_map:
        size_t rank, dense, origin, matrix, n_leading, n_trailing

    ctypedef struct cgrn_domain:
        size_t lower, upper, anchor, n_normals, normals

    ctypedef struct cgrn_region:
        size_t is_given, limits, rank, ellipsoid, n_masks, edges, masks

    ctypedef struct cgrn_polynomial:
        cgrn_map map
        size_t degree, n_monomials, coefficients

    ctypedef struct cgrn_term:
        cgrn_kernel kernel
        cgrn_map map
        size_t n_centers, centers, n_coefficients, coefficients, room
        size_t[12] fields

    ctypedef struct cgrn_transforms:
        size_t n_logs, n_shifted, logs, n_columns, columns, n_parameters, parameters

    ctypedef struct cgrn_partials:
        size_t are_used, count, starts, ends

    ctypedef struct cgrn_layout:
        size_t n_inputs, n_outputs, n_features, n_sums, is_scalar, outside
        cgrn_domain domain
        cgrn_region region
        cgrn_transforms inputs, outputs
        cgrn_partials partials
        cgrn_polynomial polynomial
        size_t n_terms

    ctypedef struct cgrn_network:
        cgrn_layout layout
        const cgrn_term *terms
        size_t n_numbers, n_indices
        const double *numbers
        const uint32_t *indices

    void cgrn_free(cgrn_network *network)
    const char *cgrn_status_message(cgrn_status status)
    const char *cgrn_instruction_set()
    size_t cgrn_n_inputs(const cgrn_network *network)
    size_t cgrn_n_outputs(const cgrn_network *network)
    const char *cgrn_input_name(const cgrn_network *network, size_t index)
    const char *cgrn_output_name(const cgrn_network *network, size_t index)
    void cgrn_eval(const cgrn_network *network, const double *x, double *y)
    void cgrn_eval_batch(const cgrn_network *network, size_t n, const double *x, double *y)
    void cgrn_eval_jacobian(
        const cgrn_network *network, const double *x, double *y, double *jacobian
    )
    void cgrn_eval_hessian(
        const cgrn_network *network, const double *x, double *y, double *jacobian, double *hessian
    )
    int cgrn_contains(const cgrn_network *network, const double *x)
    void cgrn_clamp(const cgrn_network *network, const double *x, double *clamped)


cdef extern from "runtime/cgrn.h" nogil:
    ctypedef double (*cgrn_objective)(size_t n, const double *x, void *data) noexcept

    ctypedef struct cgrn_search:
        double value
        const double *scales

    cgrn_search cgrn_start_search(double value, double step, double min_step, uint64_t seed)
    void cgrn_random_step(
        cgrn_search *search, size_t n_steps, cgrn_objective objective, void *data, size_t n,
        const double *lower, const double *upper, double *x, double *scratch
    )


cdef extern from "runtime/reader.h" nogil:
    enum:
        CGRN_FORMAT_VERSION
        CGRN_HEADER_SIZE

    cgrn_status cgrn_read_header(const unsigned char *bytes, size_t size, uint64_t *length)
    cgrn_status cgrn_verify(const unsigned char *bytes, size_t size)
    double cgrn_cost(const cgrn_network *network)
    cgrn_status cgrn_build(const unsigned char *bytes, size_t size, cgrn_network **network)


cdef extern from "runtime/terms/layers.h" nogil:
    enum:
        CGRN_MAX_LAYERS
        CGRN_MAX_UNITS


cdef extern from "runtime/single.h" nogil:
    void cgrn_eval_single(
        const cgrn_layout *layout, const cgrn_term *terms, const float *numbers,
        const uint32_t *indices, size_t n, const float *x, float *y
    )


cdef extern from "fitting/matrices.h" nogil:
    ctypedef struct cgrn_affine:
        size_t n_inputs, rank, dense
        const double *origin
        const double *matrix
        size_t n_leading, n_trailing

    ctypedef struct cgrn_centers:
        size_t count, rank
        const double *panels

    size_t cgrn_packed_size(size_t count, size_t rank)
    void cgrn_pack(size_t count, size_t rank, const double *points, double *panels)
    void cgrn_project_rows(const cgrn_affine *map, size_t n, const double *x, double *z)
    void cgrn_distance_rows(const cgrn_centers *centers, size_t n, const double *z, double *out)
    void cgrn_kernel_rows(
        cgrn_kernel kernel, const cgrn_centers *centers, size_t n, const double *z, double *out
    )
    void cgrn_kernel_triangle(
        cgrn_kernel kernel, const cgrn_centers *centers, const double *z, const double *scale,
        size_t first, size_t last, double *matrix
    )
    void cgrn_monomial_rows(size_t rank, size_t count, size_t n, const double *u, double *out)
    size_t cgrn_basis_size(const cgrn_network *network)
    void cgrn_basis_rows(const cgrn_network *network, size_t n, const double *x, double *out)


cdef extern from "fitting/backfit.h" nogil:
    ctypedef enum cgrn_metric:
        CGRN_FIXED
        CGRN_SCALAR
        CGRN_DIAGONAL
        CGRN_FULL

    ctypedef struct cgrn_backfit:
        cgrn_kernel kernel
        size_t n_samples, width, rank, n_outputs, n_units
        const double *samples
        const double *targets
        const double *weights
        double *centers
        double *coefficients
        bint move_centers
        cgrn_metric metric
        size_t n_steps
        uint64_t seed

    ctypedef struct cgrn_sweep

    cgrn_sweep *cgrn_start_sweep(const cgrn_backfit *problem)
    bint cgrn_advance_sweep(cgrn_sweep *sweep)
    double cgrn_finish_sweep(cgrn_sweep *sweep, double *map)
