"""Reproduce Tables 1 and 3 of A.I. Memo 1430, and its figures of the fits.

Usage: python examples/memo_tables.py [folder for the figures]

The memo gives no seeds, and does not define its "L2 error". Each cell here is the median over 21
draws of the test MSE over the variance of the function; Table 3 shows the plain MSE too.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cgrn import AdditiveKernel, AdditiveNetwork, RegularizationNetwork, RidgeNetwork, SumKernel

SEEDS = range(21)
N_UNITS = (1, 2, 4, 8, 16)
TABLE_1 = {
    "abs": (0.762225, 0.127020, 0.012427, 0.001179, 0.000144),
    "linear_sigmoid": (0.128057, 0.106780, 0.001972, 0.000787, 0.000163),
    "bump": (0.546142, 0.087254, 0.003820, 0.001211, 0.000306),
}
TABLE_3 = {
    "h": (0.011717, 0.001598, 0.000007, 0.000009, 0.001422, 0.000015, 0.000020, 0.026699),
    "gabor": (0.003818, 0.344881, 67.95237, 1.222111, 0.033964, 98.419816, 1.397397, 0.191055),
}
# Each function, the least value of its inputs (the greatest is 1), their number, and the samples'.
TASKS = {
    "sine": (lambda X: np.sin(2 * np.pi * X[:, 0]), 0, 1, 50),
    "h": (lambda X: np.sin(2 * np.pi * X[:, 0]) + 4 * (X[:, 1] - 0.5) ** 2, 0, 2, 20),
    "gabor": (lambda X: np.exp(-(X**2).sum(1)) * np.cos(0.75 * np.pi * X.sum(1)), -1, 2, 20),
}


def draw(task, seed):
    """Return the training points and values, and 10,000 test points and values."""
    function, low, d, n = TASKS[task]
    train, test = np.split(np.random.default_rng(seed).uniform(low, 1, (n + 10_000, d)), [n])
    return train, function(train), test, function(test)


def perceptron(unit, count, optimizer, seed):
    """Return the sum of c G(w . x - t), with no constant."""
    return RidgeNetwork(count, unit, 1, optimizer, fit_intercept=False, random_state=seed)


def table_3_model(number, X, seed):
    """Return one of the eight models of Table 2, for the training points X."""
    if number in (5, 8):
        return perceptron("gaussian" if number == 5 else "sigmoid", 8, "auto", seed)
    # exp(-x^2 / 0.5) is the Gaussian with epsilon = sqrt(2).
    name, epsilon = ("gaussian", np.sqrt(2)) if number < 5 else ("sigmoid", 1)
    as_in_the_memo = {"smoothing": 0, "normalize": False, "solver": "pinv"}
    if number in (4, 7):
        return AdditiveNetwork(
            name, epsilon=epsilon, centers=X[:7].T, fit_intercept=False, **as_in_the_memo
        )
    kernel = AdditiveKernel(name, theta=1)
    if number < 3:
        widths = np.array([0.5 if number == 1 else 10, 0.5]) ** -0.5
        kernel, epsilon = SumKernel([widths, widths[::-1]]), 1
    return RegularizationNetwork(kernel, epsilon=epsilon, degree=-1, **as_in_the_memo)


def errors(task, make):
    """Return the test MSE over the variance, and the MSE, for each seed."""
    results = []
    for seed in SEEDS:
        X, y, test, truth = draw(task, seed)
        mse = np.mean((make(X, seed).fit(X, y).predict(test) - truth) ** 2)
        results.append((mse / truth.var(), mse))
    return np.transpose(results)


def table_1_errors(unit, count, optimizer):
    """Return one cell's relative errors."""
    return errors("sine", lambda X, seed: perceptron(unit, count, optimizer, seed))[0]


def table_3_errors(task, number):
    """Return one cell's relative errors and plain ones."""
    return errors(task, lambda X, seed: table_3_model(number, X, seed))


def print_row(label, cells):
    """Print one line of a table."""
    print(f"{label:32}" + "".join(f"{cell:11.3g}" for cell in cells), flush=True)


def print_tables():
    """Print the published test errors, and ours under them."""
    print_row("Table 1, by number of units", N_UNITS)
    for unit, published in TABLE_1.items():
        print_row(f"{unit}: published", published)
        for optimizer in ("random_step", "auto"):
            print_row(
                f"  {optimizer}",
                [np.median(table_1_errors(unit, count, optimizer)) for count in N_UNITS],
            )
    print_row("\nTable 3, by model".ljust(33), range(1, 9))
    for task, published in TABLE_3.items():
        print_row(f"{task}: published", published)
        relative, plain = np.median(
            [table_3_errors(task, number) for number in range(1, 9)], axis=2
        ).T
        print_row("  MSE / variance", relative)
        print_row("  MSE", plain)


def save_figures(folder):
    """Draw the fits of the first seed: figures 7 to 9 of the memo, and 10 to 14."""
    figure = Figure(figsize=(13, 7), layout="constrained")
    (X, y, _, _), line = draw("sine", 0), np.linspace(0, 1, 300)[:, None]
    for row, unit in zip(figure.subplots(3, 5, sharex=True, sharey=True), TABLE_1, strict=True):
        for axes, count in zip(row, N_UNITS, strict=True):
            axes.plot(X, y, ".", color="0.6")
            axes.plot(line, perceptron(unit, count, "random_step", 0).fit(X, y).predict(line))
            axes.set(title=f"{count} {unit}", ylim=(-1.4, 1.4))
    figure.savefig(folder / "sine.png", dpi=80)

    for task in TABLE_3:
        figure, (function, low, _, _), (X, y, _, _) = (
            Figure(figsize=(11, 10), layout="constrained"),
            TASKS[task],
            draw(task, 0),
        )
        grid = np.meshgrid(*[np.linspace(low, 1, 40)] * 2)
        surfaces = {task: function} | {
            f"model {n}": table_3_model(n, X, 0).fit(X, y).predict for n in range(1, 9)
        }
        panels = figure.subplots(3, 3, subplot_kw={"projection": "3d"}).flat
        for axes, (title, surface) in zip(panels, surfaces.items(), strict=True):
            axes.plot_surface(
                *grid, surface(np.reshape(grid, (2, -1)).T).reshape(40, 40), cmap="viridis"
            )
            axes.set_title(title)
        figure.savefig(folder / f"{task}.png", dpi=80)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "build/memo")
    folder.mkdir(parents=True, exist_ok=True)
    print_tables()
    save_figures(folder)
    print(f"\nSaved the figures in {folder}")
