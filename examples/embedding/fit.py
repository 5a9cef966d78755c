"""Fit the force on a damped pendulum, for the other examples: force.cgrn, force.h and force.c."""

import numpy as np

import cgrn

states = np.random.default_rng(0).uniform(-2.5, 2.5, (300, 2))
angle, speed = states.T
force = -np.sin(angle) - 0.1 * speed * np.sqrt(1 + speed**2)

network = cgrn.RegularizationNetwork(kernel="gaussian").fit(states, force).network_
network = network.replace(input_names=["angle", "speed"], output_names=["force"], outside="nan")
network.save("force.cgrn")
network.export_c("force")
print(network)
