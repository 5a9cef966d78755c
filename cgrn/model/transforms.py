"""The transforms around a network's sums: from inputs x to features u, and from sums s to y.

Feature j stands in the place of input j, and any more follow the last input, in order:

    kind                         in its place           more
    "log"; Log                   ln x; ln(x + shift)
    Periodic, form "vector"      cos                    sin
              "scalar", "both"   x within one period    none; cos, sin
    Sphere, longitude            cos lat cos lon
            latitude             cos lat sin lon        sin lat
            either, with a seam  the angle itself
    Category, form "vector"      1 at level 0, else 0   the same for each other level
              "scalar", "both"   the level's position   none; a 0 or a 1 for each level

Sums stand to outputs likewise. C evaluates all this, in src_c/runtime/transforms.h.
"""

from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array
from cgrn.model import angles
from cgrn.model.kinds import DEGREES, Bounded, Category, Kind, Kinds, Log, Periodic, Sphere

_LEAST = np.finfo(np.float64).tiny


def is_log(kinds: Kinds) -> NDArray[np.bool_]:
    """Return which columns are logarithmic."""
    return np.array([kind == "log" or isinstance(kind, Log) for kind in kinds])


def is_cartesian(kind: Kind) -> TypeGuard[Sphere]:
    """Return whether this is a sphere whose features are x, y and z."""
    return isinstance(kind, Sphere) and kind.seam is None


def width(kind: Kind, column: int) -> int:
    """Return the number of features, or of sums, that a column of this kind has."""
    if isinstance(kind, Periodic | Category):
        vector = 2 if isinstance(kind, Periodic) else len(kind.levels)
        return (kind.form != "vector") + vector * (kind.form != "scalar")
    return 1 + (is_cartesian(kind) and column == kind.latitude)


def owners(kinds: Kinds) -> NDArray[np.intp]:
    """Return the column to which each feature, or each sum, belongs."""
    columns = np.arange(len(kinds))
    more = [width(kind, j) - 1 for j, kind in enumerate(kinds)]
    return np.concatenate([columns, np.repeat(columns, more)])


def take_logs(kinds: Kinds, columns: Array) -> Array:
    """Return (..., columns) with the logarithmic ones as logarithms, and the rest as they are.

    As in C, a logarithm is NaN below the least normal number.
    """
    result = np.array(columns, np.float64)
    for j, kind in enumerate(kinds):
        if kind == "log":
            result[..., j] = np.log(np.where(result[..., j] >= _LEAST, result[..., j], np.nan))
        elif isinstance(kind, Log):
            w = result[..., j] + kind.shift
            below = np.minimum(w - kind.knee, 0) / kind.knee
            result[..., j] = np.log(np.maximum(w, kind.knee)) + below
    return result


def undo_logs(kinds: Kinds, columns: Array) -> Array:
    """Undo `take_logs`."""
    result = np.exp(columns, out=np.array(columns, np.float64), where=is_log(kinds))
    for j, kind in enumerate(kinds):
        if isinstance(kind, Log):
            below = np.minimum(np.asarray(columns)[..., j] - np.log(kind.knee), 0) * kind.knee
            result[..., j] = np.maximum(result[..., j], kind.knee) + below - kind.shift
    return np.asarray(result)


def positions(category: Category, codes: Array) -> Array:
    """Return the position of each code's level, or NaN if it has none."""
    known = category.codes
    found = np.searchsorted(known, codes).clip(max=len(known) - 1)
    return np.where(known[found] == codes, found, np.nan)


def _on_sphere(sphere: Sphere, x: Array) -> tuple[Array, ...]:
    """Return the cosine and the sine of the longitude, and then of the latitude."""
    latitude = np.where(abs(x[..., sphere.latitude]) <= 90, x[..., sphere.latitude], np.nan)
    return *angles.cos_sin(x[..., sphere.longitude], DEGREES), *angles.cos_sin(latitude, DEGREES)


