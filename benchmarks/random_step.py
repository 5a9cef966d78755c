"""One Gaussian unit fitted to 50 samples by random steps, in C and in NumPy."""

from functools import partial

import numpy as np

from benchmarks.measure import race
from cgrn.data.observations import Observations
from cgrn.model.kernels import get_kernel
from cgrn.training.hyperbf.optimizers import backfit


def fit_in_c(x, y, n_steps):
    """Return the loss of a unit that starts at the origin."""
    start = np.eye(2), np.zeros((1, 2)), np.zeros((1, 1))
    rows = Observations(x, y[:, None])
    return backfit(get_kernel("gaussian"), rows, *start, True, "fixed", n_steps, 0)[-1]


def fit_in_numpy(x, y, n_steps):
    """Do the same, with the same box and steps, and with every random number drawn at once."""

    def change_in_loss(center):
        differences = x - center
        values = np.exp(-np.einsum("ij,ij->i", differences, differences))
        return -((values @ y) ** 2) / (values @ values)

    widths = np.ptp(x, axis=0)
    lower, upper = x.min(axis=0) - widths / 2, x.max(axis=0) + widths / 2
    step = first_step = widths.mean() / 4
    center = np.zeros(2)
    best = change_in_loss(center)
    for change in np.random.default_rng(0).uniform(-1, 1, (n_steps, 2)):
        trial = np.minimum(np.maximum(center + step * change, lower), upper)
        value = change_in_loss(trial)
        if value < best:
            center, best, step = trial, value, 2 * step
        else:
            step = step / 2 if step / 2 >= 1e-4 * first_step else first_step
    return y @ y + best


def main():
    """Run the suite."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (50, 2))
    y = 2 * np.exp(-((x - [0.7, -0.4]) ** 2).sum(axis=1)) + 0.05 * rng.normal(size=50)
    print("One unit on 50 samples: the whole call from Python, divided by its steps")
    heads = "steps", "C loss", "NumPy loss", "C, ns", "NumPy, ns", "times as fast"
    print("".join(f"{head:>15}" for head in heads))
    for n_steps in (100, 1000, 10_000):
        fits = [partial(fit, x, y, n_steps) for fit in (fit_in_c, fit_in_numpy)]
        losses = [fit() for fit in fits]
        np.testing.assert_allclose(*losses, rtol=0.01)
        ours, theirs = race(*fits) * 1e9 / n_steps
        print(
            f"{n_steps:15}{losses[0]:15.6f}{losses[1]:15.6f}"
            f"{ours:15.1f}{theirs:15.1f}{theirs / ours:15.1f}"
        )
