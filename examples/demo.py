"""Turn a function into C within a tolerance; then fit real terrain beside SciPy, and draw it.

The function is the friction factor of a pipe, from Colebrook's implicit equation. The terrain is
the elevation model of the Jacksboro fault that ships with Matplotlib.
Usage: python examples/demo.py [folder for the picture and the models]
"""

import math
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure
from scipy import interpolate, optimize

import cgrn
from cgrn import RegularizationNetwork

N_SAMPLES = 4000


def timed(function, *arguments):
    """Return what the function returns, and the seconds that it took."""
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def read_terrain():
    """Return the metres east and north of each cell, as (rows, columns, 2), and its height."""
    with cbook.get_sample_data("jacksboro_fault_dem.npz") as terrain:
        height = terrain["elevation"].astype(float)
        north_step = 111_200 * terrain["dy"]
        east_step = 111_200 * terrain["dx"] * np.cos(np.radians(terrain["ymin"]))
    row, column = np.indices(height.shape)
    return np.dstack([east_step * column, north_step * row[::-1]]), height


def draw(positions, truth, fit, path):
    """Save the truth, the fit and their difference side by side."""
    figure = Figure(figsize=(12, 4.4), layout="constrained")
    axes = figure.subplots(1, 3, sharey=True)
    extent = (0, positions[..., 0].max() / 1000, 0, positions[..., 1].max() / 1000)
    heights = {"extent": extent, "cmap": "gist_earth", "vmin": truth.min(), "vmax": truth.max()}
    reach = np.quantile(abs(fit - truth), 0.999)
    axes[0].imshow(truth, **heights)
    figure.colorbar(axes[1].imshow(fit, **heights), label="height (m)", shrink=0.8)
    error = axes[2].imshow(fit - truth, extent=extent, cmap="RdBu_r", vmin=-reach, vmax=reach)
    figure.colorbar(error, label="fit - truth (m)", shrink=0.8)
    titles = f"Truth: {truth.size:,} cells", f"Fit to {N_SAMPLES:,} of them", "Error"
    for panel, title in zip(axes, titles, strict=True):
        panel.set(title=title, xlabel="east (km)")
    axes[0].set_ylabel("north (km)")
    figure.savefig(path, dpi=90)


def call_from_c(network, point, folder):
    """Export the network, build a C program around it, and run that."""
    folder.mkdir(parents=True, exist_ok=True)
    sources = [Path(__file__).with_name("demo.c"), network.export_c(folder / "model")[1]]
    compiler = os.environ.get("CC", "cc").split()
    program = folder / "demo"
    subprocess.run([*compiler, "-O2", "-I", folder, *sources, "-lm", "-o", program], check=True)
    print(f"From Python: {network(point):.9g}", flush=True)
    numbers = np.ravel([point, network.domain.lower, network.domain.upper])
    subprocess.run([program.resolve(), *map(str, numbers)], check=True)


def friction(x):
    """Return Darcy's friction factor at a Reynolds number and a relative roughness."""
    reynolds, roughness = x

    def colebrook(s):  # s = 1 / sqrt(friction)
        return s + 2 * math.log10(roughness / 3.7 + 2.51 * s / reynolds)

    return optimize.brentq(colebrook, 1, 30) ** -2


def approximate_friction(folder):
    """Make C of that function, and check it at points of our own."""
    bounds = {"reynolds": (4e3, 1e8), "roughness": (1e-6, 0.05)}
    network, seconds = timed(partial(cgrn.approximate, friction, bounds, rtol=1e-8))
    print(f"Colebrook's friction factor within 1e-8, in {seconds:.1f} s: {network.summary}")
    print(*network.accuracy.describe(["friction"]), sep="\n")

    logs = np.random.default_rng(0).uniform(*np.log([*bounds.values()]).T, (20_000, 2))
    truth, seconds = timed(np.apply_along_axis, friction, 1, np.exp(logs))
    worst = abs(network(np.exp(logs)) / truth - 1).max()
    print(f"At {len(logs):,} other points, the worst relative error is {worst:.1e}.")
    print(
        f"\nThe function: {friction([1e5, 1e-3]):.9g}, {1e9 * seconds / len(logs):,.0f} ns a call"
    )
    call_from_c(network, [1e5, 1e-3], folder / "friction")


def fit_terrain(folder):
    """Fit some cells of the terrain with no tuning, and predict the rest."""
    positions, truth = read_terrain()
    cells, heights = positions.reshape(-1, 2), truth.ravel()
    sampled, held_out = np.split(np.random.default_rng(0).permutation(len(cells)), [N_SAMPLES])
    X, y = cells[sampled], heights[sampled]

    model, our_fit = timed(RegularizationNetwork().fit, X, y)
    ours, our_grid = timed(model.predict, cells)
    peer, their_fit = timed(interpolate.RBFInterpolator, X, y)
    theirs, their_grid = timed(peer, cells)

    print(f"\n\nFitted {N_SAMPLES:,} cells of terrain; held out {len(held_out):,}.")
    print(f"{'':32}{'held-out RMSE':>14}{'fit':>10}{'all cells':>12}")
    for name, values, fit, grid in [
        ("cgrn, choosing its smoothing", ours, our_fit, our_grid),
        ("SciPy, interpolating", theirs, their_fit, their_grid),
    ]:
        error = np.sqrt(np.mean((values - heights)[held_out] ** 2))
        print(f"{name:32}{error:12.2f} m{fit:8.2f} s{grid:10.3f} s")

    draw(positions, truth, ours.reshape(truth.shape), folder / "terrain.png")
    print(f"\nSaved {folder / 'terrain.png'}\n")
    call_from_c(model.network_, cells[held_out[0]], folder / "terrain")


def main(folder):
    """Run the demonstration."""
    folder.mkdir(parents=True, exist_ok=True)
    approximate_friction(folder)
    fit_terrain(folder)
    print()
    cgrn.show_config()


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/demo"))
