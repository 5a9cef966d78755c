"""Training rows, prepared once for whichever solver follows."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from cgrn._native.matrices import project
from cgrn._native.scans import bounding_box
from cgrn._native.types import Array, Indices
from cgrn.fitting.algebra import compose
from cgrn.fitting.data.null_space import NullSpace, find_null_space
from cgrn.fitting.data.sites import Scatter, group_rows, join_copies, measure_scatter, merge
from cgrn.fitting.data.span import Box, find_span, is_flat_to_rounding, rounded_box

Outcome = TypeVar("Outcome")


def settle_faint_columns(
    points: Array, attempt: Callable[[bool], Outcome], error: Callable[[Outcome], Array]
) -> Outcome:
    """Return ``attempt(drop_faint)``, with any faint directions dropped unless they clearly help.

    In a faint direction the points vary by no more than the rounding of their source. It is either
    across a plane, or an input in tiny units, and only the errors of a fit can tell which.
    """
    if not is_flat_to_rounding(points):
        return attempt(False)
    outcomes, failures = [], []
    for drop_faint in False, True:
        try:
            outcomes.append(attempt(drop_faint))
        except ValueError as failure:  # too little to fit without them, or too singular with them
            failures.append(failure)
    if not outcomes:
        raise failures[0]
    kept, dropped = outcomes[0], outcomes[-1]
    return kept if kept is dropped or np.any(error(kept) < 0.9 * error(dropped)) else dropped


class Samples:
    """Finite rows with positive weights, merged into sites, with their domain and span.

    Parameters
    ----------
    same_units
        The axes share one scale in deciding what is close and what is constant.
    view
        A map that the model sees the inputs through: rows that it maps together are one site, and
        polynomials are in its coordinates.
    extent
        Caps the length that counts as the size of the data.
    may_be_noisy
        The noise is to be estimated, so near copies of a row are one site too.
    drop_faint
        Faint columns, as in `settle_faint_columns`, are constants even in different units.
    """

    def __init__(
        self,
        points: Array,
        values: Array,
        weights: Array | None,
        *,
        same_units: bool,
        view: Array | None = None,
        extent: float = np.inf,
        may_be_noisy: bool = False,
        drop_faint: bool = False,
    ) -> None:
        self.row_values, self.row_weights, self.view = values, weights, view
        box, rounding = Box(*bounding_box(points, same_units and view is None)), None
        if drop_faint and view is None:
            box, rounding = rounded_box(points, box)
        seen, seen_box = points, box
        if view is not None:
            seen = project(points, box.middle, view)
            seen_box = Box(*bounding_box(seen, True))
        scales = seen_box.scales
        if same_units:
            each = scales.tolist()
            common = max(min(filter(None, each), default=0.0), 2 / extent)
            scales = np.array([common * bool(scale) for scale in each])
        self._scales = box.scales
        self.grouping = group_rows(seen, seen_box.middle, scales)
        self.sites = merge(self.grouping, points, values, weights)
        if may_be_noisy:
            joined = join_copies(self.grouping.first(seen), self.sites.values, scales)
            if joined is not None:
                self.grouping = group_rows(
                    joined[self.grouping.site_of_row()], seen_box.middle, scales
                )
                self.sites = merge(self.grouping, points, values, weights)
        if view is None:
            self.span = find_span(self.sites.points, box, rounding)
            self.domain = self.span.domain
        else:
            self.span = find_span(self.grouping.first(seen), seen_box)
            self.domain = find_span(points, box).domain

    @property
    def varies(self) -> NDArray[np.bool_]:
        """Whether each input is more than a constant."""
        return self._scales.astype(bool)

    @cached_property
    def scatter(self) -> Scatter | None:
        """How the rows at each site differ."""
        return measure_scatter(self.grouping, self.sites, self.row_values, self.row_weights)

    @property
    def is_replicated(self) -> bool:
        """Whether the sites have several different readings each, on average."""
        return self.scatter is not None and bool(self.scatter.repeats.mean(axis=0).max() >= 1)

    def row_shares(self) -> tuple[Indices, Array]:
        """Return each row's site and, as a column, its share of that site's weight."""
        site = self.grouping.site_of_row()
        weights = np.ones(len(site)) if self.row_weights is None else self.row_weights
        return site, (weights / np.bincount(site, weights)[site])[:, None]

    def loo_residuals(self, fitted: Array, leverages: Array) -> Array:
        """Return each row's residual over one less its share of its site's leverage."""
        site, part = self.row_shares()
        freedom = 1 - part * leverages[site]
        residuals = self.row_values - fitted.reshape(leverages.shape)[site]
        return np.asarray(residuals / np.where(freedom > 1e-10, freedom, np.nan))

    def null_space(self, degree: int) -> NullSpace:
        """Return the polynomials up to this degree at the sites."""
        points = self.sites.points
        if self.view is None:
            return find_null_space(points, self.span.shift, self.span.W, degree)
        return find_null_space(points, points.mean(axis=0), compose(self.span.W, self.view), degree)
