"""Put a surrogate for a slow rate law inside a stiff ODE, and give the solver its Jacobian.

A stirred reactor is fed a reactant that is consumed inside catalyst pellets. The rate depends on
diffusion into a pellet, so each evaluation solves a boundary value problem.
Usage: python examples/surrogate_ode.py
"""

import time

import numpy as np
from scipy.integrate import solve_bvp, solve_ivp
from scipy.stats import qmc

import cgrn

# The state is the concentration, as a share of the feed's, and the temperature in kelvin.
FEED = np.array([1.0, 500.0])
LOWER, UPPER = [0.0, 490.0], [1.0, 620.0]
PER_REACTION = np.array([-1.0, 100.0])
START = np.array([0.9, 505.0])
TIMES = np.linspace(0, 8, 81)  # in residence times


def pellet_rate(state):
    """Return the mean rate in a slab of catalyst, for a second-order reaction."""
    concentration, temperature = state
    modulus = 0.4 * np.exp(40 * (1 - 500 / temperature))
    depth = np.linspace(0, 1, 30)
    profile = solve_bvp(
        lambda _, u: np.array([u[1], modulus * u[0] ** 2]),
        lambda middle, surface: np.array([middle[1], surface[0] - concentration]),
        depth,
        np.outer([concentration, 0], np.ones_like(depth)),
        tol=1e-6,
    )
    if not profile.success:
        raise RuntimeError(profile.message)
    return profile.y[1, -1]


def fit_surrogate():
    """Return a network for `pellet_rate`, and an estimate of its error."""
    states = qmc.scale(qmc.Sobol(2, seed=0).random(256), LOWER, UPPER)
    model = cgrn.HyperBF().fit(states, [pellet_rate(state) for state in states])
    return model.network_.replace(outside="nan"), model.error_estimate_


def simulate(rate, gradient=None):
    """Return the states at TIMES. With no gradient of the rate, the solver takes differences."""

    def slope(_, state):
        return FEED - state + PER_REACTION * rate(state)

    def jacobian(_, state):
        return np.outer(PER_REACTION, gradient(state)) - np.eye(2)

    options = {"jac": jacobian if gradient else None, "rtol": 1e-6, "atol": 1e-9}
    solution = solve_ivp(slope, TIMES[[0, -1]], START, "BDF", TIMES, **options)
    if not solution.success:
        raise RuntimeError(solution.message)
    return solution.y.T


def main():
    """Simulate with the pellet and with its surrogate, and compare."""
    network, error = fit_surrogate()
    print(f"{network.n_centers} centres; expected error of the rate: {error:.1e}")

    start = time.perf_counter()
    exact = simulate(pellet_rate)
    middle = time.perf_counter()
    fitted = simulate(network, network.jacobian)
    end = time.perf_counter()

    print(f"The reactor heats from {exact[0, 1]:.1f} K to {exact[-1, 1]:.1f} K.")
    print(f"Largest error of the temperature: {abs(fitted - exact)[:, 1].max():.1e} K")
    print(f"With the pellet: {middle - start:.3f} s. With the surrogate: {end - middle:.3f} s.")


if __name__ == "__main__":
    main()
