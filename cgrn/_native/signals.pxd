# Ctrl-C for loops that run without the GIL, in rounds of unknown length.

from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport monotonic


cdef inline int poll_signals(double *last_poll) except -1 nogil:
    """Run Python's signal handlers if they are due. Taking the GIL every round would be slow."""
    if monotonic() - last_poll[0] > 0.05:
        with gil:
            PyErr_CheckSignals()
        last_poll[0] = monotonic()
    return 0
