"""Swing two pendulums: one by the network that fit.py saved, and one by the true force.

    cythonize -i pendulum_cython.pyx && python -c "import pendulum_cython as p; p.main()"
"""

from libc.math cimport sin, sqrt

from cgrn.cython_api cimport cgrn_eval, cgrn_network, cgrn_pointer

import cgrn


cdef double true_force(const double *state) noexcept nogil:
    return -sin(state[0]) - 0.1 * state[1] * sqrt(1 + state[1] * state[1])


cdef void advance(double *state, double force) noexcept nogil:
    """Take one semi-implicit Euler step of (angle, speed)."""
    cdef double dt = 1e-3
    state[1] += dt * force
    state[0] += dt * state[1]


def main():
    """Print the two final angles."""
    network = cgrn.load("force.cgrn")  # keeps the pointer valid
    cdef const cgrn_network *pointer = cgrn_pointer(network)
    cdef double[2] fitted = [2, 0], exact = [2, 0]
    cdef double force
    with nogil:
        for _ in range(10_000):
            cgrn_eval(pointer, fitted, &force)
            advance(fitted, force)
            advance(exact, true_force(exact))
    print(f"angle after 10 s: fitted {fitted[0]:.9f} true {exact[0]:.9f}")
