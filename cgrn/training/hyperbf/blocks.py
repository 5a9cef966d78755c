"""Errors at sites left out of compact blocks, since neighbours do most of the predicting."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.matrices import monomials
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import apply_map, product
from cgrn.bases.polynomials import n_monomials
from cgrn.data.observations import Observations
from cgrn.selection import leave_one_out as loo
from cgrn.solvers.interface import retry_tenfold
from cgrn.training.hyperbf.candidates import SiteCenters
from cgrn.tuned import JITTER_DECADES
from cgrn.tuned import hyperbf as tuned


def partition(rows: Observations, W: Array, most_rows: int, spanned: list[int]) -> list[Indices]:
    """Return the rows in blocks that are compact under W: the leaves of a k-d tree, in runs.

    A block within one level, line or station would say nothing of the way to the next. So each
    holds all the levels of the `spanned` inputs, and is short enough along the groups to cut
    across several.
    """
    if (count := -(-len(rows) // most_rows)) == 1:
        return [np.arange(len(rows))]

    def split(z: Array) -> list[Indices]:
        return np.array_split(KDTree(z, most_rows // 8).indices, count)

    z = apply_map(W * ~np.isin(np.arange(W.shape[1]), spanned), rows.points)
    if (groups := rows.groups) is None:
        return split(z)
    sums = np.column_stack([np.bincount(groups, column) for column in z.T])
    offsets = z - sums[groups] / np.bincount(groups)[groups, None]
    scatter = product(offsets.T, offsets)
    along = product(z, scatter / (np.linalg.norm(scatter) or 1))
    enough = min(np.sqrt(most_rows), tuned.MOST_GROUPS * len(np.unique(groups)))
    for stretch in tuned.STRETCHES:
        blocks = split(z + stretch * along)
        if np.median([len(np.unique(groups[block])) for block in blocks]) >= enough:
            return blocks
    return split(z)


def take_block(rows: Observations, chosen: Indices) -> Observations:
    """Return these rows, with groups only if there are enough to leave one out."""
    if (block := rows.take(chosen)).groups is None:
        return block
    labels, groups = np.unique(block.groups, return_inverse=True)
    return replace(block, groups=groups if len(labels) >= tuned.LEAST_GROUPS else None)


def system(model: SiteCenters, rows: Observations) -> tuple[Any, Array, Array, Observations]:
    """Return the kernel, the mapped points, the polynomials at them, and the rows."""
    P = monomials(rows.points, n_monomials(model.degree, rows.points.shape[1]))
    return model.kernel, apply_map(model.W, rows.points), P, rows


def factor_model(model: SiteCenters, block: Observations) -> tuple[SiteCenters, Any]:
    """Return the model, with more smoothing if float64 needs it, and its `factor_block`."""

    def attempt(factor: float) -> tuple[SiteCenters, Any]:
        raised = model._replace(smoothing=factor * model.smoothing)
        return raised, loo.factor_block(*system(model, block), raised.smoothing)

    return retry_tenfold(attempt, "smoothing", JITTER_DECADES)[0]


class LeftOut(NamedTuple):
    """A model from `factor_model`, and how it did within blocks."""

    model: SiteCenters
    errors: Array  # the prediction less the value, at each site when it or its group is left out
    dof: float  # the trace of the hat matrix
    single: Array  # the root mean square error of each output, at sites that are left out alone


def leave_out(model: SiteCenters, rows: Observations, blocks: list[Indices]) -> LeftOut:
    """Return the errors at the rows of these blocks, and 0 at any others."""
    errors, dof, squares = np.zeros_like(rows.values), 0.0, np.zeros(rows.values.shape[1])
    for chosen in blocks:
        model, (factors, matrix, c) = factor_model(model, block := take_block(rows, chosen))
        if block.groups is None:
            residuals = c / (diagonal := np.maximum(factors.inverse_diagonal(), 1e-100))[:, None]
        else:
            residuals = loo.group_residuals(B := loo.full_inverse(factors, matrix), c, block.groups)
            diagonal = B.diagonal()
        errors[chosen] = -residuals / np.sqrt(block.dense_weights)[:, None]
        dof += len(block) - model.smoothing * diagonal.sum()
        squares += np.square(c / diagonal[:, None]).sum(axis=0)
    return LeftOut(model, errors, dof, np.sqrt(squares / len(rows)))
