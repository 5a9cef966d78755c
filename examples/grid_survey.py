"""Grids an airborne survey: 120,000 noisy readings, close along lines that are far apart.

Run it as `python examples/grid_survey.py [picture.png]`. The survey is made up, so that the map's
true error can be shown.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import cgrn

N_LINES, N_ALONG, NOISE = 120, 1000, 2.0
CORNER, SIDE = np.array([430_000.0, 5_610_000.0]), 30_000.0  # metres


def anomaly(points):
    """Return the field in nanotesla of sixty buried dipoles."""
    random = np.random.default_rng(0)
    field = np.zeros(len(points))
    for _ in range(60):
        east, north = (points - CORNER - SIDE * random.random(2)).T / random.uniform(600, 3000)
        squared = east**2 + north**2
        field += random.normal(0, 60) * (2 - squared - 2 * north) / (1 + squared) ** 2.5
    return field


def fly():
    """Return the points and the readings of wavering lines, which leave out one corner."""
    random = np.random.default_rng(1)
    along = np.linspace(0, 1, N_ALONG)
    waver = 0.001 * np.sin(30 * along + random.uniform(0, 7, (N_LINES, 1)))
    across = np.linspace(0, 1, N_LINES)[:, None] + waver
    reach = np.minimum(1, 1.6 - across)
    points = CORNER + SIDE * np.dstack([across, along * reach]).reshape(-1, 2)
    return points, anomaly(points) + random.normal(0, NOISE, len(points))


def grid(points, readings):
    """Return the nodes of a grid, and the field and its steepness there."""
    model = cgrn.RegularizationNetwork().fit(points, readings)
    dataset = cgrn.grid(model, spacing=50, slopes=True)
    nodes = np.dstack(np.meshgrid(dataset.x0, dataset.x1))
    return nodes, dataset.y.values, np.hypot(dataset.dy_dx0, dataset.dy_dx1).values


def draw(nodes, field, steepness, path):
    """Save the two maps side by side."""
    figure = Figure(figsize=(9, 3.7), layout="constrained")
    extent = (nodes[[0, -1], [0, -1]] - CORNER).T.ravel() / 1000
    maps = [
        ("Anomaly, nT", field, {"cmap": "RdBu_r", "vmin": -200, "vmax": 200}),
        ("Horizontal gradient, nT/km", 1000 * steepness, {"cmap": "magma_r"}),
    ]
    for axes, (title, values, style) in zip(figure.subplots(1, 2), maps, strict=True):
        figure.colorbar(axes.imshow(values, origin="lower", extent=extent, **style))
        axes.set(title=title, xlabel="km east", ylabel="km north", facecolor="0.8")
    figure.suptitle("A made-up survey", fontsize="medium")
    figure.savefig(path, dpi=90)


def main(path):
    """Fit, grid, compare with the true field, and draw."""
    nodes, field, steepness = grid(*fly())
    error = np.sqrt(np.nanmean((field.ravel() - anomaly(nodes.reshape(-1, 2))) ** 2))
    print(f"The readings are off by {NOISE:.2f} nT, and the map is off by {error:.2f} nT.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draw(nodes, field, steepness, path)
    print(f"Saved {path}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/grid_survey.png"))
