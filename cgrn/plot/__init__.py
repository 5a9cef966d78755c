"""Pictures of models, in Matplotlib. Each function takes axes, or makes them, and returns them.

A `model` is a fitted estimator or a `Network`. Only an estimator can have a band, which spans two
posterior standard deviations each way, and only up to 5,000 centres.
"""

from cgrn.extras import needs_extra

with needs_extra("plot"):
    from cgrn.plot.diagnostics import error_against_centers, predicted_against_actual, relevance
    from cgrn.plot.shapes import curve, slices
    from cgrn.plot.surfaces import surface
    from cgrn.plot.terms import components

__all__ = [
    "components",
    "curve",
    "error_against_centers",
    "predicted_against_actual",
    "relevance",
    "slices",
    "surface",
]
