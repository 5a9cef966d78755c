"""Naming the two files, and filling in their templates."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from string import Template

import numpy as np

from cgrn._native import installed
from cgrn._native.evaluator import Evaluator
from cgrn.model.export.amalgamation import amalgamate
from cgrn.model.export.checks import Checks, checksum
from cgrn.model.export.literals import in_comment, initialiser, pointer
from cgrn.model.files import StrPath, write_atomically
from cgrn.model.kernels import RADIAL, TENSOR
from cgrn.model.parts import Domain

_TEMPLATES = installed.SOURCES / "export"
# A leading underscore is reserved by C, and cgrn_ by the runtime.
_PREFIX = re.compile(r"(?!cgrn(_|$))[a-z]\w*", re.ASCII | re.IGNORECASE)
# By cgrn_outside.
_OUTSIDE = ("is extrapolated", "is clipped to the training box", "gives NaN too")
_FIELD_INDENT = "    "
_BANNER = b"exported by cgrn"  # in the first line of both files, in every release


def c_paths(path: StrPath) -> tuple[Path, Path]:
    """Return the paths of the header and the source."""
    folder, name = os.path.split(path)
    stem = re.sub(r"\.[ch]$", "", name)
    if not stem.strip("."):
        raise ValueError(
            f"`path` must end in a name for the files, as 'out/drag' does; got {path!r}."
        )
    return Path(folder, f"{stem}.h"), Path(folder, f"{stem}.c")


def write_c(
    network: Evaluator, domain: Domain, checks: Checks, path: StrPath, prefix: str | None
) -> tuple[Path, Path]:
    """Write the header and the source, and return their paths."""
    header_path, source_path = c_paths(path)
    if prefix is None:
        prefix = _to_prefix(header_path.stem)
    elif not _PREFIX.fullmatch(prefix):
        raise ValueError(
            "`prefix` must be a C identifier that starts with a letter, and not with the word "
            f"'cgrn'; got {prefix!r}."
        )
    _refuse_to_replace(source_path)
    _refuse_to_replace(header_path)
    fields = _fields(network, checks) | {"prefix": prefix, "PREFIX": prefix.upper()}
    fields["variables"] = _variables(network, domain)
    header = _fill("model.h.in", fields)
    # Pasted, since not every file name can be written in an #include.
    source = amalgamate(_fill("model.c.in", fields | {"header": header}), _TEMPLATES)

    header_path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically({source_path: source.encode(), header_path: header.encode()})
    return header_path, source_path


def _refuse_to_replace(path: Path) -> None:
    """Raise if the file holds anything but an earlier export."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as stream:
            if _BANNER not in stream.readline(2**20):
                raise FileExistsError(
                    f"{path} exists and is not an exported model. "
                    "Remove it, or choose another name."
                )


def _variables(network: Evaluator, domain: Domain) -> str:
    """Return the lines of a comment that list the inputs, with their ranges, and the outputs."""

    def entries(array: str, count: int, names: Sequence[str] | None) -> list[str]:
        return [
            f" *   {array}[{k}]" + (f"  {in_comment(names[k])}" if names else "")
            for k in range(count)
        ]

    inputs = entries("x", network.n_inputs, network.input_names)
    width = max(map(len, inputs))
    ranges = zip(inputs, domain.lower.tolist(), domain.upper.tolist(), strict=True)
    lines = [f"{entry:{width}}  from {lower!r} to {upper!r}" for entry, lower, upper in ranges]
    return "\n".join(lines + entries("y", network.n_outputs, network.output_names))


def _to_prefix(stem: str) -> str:
    word = re.sub(r"\W+", "_", stem, flags=re.ASCII).strip("_")
    return word if _PREFIX.fullmatch(word) else f"model_{word}".rstrip("_")


def _fill(template: str, fields: dict[str, object]) -> str:
    return Template((_TEMPLATES / template).read_text(encoding="utf-8")).substitute(fields)


def _fields(network: Evaluator, checks: Checks) -> dict[str, object]:
    """Return what the templates need. The structs are copied blind, whatever their fields."""
    layout, terms, pool, indices = network._loaded()
    kernels = [term["kernel"] for term in terms]
    return {
        "n_inputs": network.n_inputs,
        "n_outputs": network.n_outputs,
        "outside": _OUTSIDE[layout["outside"]],
        "families": sum({1 << k["family"] for k in kernels if k["kind"] in (RADIAL, TENSOR)}),
        "numbers": initialiser(np.frombuffer(pool).tolist()),
        "n_indices": len(indices) // 4,
        "indices": pointer("uint32_t", np.frombuffer(indices, np.uint32).tolist(), _FIELD_INDENT),
        "layout": initialiser(layout, _FIELD_INDENT),
        "terms": pointer("cgrn_term", terms, _FIELD_INDENT),
        "input_names": pointer("const char *", network.input_names, _FIELD_INDENT),
        "output_names": pointer("const char *", network.output_names, _FIELD_INDENT),
        "checksum": checksum(pool),
        "n_points": len(checks.points),
        **{
            name: pointer("double", array.ravel().tolist(), _FIELD_INDENT)
            for name, array in checks._asdict().items()
        },
    }
