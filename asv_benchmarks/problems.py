"""The synthetic problem that the suites share."""

import numpy as np


def truth(points):
    """Return a smooth function of any number of inputs."""
    return np.sin(3 * points).sum(axis=1) * np.cos(2 * points[:, 0])


def samples(n, d, noise=0.0, seed=0):
    """Return points in the unit cube, and their values."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    return X, truth(X) + noise * rng.normal(size=n)


def error(predict, d):
    """Return the root mean square error of a model on new points."""
    X, y = samples(2000, d, seed=1)
    return float(np.sqrt(np.mean((predict(X) - y) ** 2)))
