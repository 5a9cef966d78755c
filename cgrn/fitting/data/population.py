"""More rows than one process should hold: a sample to choose by, and chunks to sum over."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrn._native.scans import bounding_box
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.chunks import Chunk, Chunks
from cgrn.fitting.data.outliers import Fences
from cgrn.fitting.data.sites import Sites, typical_weight

MOST_NUMBERS = 1 << 23  # in a table that is held in one process: 64 MiB
_SAMPLE_ROWS = 100_000
_HASHES = 2.0**64
_THIN = 0.01  # of the widest spread
_SIGNIFICANT = 6  # standard errors


class Population:
    """Surveys the chunks, which have `n_columns` inputs and outputs in all, in two passes or three.

    Attributes
    ----------
    sample : Chunk
        Distinct rows, each with the weight of all its copies: those of least hash, which depends
        on neither the chunks nor the order, and the outermost, so that the domain is exact.
    is_sampled : bool
        False if the sample holds every distinct row.
    n_distinct : int
        Estimated from the hashes, if they show that there are copies.
    outline : ndarray
        A few points that have the covariance of all the rows' points.
    """

    def __init__(self, chunks: Chunks[Chunk], n_columns: int) -> None:
        self._chunks, self._n_columns = chunks, n_columns
        n, corners, triangle = chunks.reduce(_survey, _join_surveys)
        scatter = triangle[1:, 1:] * np.sqrt(len(triangle[1:]) / n)
        self.outline = np.vstack([scatter, -scatter])

        # A few rows may be all that lifts the points off a plane.
        scales = bounding_box(corners, False)[3]
        _, spreads, axes = np.linalg.svd(scatter * scales, full_matrices=False)
        across = axes[spreads < _THIN * spreads.max(initial=0)] * scales
        size = min(_SAMPLE_ROWS, MOST_NUMBERS // n_columns)
        # The first cutoff keeps each chunk's part small. It is too low if most rows are copies.
        for cutoff in 2 * size / n * _HASHES, _HASHES:
            sampler = _Sampler(size, cutoff, across)
            self.sample = chunks.reduce(sampler.thin, sampler.join)
            hashes = _hashes(self.sample)
            self.is_sampled = bool(np.count_nonzero(hashes <= cutoff) >= size)
            if self.is_sampled:
                break

        self.n_distinct = len(hashes)
        if self.is_sampled:
            estimate = max(int(size * _HASHES / (float(hashes[size - 1]) + 1)), len(hashes))
            self.n_distinct = estimate if estimate < n * (1 - _SIGNIFICANT / size**0.5) else n

    @property
    def share(self) -> float:
        """The part of the distinct rows that the sample holds."""
        return len(self.sample.points) / self.n_distinct

    def sites(self, heaviest: float) -> Chunks[Sites]:
        """Return each row as a site, of no more than this many times a typical weight."""
        most = heaviest * typical_weight(np.asarray(self.sample.weights))
        return self._chunks.map(partial(_as_sites, most))

    def divide(self, fences: Fences) -> tuple["Population", Indices]:
        """Return the rows inside the fences, and the numbers of the others."""
        others = self._chunks.reduce(lambda rows: rows.numbers[fences.bar(rows.points)], np.append)
        return Population(self._chunks.map(partial(_inside, fences)), self._n_columns), others


def join_triangles(first: Array, second: Array) -> Array:
    """Return the triangular factor of two tables, one above the other, from theirs."""
    return _triangle(np.vstack([first, second]))


def _triangle(table: Array) -> Array:
    return np.asarray(np.linalg.qr(table, "r"))


def _as_sites(most: float, rows: Chunk) -> Sites:
    weights = None if rows.weights is None else np.minimum(rows.weights, most)
    return Sites(rows.points, rows.values, weights)


def _inside(fences: Fences, rows: Chunk) -> Chunk | None:
    kept = np.flatnonzero(~fences.bar(rows.points))
    return rows.take(kept) if len(kept) else None


_Survey = tuple[int, Array, Array]


def _corners(points: Array) -> Array:
    return np.array(bounding_box(points, False)[:2])


def _survey(rows: Chunk) -> _Survey:
    """Return the count, two corners of the points' box, and the factor of [1, x]."""
    corners = _corners(rows.points)
    return len(rows.points), corners, _triangle(np.insert(rows.points, 0, 1, axis=1))


def _join_surveys(first: _Survey, second: _Survey) -> _Survey:
    corners = _corners(np.vstack([first[1], second[1]]))
    return first[0] + second[0], corners, join_triangles(first[2], second[2])


def _hashes(rows: Chunk) -> NDArray[np.uint64]:
    """Return a uniform hash of each row's point and values, by the mixer of SplitMix64."""
    hashes = np.full(len(rows.points), 0x9E3779B97F4A7C15, np.uint64)
    for column in *rows.points.T, *rows.values.T:
        hashes += (column + 0.0).view(np.uint64)  # -0.0 + 0.0 is 0.0
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
            hashes ^= hashes >> shift
            hashes *= factor
    return hashes


class _Sampler(NamedTuple):
    """Keeps the rows that could belong to the sample."""

    size: int
    cutoff: float
    across: Array  # directions in which, as along each axis, the outermost rows are kept

    def thin(self, rows: Chunk) -> Chunk:
        hashes = _hashes(rows)
        columns = *rows.points.T, *rows.values.T, *(self.across @ rows.points.T)
        outermost = [hashes[x == end].min() for x in columns for end in (x.min(), x.max())]
        last = np.unique(hashes[hashes <= self.cutoff])[: self.size].max(initial=0)
        is_kept = np.isin(hashes, outermost) | (hashes <= last)
        rows = rows.take(np.flatnonzero(is_kept))
        _, firsts, original = np.unique(hashes[is_kept], return_index=True, return_inverse=True)
        weights = np.bincount(original, rows.weights).astype(np.float64)
        return rows.take(firsts)._replace(weights=weights)

    def join(self, first: Chunk, second: Chunk) -> Chunk:
        pairs: Any = zip(first, second, strict=True)
        return self.thin(Chunk._make(np.concatenate(pair) for pair in pairs))
