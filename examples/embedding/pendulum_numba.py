"""Swing two pendulums: one by the network that fit.py saved, and one by the true force."""

import numba
import numpy as np

import cgrn


@numba.njit
def true_force(state):
    """Return the acceleration at (angle, speed)."""
    return -np.sin(state[0]) - 0.1 * state[1] * np.sqrt(1 + state[1] ** 2)


@numba.njit
def final_angle(force):
    """Take semi-implicit Euler steps. `force` is a compiled function or a network."""
    state, dt = np.array([2.0, 0.0]), 1e-3
    for _ in range(10_000):
        state[1] += dt * force(state)
        state[0] += dt * state[1]
    return state[0]


fitted, exact = final_angle(cgrn.load("force.cgrn")), final_angle(true_force)
print(f"angle after 10 s: fitted {fitted:.9f} true {exact:.9f}")
