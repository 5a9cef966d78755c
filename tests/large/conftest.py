import numpy as np
import pytest


def _layout(name, n, rank, seed=0):
    random = np.random.default_rng(seed)
    if name == "even":
        return random.random((n, rank))
    if name == "clusters":  # on three scales
        middles = random.random((6, rank))[random.integers(6, size=n)]
        return middles + random.normal(size=(n, rank)) * random.choice([0.1, 0.01, 0.001], (n, 1))
    if name == "grid":
        axis = np.linspace(0, 1, round(n ** (1 / rank)))
        return np.stack(np.meshgrid(*[axis] * rank), axis=-1).reshape(-1, rank)
    assert name == "lines"  # flight lines or drill holes, each exactly straight
    starts = random.random((n // 100, 1, rank))
    return (starts + np.linspace(0, 1, 100)[:, None] * np.eye(rank)[-1]).reshape(-1, rank)


@pytest.fixture
def layout():
    """Make about n points in a unit cube, in a named pattern."""
    return _layout


@pytest.fixture
def smooth():
    """A function of points of any dimension."""
    return lambda X: np.sin(4 * X[:, 0]) * np.cos(3 * X[:, -1])
