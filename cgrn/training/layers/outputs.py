"""Several outputs that share one network's units."""

import numpy as np

from cgrn._native.types import Array
from cgrn.data.gradients import alike_outputs
from cgrn.data.observations import Observations
from cgrn.tuned import layers as tuned


def overall(errors: Array) -> float:
    """Return the geometric mean of errors (outputs,): a noisy one hides no gain in an exact one."""
    return float(np.exp(np.mean(np.log(np.maximum(errors, tuned.EXACT / 8)))))


def noise_scales(errors: Array, before: Array) -> Array:
    """Return factors of at most 1 on the outputs, which keep the units from a noisy one's noise.

    `errors` and `before` are by output, for a network and a smaller one. An error that still falls
    is no noise: scaling by it would starve the outputs that are hardest.
    """
    is_noise = errors > tuned.NOISE_LIKE * before
    floors = errors.min(), errors.max() / tuned.MOST_OUTPUT_SCALE, tuned.EXACT
    level = max(*floors, errors[~is_noise].max(initial=0))
    return np.asarray(level / np.maximum(errors, level))


def principal_components(rows: Observations, scales: Array, most: int) -> tuple[Array, Array]:
    """Return the map (outputs, k) to the k <= `most` components of y times `scales`, and that back.

    A last layer of `most` units can carry no more, and a step's work grows with their number.
    """
    if len(scales) == 1:
        return np.ones((1, 1)), np.ones((1, 1))
    # A mixture has a slope only where all its outputs have one.
    if rows.gradients is not None and len(scales) <= most and len(alike_outputs(rows)) > 1:
        return np.diag(scales), np.diag(1 / scales)
    some = rows.take(slice(max(tuned.COMPONENT_VALUES // len(scales), tuned.LEAST_TRIAL_ROWS)))
    _, lengths, axes = np.linalg.svd(some.weighted(some.values) * scales, full_matrices=False)
    axes = axes[: min(np.count_nonzero(lengths >= tuned.LEAST_COMPONENT * lengths[0]), most)]
    spread = lengths[0] / np.sqrt(some.dense_weights.sum()) or 1
    return (axes * scales / spread).T, axes / scales * spread
