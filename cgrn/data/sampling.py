"""Drawing a sample from more rows than one process should hold."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgrn import tuned
from cgrn._native.scans import bounding_box
from cgrn._native.types import Array, Indices
from cgrn.data.observations import Chunks, Observations, Source
from cgrn.data.outliers import find_fences, is_outside

_HASHES = 2.0**64


def draw_sample(chunks: Chunks[Observations], n_columns: int) -> Observations:
    """Return a sample of a table of `n_columns` inputs and outputs in all, in two passes or three.

    It holds distinct rows, each with the weight of all its copies: those of least hash, which
    depends on neither the chunks nor the order, and the outermost, so that the domain is exact. The
    k-th least hash h, scaled to [0, 1], puts the number of distinct rows at k / h [1]. If the
    sample holds every one of them, it has no `source`.

    References
    ----------
    .. [1] K. Beyer, P. J. Haas, B. Reinwald, Y. Sismanis and R. Gemulla, "On synopses for
       distinct-value estimation under multiset operations", SIGMOD, 199-210, 2007.
    """
    n, corners, triangle = chunks.reduce(_survey, _join_surveys)
    # R'R / n of this block is the covariance, so the rows of +-outline have that covariance.
    outline = triangle[1:, 1:] * np.sqrt(len(triangle[1:]) / n)
    # A few rows may be all that lifts the points off a plane.
    scales = bounding_box(corners, False)[3]
    _, singular, axes = np.linalg.svd(outline * scales, full_matrices=False)
    across = axes[singular < tuned.SAMPLED_THINNESS * singular.max(initial=0)] * scales
    size = min(tuned.SAMPLE_ROWS, tuned.SAMPLE_NUMBERS // n_columns)
    # The first cutoff keeps each chunk's part small. It is too low if most rows are copies.
    for cutoff in 2 * size / n * _HASHES, _HASHES:
        thin = partial(_thin, size, cutoff, across)
        sample = chunks.reduce(thin, partial(_join_samples, thin))
        if np.count_nonzero((hashes := row_hashes(sample)) <= cutoff) >= size:
            estimate = max(int(size * _HASHES / (float(hashes[size - 1]) + 1)), len(hashes))
            has_copies = estimate < n * (1 - tuned.COPY_DEVIATIONS / size**0.5)
            source = Source(chunks, estimate if has_copies else n, np.vstack([outline, -outline]))
            return replace(sample, source=source)
    return sample


def some_rows(rows: Observations, most: int) -> Observations:
    """Return a copy of the rows, or of about this many, which do not depend on their order."""
    if len(rows) <= most:
        return rows.take(np.arange(len(rows)))
    hashes = row_hashes(rows)
    return rows.take(np.flatnonzero(hashes <= np.partition(hashes, most - 1)[most - 1]))


def kept_copy(rows: Observations) -> Observations:
    """Return what a model keeps of its rows, to measure its errors later: all, or a sample."""
    most = max(
        tuned.KEPT_NUMBERS // (rows.points.shape[1] + rows.values.shape[1]), tuned.MOST_HELD_OUT
    )
    # Hashing every row of a large table would take as long as some fits.
    places = np.random.default_rng(0).choice(len(rows), most, False) if len(rows) > most else None
    return rows.take(np.arange(len(rows)) if places is None else np.sort(places))


def set_far_rows_aside(rows: Observations, widths: float) -> tuple[Observations, Indices]:
    """Return the rows within `find_fences`, and the numbers of the others, of all the source."""
    if (fences := find_fences(rows.points, rows.weights, widths)) is None:
        return rows, np.empty(0, np.intp)

    def near(chunk: Observations) -> Observations | None:
        return chunk.take(np.flatnonzero(~is_outside(fences, chunk.points))) or None

    def far(chunk: Observations) -> Any:
        return chunk.row_numbers(np.flatnonzero(is_outside(fences, chunk.points)))

    if rows.source is None:
        return near(rows) or rows, far(rows)
    chunks, n_columns = rows.source.chunks, rows.points.shape[1] + rows.values.shape[1]
    return draw_sample(chunks.map(near), n_columns), chunks.reduce(far, np.append)


def _survey(rows: Observations) -> tuple[int, Array, Any]:
    """Return the count, two corners of the points' box, and R in the QR factors of [1, x]."""
    corners = np.array(bounding_box(rows.points, False)[:2])
    return len(rows), corners, np.linalg.qr(np.insert(rows.points, 0, 1, axis=1), "r")


def _join_surveys(first: Any, second: Any) -> tuple[int, Array, Any]:
    corners = np.array(bounding_box(np.vstack([first[1], second[1]]), False)[:2])
    return first[0] + second[0], corners, np.linalg.qr(np.vstack([first[2], second[2]]), "r")


def row_hashes(rows: Observations) -> NDArray[np.uint64]:
    """Return a uniform hash of each row's point and values, by the mixer of SplitMix64.

    G. L. Steele, D. Lea and C. H. Flood, "Fast splittable pseudorandom number generators", OOPSLA,
    453-472, 2014.
    """
    hashes = np.full(len(rows), 0x9E3779B97F4A7C15, np.uint64)
    for column in *rows.points.T, *rows.values.T:
        hashes += (column + 0.0).view(np.uint64)  # -0.0 + 0.0 is 0.0
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
            hashes ^= hashes >> shift
            hashes *= factor
    return hashes


def _thin(size: int, cutoff: float, across: Array, rows: Observations) -> Observations:
    """Return, in order of hash, the rows that could belong to the sample."""
    hashes = row_hashes(rows)
    columns = *rows.points.T, *rows.values.T, *(across @ rows.points.T)
    outermost = [hashes[x == end].min() for x in columns for end in (x.min(), x.max())]
    last = np.unique(hashes[hashes <= cutoff])[:size].max(initial=0)
    kept = np.flatnonzero(np.isin(hashes, outermost) | (hashes <= last))
    _, firsts, original = np.unique(hashes[kept], return_index=True, return_inverse=True)
    weights: Any = np.bincount(original, rows.dense_weights[kept])
    return replace(rows.take(kept[firsts]), weights=weights)


def _join_samples(thin: Any, *both: Any) -> Any:
    fields = [[part.points, part.values, part.weights, part.numbers] for part in both]
    joined: Any = map(np.concatenate, zip(*fields, strict=True))
    return thin(Observations(*joined))
