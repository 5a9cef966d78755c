"""From a hierarchical spline to the same function as a term that is quick to evaluate.

Wherever no patch is finer than some grid, the whole sum is one uniform spline on that grid. So the
pointer cells that need the same grid are gathered into boxes, which hold the sum's coefficients.
Of each line of a box along the last axis, only the span that those pointer cells use is stored.
"""

from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter1d

from cgrn._native.types import Array
from cgrn.bases.cells import Hierarchy, Integers
from cgrn.bases.cells_index import build_index, cover
from cgrn.model.terms.cells import CellsTerm

# What a box costs in its record and in the cache, and what a line or a pointer does, in numbers.
BOX_COST = 32
ENTRY_COST = 0.5

# One patch needs no index, and so is quicker to call: it may be this many times larger.
WHOLE_PREMIUM = 1.5

# A box is worked out whole, so it may be at most this large, or this many times what it stores.
LARGE_BOX, MAX_SPARSITY = 2**18, 8


def flatten(spline: Hierarchy, origin: Array, W: Array) -> CellsTerm:
    """Return the term that is the spline at z = W (x - origin), for a diagonal W."""
    degree, n_outputs = spline.degree, spline.patches[0].coefficients.shape[-1]
    if len(spline.patches) == 1:
        return CellsTerm.whole(degree, origin, W, spline.patches[0].coefficients)
    grids, pointers, needs = build_index(spline)
    n_branches, size = len(grids), ENTRY_COST * len(pointers)
    boxes: list[tuple[Integers, Integers, Integers]] = []
    for cells, parts in sorted(needs.items()):
        positions, lower, upper = (np.hstack(field) for field in zip(*parts, strict=True))
        cost, groups = cover(lower, upper, partial(_price, degree, n_outputs))
        size += cost
        for members in groups:
            pointers[positions[members]] = n_branches + len(boxes)
            boxes.append((np.array(cells), lower[:, members], upper[:, members]))
    pointers[pointers == 0] = n_branches  # no search reaches these

    finest = np.max([box[0] for box in boxes], axis=0)
    if np.prod(finest + degree, dtype=float) * n_outputs <= WHOLE_PREMIUM * size:
        return CellsTerm.whole(degree, origin, W, spline.on_cells(finest, 0 * finest, finest))

    lines, rows, n_rows, n_spanned = [], [], 0, 0
    for across, lower, upper in boxes:
        first = lower.min(axis=1)
        grids.append((across, first, upper.max(axis=1) - first))
        table = spline.on_cells(*grids[-1])
        begins, ends = (span.ravel() for span in _spans(degree, lower, upper))
        # Every line, used or not, must lie wholly among the rows.
        begins = np.minimum(begins, n_rows)
        columns = np.arange(table.shape[-2])
        is_stored = (columns >= begins[:, None]) & (columns < ends[:, None])
        lengths = is_stored.sum(axis=1)
        lines.append(n_rows + np.cumsum(lengths) - lengths - begins)
        rows.append(table.reshape(-1, n_outputs)[is_stored.ravel()])
        n_rows, n_spanned = n_rows + len(rows[-1]), max(n_spanned, lines[-1].max() + len(columns))
    rows.append(np.zeros((max(n_spanned - n_rows, 0), n_outputs)))
    return CellsTerm(
        degree, origin, W, np.array(grids), pointers, np.concatenate(lines), np.concatenate(rows)
    )


def _spans(degree: int, lower: Integers, upper: Integers) -> tuple[Integers, Integers]:
    """Return where each line of a box begins and ends to be used by these ranges of cells, (d, n).

    Both are 0 for a line that none uses.
    """
    first = lower.min(axis=1, keepdims=True)
    lower, upper = lower - first, upper - first + degree
    *shape, length = upper.max(axis=1)
    # The end, and the beginning counted from the far end, so that both are maxima.
    spans = np.zeros((2, *shape), np.int64)
    np.maximum.at(spans, (np.zeros_like(upper[-1]), *lower[:-1]), upper[-1])
    np.maximum.at(spans, (np.ones_like(upper[-1]), *lower[:-1]), length - lower[-1])
    for axis, side in enumerate((upper - lower)[:-1].max(axis=1), 1):
        spans = maximum_filter1d(spans, side, axis, mode="constant", origin=(side - 1) // 2)
    return (length - spans[1]) % length, spans[0]


def _price(degree: int, n_outputs: int, lower: Integers, upper: Integers) -> tuple[float, float]:
    """Return the numbers that a box around these ranges of cells takes, and about how many idly."""
    shape = upper.max(axis=1) - lower.min(axis=1) + degree
    volume, used = np.prod(shape, dtype=float), np.prod(upper - lower, axis=0, dtype=float).sum()
    if volume * n_outputs > max(LARGE_BOX, MAX_SPARSITY * used * n_outputs):
        return 2 * volume * n_outputs, volume * n_outputs
    begins, ends = _spans(0, lower, upper)
    # A cut through a gap saves it, but stores two more margins.
    idle = ((ends - begins).sum() - used) * n_outputs + ENTRY_COST * np.count_nonzero(ends == 0)
    begins, ends = _spans(degree, lower, upper)
    return (ends - begins).sum() * n_outputs + ENTRY_COST * ends.size + BOX_COST, idle