def _features(kind: Periodic | Sphere | Category, j: int, x: Array) -> Array:
    """Return those of input j, along the last axis."""
    if isinstance(kind, Sphere):
        cos_lon, sin_lon, cos_lat, sin_lat = _on_sphere(kind, x)
        parts = [cos_lat * cos_lon] if j == kind.longitude else [cos_lat * sin_lon, sin_lat]
        if kind.seam is not None:
            angle = angles.wrap(x[..., j], DEGREES, kind.seam) if j == kind.longitude else x[..., j]
            parts = [angle + 0 * cos_lat]
        return np.asarray(np.stack(parts, axis=-1) + 0.0)  # a pole has one point: no -0
    if isinstance(kind, Periodic):
        scalar = angles.wrap(x[..., j, None], kind.period, kind.start)
    else:
        scalar = positions(kind, x[..., j, None])
    if kind.form == "scalar":
        return scalar
    if isinstance(kind, Periodic):
        vector = np.stack(angles.cos_sin(x[..., j], kind.period), axis=-1)
    else:
        vector = (scalar == np.arange(len(kind.levels))) + 0 * scalar
    return vector if kind.form == "vector" else np.concatenate([scalar, vector], axis=-1)


def forward(kinds: Kinds, columns: Array) -> Array:
    """Return the features u of inputs x, or the sums s that stand for outputs y.

    The last axis is the columns. What a kind of input forbids gives NaN. A bounded output is its
    own sum.
    """
    x = take_logs(kinds, columns)
    expanded = [
        (j, kind) for j, kind in enumerate(kinds) if isinstance(kind, Periodic | Sphere | Category)
    ]
    if not expanded:
        return x
    owner = owners(kinds)
    u = np.take(x, owner, axis=-1)
    with np.errstate(invalid="ignore"):
        for j, kind in expanded:
            u[..., owner == j] = _features(kind, j, x)
    return u


def slopes(kinds: Kinds, x: Array) -> tuple[Array, dict[Sphere, Array]]:
    """Return the Jacobian of `forward`, which is sparse, at x (n, columns).

    First comes each feature's slope along its own column, (n, features). Then, for each sphere,
    those of the features in the longitude's and the latitude's places along the other, (n, 2).
    """
    owner = owners(kinds)
    own, across = np.ones((len(x), len(owner))), {}
    for j, kind in enumerate(kinds):
        if kind == "log":
            own[:, j] = 1 / x[:, j]
        elif isinstance(kind, Log):
            own[:, j] = 1 / np.maximum(x[:, j] + kind.shift, kind.knee)
        elif isinstance(kind, Category):
            own[:, owner == j] = 0
        elif isinstance(kind, Periodic) and kind.form != "scalar":
            cos, sin = angles.cos_sin(x[:, j], kind.period)
            pair = np.flatnonzero(owner == j)[-2:]
            own[:, pair] = np.column_stack([-sin, cos]) * (2 * np.pi / kind.period)
        elif is_cartesian(kind) and j == kind.latitude:
            cos_lon, sin_lon, cos_lat, sin_lat = _on_sphere(kind, x)
            own[:, kind.longitude] = np.radians(-cos_lat * sin_lon)
            own[:, owner == j] = np.radians([-sin_lat * sin_lon, cos_lat]).T
            across[kind] = np.radians([-sin_lat * cos_lon, cos_lat * cos_lon]).T
    return own, across


def pull_back(inputs: Kinds, x: Array, by_feature: Array) -> Array:
    """Return derivatives by x, (n, any, inputs), from those by u, (n, any, features)."""
    owner, d = owners(inputs), len(inputs)
    own, across = slopes(inputs, x)
    by_feature = np.broadcast_to(by_feature, (len(x), *by_feature.shape[1:]))
    products = by_feature * own[:, None]
    by_input = products[:, :, :d].copy()
    for j in np.unique(owner[d:]):
        by_input[:, :, j] = products[:, :, owner == j].sum(axis=2)
    for sphere, slope in across.items():
        pair = [sphere.longitude, sphere.latitude]
        by_input[:, :, pair[::-1]] += by_feature[:, :, pair] * slope[:, None]
    return by_input


