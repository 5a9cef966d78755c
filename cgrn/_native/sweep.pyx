"""A sweep of backfitting, as src_c/fitting/backfit.h defines it, on row-major float64 arrays."""

cimport numpy as cnp
from cpython.time cimport monotonic

from cgrn._native cimport src_c as c
from cgrn._native.buffers cimport data, extent, new_matrix, numbers
from cgrn._native.centers cimport as_kernel
from cgrn._native.signals cimport poll_signals

cnp.import_array()

METRICS = {
    "fixed": c.CGRN_FIXED,
    "scalar": c.CGRN_SCALAR,
    "diagonal": c.CGRN_DIAGONAL,
    "full": c.CGRN_FULL,
}


def sweep(kernel, u, y, weights, centers, coefficients, move_centers, metric, n_steps, seed):
    """Update the centres and coefficients in place, and return the map M and the loss."""
    cdef Py_ssize_t n = extent(u, 0), width = extent(u, 1), q = extent(y, 1)
    cdef Py_ssize_t m = extent(centers, 0), rank = extent(centers, 1)
    if not (n and q and 0 < rank <= width):
        raise ValueError(f"Cannot backfit {n} samples of {q} outputs on {rank} of {width} axes.")
    cdef c.cgrn_backfit problem = c.cgrn_backfit(
        kernel=as_kernel(kernel),
        n_samples=n,
        width=width,
        rank=rank,
        n_outputs=q,
        n_units=m,
        samples=numbers(u, n * width),
        targets=numbers(y, n * q),
        weights=NULL,
        centers=numbers(centers, m * rank),
        coefficients=numbers(coefficients, m * q),
        move_centers=move_centers,
        metric=METRICS[metric],
        n_steps=n_steps,
        seed=seed,
    )
    if weights is not None:
        problem.weights = numbers(weights, n)
    M = new_matrix(rank, width)
    cdef double last_poll = monotonic()
    cdef c.cgrn_sweep *state
    with nogil:
        state = c.cgrn_start_sweep(&problem)
    if not state:
        raise MemoryError(f"No memory to backfit {n} samples.")
    try:
        with nogil:
            while c.cgrn_advance_sweep(state):
                poll_signals(&last_poll)
    finally:
        loss = c.cgrn_finish_sweep(state, data(M))
    return M, loss
