"""The two ways to improve a spline: a new one on the whole cube, or a local correction."""

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation.cells.cube import Sampler
from cgrn.approximation.cells.grid import Grid, clusters, contains, union
from cgrn.approximation.cells.narrow import narrow_interpolant
from cgrn.approximation.cells.probes import Probes, probed
from cgrn.bases.cells import Collocation, Hierarchy, Integers, Patch
from cgrn.tuned import cells as tuned

TINY = np.finfo(float).tiny

# A correction is solved in boxes of about this many numbers. Cuts add coefficients around them.
LARGE_BOX = 2**21


def units(residuals: Array, allowed: Array) -> Array:
    """Return the errors allowed, raised where they are 0 or hopeless."""
    return np.asarray(np.maximum(allowed, np.abs(residuals) / tuned.HOPELESS + TINY))


def excess(residuals: Array, allowed: Array) -> Array:
    """Return the greatest |residual| / allowed of each row."""
    return np.asarray((np.abs(residuals) / units(residuals, allowed)).max(axis=1))


def probe(sample: Sampler, splines: list[Hierarchy], grid: Grid, keys: Integers) -> list[Probes]:
    """Measure the errors of each spline between the nodes of a set."""
    keys, d = probed(grid, keys), len(grid.cells)
    if not len(keys):
        return []
    values, allowed = sample(np.concatenate([grid.points(keys, axis) for axis in range(d)]))
    results = []
    for spline in splines:
        fitted = np.concatenate([grid.values(spline, keys, axis) for axis in range(d)])
        residuals = values - fitted
        signed = (residuals / units(residuals, allowed)).reshape(d, len(keys), -1)
        errors = np.abs(signed)
        totals = (errors.sum(axis=0) + np.abs(signed.sum(axis=0))).max(axis=1) / 2
        results.append(Probes(grid, keys, errors.max(axis=2), totals))
    return results


def interpolants(sample: Sampler, grid: Grid, degrees: list[int]) -> list[Hierarchy]:
    """Return the splines, of degrees up to the grid's, that take the function's values on it."""
    values = sample(grid.points(np.arange(grid.size)))[0].reshape(*grid.shape, -1)
    cells, splines = np.array(grid.cells), []
    for degree in degrees:
        table = values
        for axis in range(len(cells)):
            table = np.delete(table, grid.spare_nodes(degree, axis), axis)
        coefficients = Collocation(degree, cells, 0 * cells, table.shape[:-1]).solve(table)
        splines.append(Hierarchy(degree, Patch(cells, 0 * cells, coefficients)))
    return splines


def correct(
    sample: Sampler, spline: Hierarchy, grid: Grid, seeds: Integers
) -> tuple[Integers, Integers]:
    """Add the interpolant of the spline's residual on a finer grid.

    Samples spread from the seeds for as far as the residual matters, so that the correction leaves
    no step for the next grid to mend. Returns the nodes sampled, and those to probe from.
    """
    keys, fresh, radius = seeds, seeds, 2
    batches = []
    while len(fresh):
        values, allowed = sample(grid.points(fresh))
        residuals = values - grid.values(spline, fresh)
        batches.append((fresh, residuals, allowed))
        large = fresh[excess(residuals, allowed) > tuned.EDGE]
        # Every other node is a coarser grid's, with no residual, so it takes two to see an edge.
        around = grid.grow(large, 2)
        if radius > 2 and not contains(keys, around).all():
            around = grid.grow(around[~contains(keys, around)], radius - 2)
        fresh = around[~contains(keys, around)]
        keys, radius = union(keys, fresh), radius + len(batches) // 2

    order, residuals, allowed = map(np.concatenate, zip(*batches, strict=True))
    nodes = grid.nodes(order)
    for members in clusters(nodes, 16 * tuned.SPREAD, LARGE_BOX / residuals.shape[1]):
        scales = units(residuals[members], allowed[members])
        if patch := narrow_interpolant(grid, nodes[:, members], residuals[members], scales):
            spline.add(patch)
    large = union(order[excess(residuals, allowed) > tuned.EDGE])
    # Next to a face, up to three nodes in a row are a coarser grid's.
    wider = grid.grow(large, 2)
    return keys, union(grid.grow(large, 1), wider[grid.is_near_face(wider)])
