"""What the user said of the inputs and outputs: their bounds, kinds and names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import Bounds

from cgrn.approximation.box import Box
from cgrn.approximation.samples import Samples
from cgrn.data.features import AUTO
from cgrn.errors import InputError
from cgrn.model import angles, labels, limits
from cgrn.model.inputs import check_n_inputs
from cgrn.model.kinds import Category, Kind, Kinds, Periodic, Sphere
from cgrn.model.network import Network

Names = Sequence[str] | None
# Gives the kinds that were declared for a side, from its names and its number of columns.
Declaration = Callable[[Names, int], Kinds]

_PAIRS = "{bounds} must be a pair (lower, upper) for each input; got {got!r}."
_TURN_ROUNDING = 1e-12  # bounds that are this near a whole period apart go all the way round


class Columns:
    """Checks those, takes what is left open from a `source` network, and gives them to a result."""

    def __init__(
        self,
        source: Network | None,
        bounds: Any,
        kinds: tuple[Declaration, Declaration],
        names: tuple[Names, Names],
    ) -> None:
        self._source, self._has_own_domain = source, bounds is not None
        self.input_names, self.output_names = names
        if isinstance(bounds, Mapping):
            self.input_names = self.input_names or (source and source.input_names) or list(bounds)
            if set(bounds) != set(self.input_names):
                raise InputError("{bounds} must name the inputs {names}.", names=self.input_names)
            bounds = [bounds[name] for name in self.input_names]
        if source:
            self.input_names = self.input_names or source.input_names
            self.output_names = self.output_names or source.output_names
            bounds = np.transpose(source.domain[:2]) if bounds is None else bounds
        entries = _list_bounds(bounds)
        if source and source.n_inputs != len(entries):
            raise InputError(
                f"{{bounds}} has {len(entries)} pairs, but {{f}} has {source.n_inputs} inputs."
            )
        _check_names("input_names", self.input_names, len(entries))
        declared = _carried(
            kinds[0](self.input_names, len(entries)), source.inputs if source else None
        )
        self._inputs, self.box = _read_box(declared, entries)
        self._outputs = kinds[1]
        limits.check_room(self._inputs, ())

    def kinds(self, n_outputs: int) -> tuple[Kinds, Kinds]:
        """Return the kinds of the inputs and the outputs, some of which may be "auto"."""
        _check_names("output_names", self.output_names, n_outputs)
        declared = self._outputs(self.output_names, n_outputs)
        outputs = _carried(declared, self._source.outputs if self._source else None)
        limits.check_room(self._inputs, outputs)
        return self._inputs, outputs

    def dress(self, network: Network, samples: Samples) -> Network:
        """Return a network with the names, the shape of f's values, and the source's domain."""
        changes: dict[str, Any] = {"is_scalar": samples.values.ndim == 1}
        if len(self.output_names or ()) == network.n_outputs:
            changes["output_names"] = self.output_names
        if self._source:
            changes["outside"] = self._source.outside
            if not self._has_own_domain:
                domain, region = self._source.domain, self._source.region
                changes |= {"domain": domain, "region": region and region.within(domain)}
        return network.replace(input_names=self.input_names, **changes)


def _list_bounds(bounds: Any) -> list[list[Any]]:
    """Return the entry of each input: a pair, or a category's levels."""
    if isinstance(bounds, Bounds):
        bounds = np.column_stack([bounds.lb, bounds.ub])
    entries = list(bounds) if _is_listed(bounds) else []
    if len(entries) == 2 and not any(map(_is_listed, entries)):
        entries = [entries]
    if not entries or not all(map(_is_listed, entries)):
        raise InputError(_PAIRS, got=bounds)
    check_n_inputs(len(entries), "bounds")
    return list(map(list, entries))


def _is_listed(entry: Any) -> bool:
    return bool(np.iterable(entry)) and not isinstance(entry, str)


def _read_entry(kind: Kind, entry: list[Any]) -> tuple[Kind, Any]:
    """Return an input's kind, with what the entry's type declares, and its bounds as numbers."""
    table = [[end] for end in entry]
    (found,) = labels.kinds_by_type(np.array(table, object).reshape(-1, 1))
    if (kind == AUTO and found != "linear") or (kind, found) == ("time", "duration"):
        kind = found
    elif isinstance(kind, Periodic) and found in ("time", "duration"):
        kind = replace(kind, is_time=True)
    if kind == "category":
        kind = Category(tuple(entry))
    if isinstance(kind, Category):
        return kind, kind.codes[[0, -1]]
    if len(entry) != 2:
        raise InputError(_PAIRS, got=entry)
    try:
        return kind, labels.to_numbers(np.array(table, object), (kind,), "bounds").ravel()
    except ValueError:
        raise InputError(_PAIRS, got=entry) from None


def _read_box(declared: Kinds, entries: list[list[Any]]) -> tuple[Kinds, Box]:
    kinds, pairs = zip(*map(_read_entry, declared, entries), strict=True)
    box = np.array(pairs)
    with np.errstate(all="ignore"):
        sides = box[:, 1] - box[:, 0]
    for column in np.flatnonzero(~(np.isfinite(sides) & (sides >= 0)))[:1]:
        raise InputError(
            "{bounds} must be finite, with the lower first; input {columns} has {got}.",
            columns=[int(column)],
            got=tuple(box[column].tolist()),
        )
    if not sides.any():
        raise InputError("{bounds} must let at least one input vary.")
    for j, period in angles.periods(kinds).items():
        if sides[j] >= period * (1 - _TURN_ROUNDING):
            box[j, 1] = box[j, 0] + period
    for j, kind in enumerate(kinds):
        if kind == "log" and box[j, 0] <= 0:
            raise InputError(f"Input {j} is logarithmic, so its {{bounds}} must be positive.")
        if isinstance(kind, Sphere) and j == kind.latitude and abs(box[j]).max() > 90:
            raise InputError(
                f"Input {j} is a latitude, so its {{bounds}} must be within -90 to 90."
            )
    codes = {j: kind.codes for j, kind in enumerate(kinds) if isinstance(kind, Category)}
    return tuple(map(_as_vector, kinds)), Box(box[:, 0].copy(), box[:, 1].copy(), codes)


def _as_vector(kind: Kind) -> Kind:
    """Return the form of a kind in which any smooth function of its features is smooth."""
    if isinstance(kind, Sphere):
        return replace(kind, seam=None)
    return replace(kind, form="vector") if isinstance(kind, Periodic | Category) else kind


def _check_names(option: str, names: Names, count: int) -> None:
    if names is None:
        return
    if not (
        _is_listed(names) and all(isinstance(n, str) for n in names) and len({*names}) == count
    ):
        raise InputError(
            f"{{{option}}} must be {count} different strings; got {{got!r}}.", got=names
        )


def _carried(declared: Kinds, source: Kinds | None) -> Kinds:
    """Return the kinds with those of the source in place of "auto", unless they are linear."""
    pairs = zip(declared, source or declared, strict=True)
    return tuple(
        own if kind in (AUTO, "category") and own != "linear" else kind for kind, own in pairs
    )
