"""The random step on a Python function or a C function, with a test for when to stop."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_GetName, PyCapsule_GetPointer
from cpython.time cimport monotonic
from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memcpy

from cgrn._native cimport src_c as c
from cgrn._native.buffers cimport data, extent, new_vector, numbers
from cgrn._native.signals cimport poll_signals

cnp.import_array()

# The signatures of scipy.integrate.quad.
ctypedef double (*plain_function)(int, const double *) noexcept nogil
ctypedef double (*function_with_data)(int, const double *, void *) noexcept nogil
PLAIN, WITH_DATA = "double (int, double *)", "double (int, double *, void *)"


cdef class Objective:
    """A function to minimise or to sample, behind the one signature that C calls."""

    cdef c.cgrn_objective call  # its data is this object
    cdef object source, error
    cdef void *address
    cdef void *user_data

    @staticmethod
    def from_python(function):
        """Wrap a function from a vector to a float."""
        cdef Objective self = Objective.__new__(Objective)
        self.source, self.call = function, call_python
        return self

    @staticmethod
    def from_c(low_level):
        """Wrap a scipy.LowLevelCallable, if its signature fits."""
        cdef Objective self = Objective.__new__(Objective)
        signature = low_level.signature.replace("const ", "")
        if signature not in (PLAIN, WITH_DATA):
            raise ValueError(
                f"A compiled function must have the signature {PLAIN!r} or {WITH_DATA!r}; "
                f"got {low_level.signature!r}."
            )
        capsule = tuple.__getitem__(low_level, 0)  # where SciPy's own ccallback.h finds it
        self.source = low_level
        self.address = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
        self.user_data = PyCapsule_GetContext(capsule)
        self.call = call_plain if signature == PLAIN else call_with_data
        return self

    def at(self, points):
        """Return the values of a C function at points, (n, inputs)."""
        cdef size_t i, n = extent(points, 0), d = extent(points, 1)
        values = new_vector(n)
        cdef double *x = numbers(points, n * d)
        cdef double *y = data(values)
        with nogil:
            for i in range(n):
                y[i] = self.call(d, x + i * d, <void *>self)
        return values

    cdef raise_error(self):
        error, self.error = self.error, None
        if error is not None:
            raise error


cdef double call_python(size_t n, const double *x, void *objective) noexcept with gil:
    try:
        point = new_vector(n)  # a copy, which the function may keep or change
        memcpy(data(point), x, n * sizeof(double))
        return (<Objective>objective).source(point)
    except BaseException as error:  # it cannot pass through C
        (<Objective>objective).error = error
        return NAN


cdef double call_plain(size_t n, const double *x, void *objective) noexcept nogil:
    return (<plain_function>(<Objective>objective).address)(<int>n, x)


cdef double call_with_data(size_t n, const double *x, void *objective) noexcept nogil:
    return (<function_with_data>(<Objective>objective).address)(
        <int>n, x, (<Objective>objective).user_data
    )


cdef class Search:
    """Moves x in place. It stalls when `patience` steps gain at most `tol` of the value."""

    cdef c.cgrn_search state
    cdef Objective objective
    cdef object arrays
    cdef double *x
    cdef double *lower
    cdef double *upper
    cdef double *scratch
    cdef size_t n, patience, last_gain
    cdef double tol, value_at_last_gain
    cdef readonly size_t n_steps
    cdef readonly bint stalled

    def __init__(self, Objective objective, x, lower, upper, steps, min_step, seed, tol, patience):
        self.n = extent(x, 0)
        scratch = new_vector(self.n)
        step = steps.max()
        scales = steps / step
        self.objective, self.arrays = objective, (x, lower, upper, scratch, scales)
        self.x, self.scratch = numbers(x, self.n), data(scratch)
        self.lower, self.upper = numbers(lower, self.n), numbers(upper, self.n)
        self.tol, self.patience = tol, patience
        with nogil:
            self.value_at_last_gain = objective.call(self.n, self.x, <void *>objective)
        objective.raise_error()
        self.state = c.cgrn_start_search(self.value_at_last_gain, step, min_step, seed)
        self.state.scales = numbers(scales, self.n)

    @property
    def value(self):
        """The objective at x."""
        return self.state.value

    cdef void take_step(self) noexcept nogil:
        c.cgrn_random_step(
            &self.state, 1, self.objective.call, <void *>self.objective, self.n,
            self.lower, self.upper, self.x, self.scratch
        )
        self.n_steps += 1
        cdef double value = self.state.value, before = self.value_at_last_gain
        # A search that has seen only NaN and infinity has not begun, so it cannot stall.
        if not before < INFINITY or before - value > self.tol * fabs(value):
            self.last_gain, self.value_at_last_gain = self.n_steps, value
        self.stalled = self.n_steps - self.last_gain >= self.patience

    def run_to(self, size_t n_steps):
        """Go on until the search has taken this many steps in all, or stalls."""
        cdef double last_poll = monotonic()
        if not self.objective.address:
            while self.n_steps < n_steps and not self.stalled:
                self.take_step()
                self.objective.raise_error()
            return
        with nogil:
            while self.n_steps < n_steps and not self.stalled:
                self.take_step()
                poll_signals(&last_poll)
