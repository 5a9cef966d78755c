"""The warning for queries that lie far outside the data."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from cgrn._native.types import Array
from cgrn.errors import warn
from cgrn.model import transforms
from cgrn.model.kinds import Category, Kinds
from cgrn.model.network import Network
from cgrn.model.region import Mask, nothing_but
from cgrn.tuned.region import FAR

# The text never changes, so Python shows it once for each line that calls `predict`.
_MESSAGE = (
    "Some queries lie far outside the training data, where predictions may be wrong by any amount. "
    "`network_.contains(X)` tells which rows are inside."
)
_ROUNDING = 1e-6  # by which a query may differ from an input that was constant
_ELLIPSOID_GROWTH = 1.5
_surroundings: WeakKeyDictionary[Network, Network] = WeakKeyDictionary()


class ExtrapolationWarning(UserWarning):
    """Some queries lie far outside the training data."""


def warn_if_far(network: Network, queries: Array) -> None:
    """Warn if any of the plain, finite queries, (rows, inputs), is far from the region."""
    if network._contains_all(queries) or network.region is None:
        return
    if (near := _surroundings.get(network)) is None:
        near = _surroundings[network] = _widen(network)
    if not near._contains_all(queries):
        warn(ExtrapolationWarning(_MESSAGE))


def _widen(network: Network) -> Network:
    """Return a network that contains all within about `FAR` of this one's region."""
    region, domain, kinds = network.region, network.domain, network.inputs
    assert region
    extent = np.ptp(transforms.take_logs(kinds, np.array(domain[:2])), axis=0)
    box = transforms.take_logs(kinds, np.array([region.lower, region.upper]))
    with np.errstate(over="ignore"):
        box += [[-1], [1]] * np.maximum(FAR * extent, _ROUNDING * abs(box))
        lower, upper = np.nan_to_num(transforms.undo_logs(kinds, box))
    # A periodic input is tested within one turn above `lower`, which must still hold its arc.
    start = np.minimum((domain.lower + domain.upper - region.periods) / 2, region.lower)
    lower = np.where(region.periods > 0, np.maximum(lower, start), lower)

    def thickened(rows: Array) -> Array:
        return np.asarray(rows / (1 + FAR * np.linalg.norm(rows * extent, axis=1, keepdims=True)))

    ellipsoid = region.ellipsoid
    wider = region._replace(
        lower=lower,
        upper=upper,
        ellipsoid=ellipsoid and ellipsoid._replace(W=thickened(ellipsoid.W / _ELLIPSOID_GROWTH)),
        masks=tuple(_dilated(mask, kinds) for mask in region.masks),
    )
    return Network(*nothing_but(domain._replace(normals=thickened(domain.normals))), region=wider)


def _dilated(mask: Mask, kinds: Kinds) -> Mask:
    sizes = [
        1 if isinstance(kinds[j], Category) else 1 + 2 * int(np.ceil(FAR * n / 2))
        for j, n in zip(mask.inputs, mask.is_inside.shape, strict=True)
    ]
    return mask._replace(is_inside=ndimage.maximum_filter(mask.is_inside, sizes))
