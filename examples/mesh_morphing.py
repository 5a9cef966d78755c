"""Move a mesh with its boundary: a wing pitches and bends inside a far field that stays still.

Usage: python examples/mesh_morphing.py [picture]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import cgrn

N_RINGS, N_AROUND = 40, 120
PITCHES = np.radians(np.linspace(0, 40, 21))


def make_mesh():
    """Return nodes (rings, around, 2), from a Joukowski aerofoil of chord 1 to the far field."""
    radii = 1.15 * np.geomspace(1, 16, N_RINGS)
    circles = -0.1 + np.outer(radii, np.exp(2j * np.pi * np.arange(N_AROUND) / N_AROUND))
    nodes = (circles + 1 / circles) / 4
    return np.dstack([nodes.real, nodes.imag])


def wing_displacement(wing, pitch):
    """Return how far each point moves as the wing bends and turns about its quarter chord."""
    x, y = (wing - [-0.25, 0]).T
    y_bent = y - 0.3 * pitch * x**2
    cos, sin = np.cos(pitch), np.sin(pitch)
    return np.column_stack([cos * x + sin * y_bent - x, cos * y_bent - sin * x - y])


def morph(nodes):
    """Yield the mesh at each pitch."""
    wing, far_field = nodes[0], nodes[-1]
    boundary = np.vstack([wing, far_field])
    model = cgrn.RegularizationNetwork(smoothing=0, metric="euclidean")
    model.fit(boundary, np.zeros_like(boundary))
    for pitch in PITCHES:
        displacement = np.vstack([wing_displacement(wing, pitch), np.zeros_like(far_field)])
        network = model.refit(displacement)
        yield nodes + network(nodes), np.linalg.det(np.eye(2) + network.jacobian(nodes))


def draw(meshes, path):
    """Save the meshes side by side."""
    figure = Figure(figsize=(9, 3.3), layout="constrained")
    for axes, (title, nodes) in zip(figure.subplots(1, 2), meshes.items(), strict=True):
        x, y = np.concatenate([nodes, nodes[:, :1]], axis=1).T
        axes.plot(x, y, x.T, y.T, color="tab:blue", linewidth=0.4)
        axes.fill(*nodes[0].T, color="black")
        axes.set(title=title, xlim=(-1.2, 1.2), ylim=(-0.95, 0.65), aspect="equal")
        axes.set_axis_off()
    figure.savefig(path, dpi=90)


def main(path):
    """Morph the mesh, check it, and draw the first step and the last."""
    nodes = make_mesh()
    meshes, area_ratios = zip(*morph(nodes), strict=True)
    miss = abs(meshes[-1][0] - nodes[0] - wing_displacement(nodes[0], PITCHES[-1])).max()
    print(f"{N_RINGS * N_AROUND:,} nodes, {len(meshes)} steps; the wing is missed by {miss:.0e}.")
    print(f"Areas are scaled by {np.min(area_ratios):.2f} to {np.max(area_ratios):.2f}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draw({"At rest": meshes[0], f"At {np.degrees(PITCHES[-1]):.0f}°": meshes[-1]}, path)
    print(f"Saved {path}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/mesh_morphing.png"))