def forward_gradients(
    inputs: Kinds, outputs: Kinds, x: Array, y: Array, gradients: Array
) -> tuple[Array, Array | None]:
    """Return the sums' slopes along each input's direction, from dy / dx (n, outputs, inputs).

    The slopes are (n, sums, inputs), and NaN along a category or on a bound. The directions are
    those in which the inputs move the features, (n, inputs, features), or None if each only moves
    its own. A slope by a logarithm is that by its feature.
    """
    n_features, are_logs = len(owners(inputs)), is_log(inputs)
    by_output = slopes(outputs, y)[0]
    for k, kind in enumerate(outputs):
        if isinstance(kind, Bounded):
            by_output[(y[:, k] <= kind.lower) | (y[:, k] >= kind.upper), k] = np.nan
    along = gradients[:, owners(outputs)] * by_output[:, :, None]
    along[:, :, are_logs] /= slopes(inputs, x)[0][:, None, np.flatnonzero(are_logs)]
    along[:, :, [isinstance(kind, Category) for kind in inputs]] = np.nan
    if n_features == len(inputs):
        return along, None
    unlogged = tuple(
        "linear" if is_one else kind for kind, is_one in zip(inputs, are_logs, strict=True)
    )
    return along, pull_back(unlogged, x, np.eye(n_features)[None]).transpose(0, 2, 1).copy()


def _bound(kind: Bounded, s: Array) -> tuple[Array, Array]:
    """Return a bounded output and its slope. As in C, a sum that is NaN gives a bound."""
    fallback = kind.lower if np.isfinite(kind.lower) else kind.upper
    y = np.where(np.isnan(s), fallback, s).clip(kind.lower, kind.upper)
    slope = ((kind.lower < s) & (s < kind.upper)).astype(np.float64)
    for bound, sign in (kind.lower, 1), (kind.upper, -1):
        if kind.margin and np.isfinite(bound):
            v = sign * (s - bound) / kind.margin
            is_near = (v > 0) & (v < 1)
            y = np.where(is_near, bound + sign * kind.margin * v**3 * (6 + v * (3 * v - 8)), y)
            slope = np.where(is_near, v**2 * (18 + v * (15 * v - 32)), slope)
    return y, slope


def link(outputs: Kinds, sums: Array) -> tuple[Array, Array]:
    """Return y, (..., outputs), from the sums, and its slope by each sum, (..., sums)."""
    owner, by_sum = owners(outputs), np.ones(np.shape(sums))
    with np.errstate(all="ignore"):
        y = undo_logs(outputs, sums[..., : len(outputs)])
        for k, kind in enumerate(outputs):
            if kind == "log":
                by_sum[..., k] = y[..., k]
            elif isinstance(kind, Bounded):
                y[..., k], by_sum[..., k] = _bound(kind, sums[..., k])
            elif isinstance(kind, Periodic):
                cos, sin = np.moveaxis(sums[..., owner == k], -1, 0)
                scale, radius = kind.period / (2 * np.pi), np.hypot(cos, sin)
                y[..., k] = angles.wrap(scale * np.arctan2(sin, cos), kind.period, kind.start)
                turning = np.stack([-sin / radius / radius, cos / radius / radius], axis=-1)
                by_sum[..., owner == k] = scale * turning
    return y, by_sum


def inverse(outputs: Kinds, sums: Array) -> Array:
    """Return the outputs y, (..., outputs), of the sums, (..., sums)."""
    return link(outputs, sums)[0]


def finish(
    inputs: Kinds, outputs: Kinds, x: Array, sums: Array, by_feature: Array | None = None
) -> list[Array]:
    """Return y from the sums (n, sums), and dy / dx from any ds / du (n, sums, features)."""
    y, by_sum = link(outputs, sums)
    if by_feature is None:
        return [y]
    q = len(outputs)
    with np.errstate(all="ignore"):
        rows = pull_back(inputs, x, by_feature) * by_sum[:, :, None]
        rows[:, owners(outputs)[q:]] += rows[:, q:]
    return [y, rows[:, :q]]
