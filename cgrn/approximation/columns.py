"""What the user said of the inputs and outputs: their bounds, kinds and names."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import Bounds

from cgrn.approximation.box import Box
from cgrn.approximation.samples import Samples
from cgrn.errors import InputError
from cgrn.model.inputs import check_n_inputs
from cgrn.model.network import Network

Kinds = str | Sequence[str] | Mapping[Any, str]
Names = Sequence[str] | None

_KINDS = ("auto", "linear", "log")


class Columns:
    """Checks those, takes what is left open from a `source` network, and gives them to a result."""

    def __init__(
        self,
        source: Network | None,
        bounds: Any,
        kinds: tuple[Kinds, Kinds],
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
        self.box = _read_box(bounds)
        d = len(self.box.lower)
        if source and source.n_inputs != d:
            raise InputError(f"{{bounds}} has {d} pairs, but {{f}} has {source.n_inputs} inputs.")
        _check_names("input_names", self.input_names, d)
        self._inputs = _read_kinds("inputs", kinds[0], self.input_names, d, source)
        self._outputs = kinds[1]
        for column in np.flatnonzero(np.equal(self._inputs, "log") & (self.box.lower <= 0))[:1]:
            raise InputError(f"Input {column} is logarithmic, so its {{bounds}} must be positive.")

    def kinds(self, n_outputs: int) -> tuple[list[str], list[str]]:
        """Return the kinds of the inputs and the outputs, some of which may be "auto"."""
        _check_names("output_names", self.output_names, n_outputs)
        outputs = _read_kinds("outputs", self._outputs, self.output_names, n_outputs, self._source)
        return self._inputs, outputs

    def dress(self, network: Network, samples: Samples) -> Network:
        """Return a network with the names, the shape of f's values, and the source's domain."""
        changes: dict[str, Any] = {"is_scalar": samples.values.ndim == 1}
        if len(self.output_names or ()) == network.n_outputs:
            changes["output_names"] = self.output_names
        if self._source:
            changes["outside"] = self._source.outside
            if not self._has_own_domain:
                changes["domain"] = self._source.domain
        return network.replace(input_names=self.input_names, **changes)


def _read_box(bounds: Any) -> Box:
    try:
        pairs = np.transpose([bounds.lb, bounds.ub]) if isinstance(bounds, Bounds) else bounds
        box = np.array(pairs, np.float64, ndmin=2)
    except (TypeError, ValueError):
        box = np.empty(0)
    if box.ndim != 2 or box.shape[1] != 2:
        wanted = "{bounds} must be a pair (lower, upper) for each input; got {got!r}."
        raise InputError(wanted, got=bounds)
    check_n_inputs(len(box), "bounds")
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
    return Box(*box.T.copy())


def _check_names(option: str, names: Names, count: int) -> None:
    if names is None:
        return
    is_listed = np.iterable(names) and not isinstance(names, str)
    if not (is_listed and all(isinstance(n, str) for n in names) and len({*names}) == count):
        raise InputError(
            f"{{{option}}} must be {count} different strings; got {{got!r}}.", got=names
        )


def _read_kinds(
    option: str, kinds: Kinds, names: Names, count: int, source: Network | None
) -> list[str]:
    if isinstance(kinds, Mapping):
        listed, columns = ["auto"] * count, {name: k for k, name in enumerate(names or ())}
        for key, kind in kinds.items():
            column: Any = columns.get(key, key)
            if column not in range(count):
                raise InputError(f"{{{option}}} has {{key!r}}, which is no column.", key=key)
            listed[int(column)] = kind
    else:
        listed = (
            list(kinds) if np.iterable(kinds) and not isinstance(kinds, str) else [kinds] * count
        )
    if len(listed) != count or not all(isinstance(k, str) and k in _KINDS for k in listed):
        wanted = f"{{{option}}} must be one of {_KINDS}, or {count} of those; got {{got!r}}."
        raise InputError(wanted, got=kinds)
    if source:
        carried = zip(listed, getattr(source, option), strict=True)
        return [own if kind == "auto" and own == "log" else kind for kind, own in carried]
    return listed
