# Declarations of src_c/fitting/summation.h, which documents them.

from libc.stdint cimport int32_t

from cgrn._native.src_c cimport cgrn_kernel


cdef extern from "fitting/summation.h" nogil:
    enum:
        CGRN_SERIES_DEGREES
        CGRN_SERIES_OUTPUTS
        CGRN_GRADES
        CGRN_TRANSLATION_ROOM

    ctypedef struct cgrn_series:
        size_t rank, n_degrees, size, n_outputs
        const int32_t *places

    ctypedef struct cgrn_box:
        size_t count
        const double *points
        const double *middle
        double half_width

    ctypedef struct cgrn_sources:
        cgrn_kernel kernel
        size_t rank, n_outputs
        const double *points
        const double *c

    ctypedef struct cgrn_targets:
        size_t count, width
        const double *points
        double *out
        const double *c
        double *reactions

    ctypedef struct cgrn_entry:
        double value
        int32_t column, grade

    ctypedef struct cgrn_translation:
        double unit
        const cgrn_entry *entries
        const int32_t *rows
        const int32_t *extents

    ctypedef struct cgrn_symmetries:
        const int32_t *places
        const double *signs

    ctypedef struct cgrn_pair:
        int32_t to, origin "from", symmetry

    void cgrn_add_moments(const cgrn_series *, const cgrn_box *, const double *, double *)
    void cgrn_add_field(const cgrn_series *, const cgrn_box *, const double *, size_t, double *)
    void cgrn_add_near(const cgrn_sources *, size_t, const int32_t *, cgrn_targets)
    void cgrn_translate(
        const cgrn_series *, const cgrn_translation *, cgrn_symmetries, size_t, const cgrn_pair *,
        const double *, const double *, double *, double *
    )
