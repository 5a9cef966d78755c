"""Naming an export's files, and filling in their templates."""

import os
import re
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cgrn._native import installed
from cgrn.model.core import NetworkCore
from cgrn.model.export.amalgamation import amalgamate
from cgrn.model.export.checks import Checks, checksum, make_checks
from cgrn.model.export.description import describe
from cgrn.model.export.literals import initialiser, pointer
from cgrn.model.export.precision import check_float32, single_pool
from cgrn.model.files import StrPath, write_atomically
from cgrn.model.kernels import RADIAL, TENSOR
from cgrn.model.limits import rooms
from cgrn.model.parts import TERMS

_TEMPLATES = installed.SOURCES / "export"
# A leading underscore is reserved by C, and cgrn_ by the runtime.
_PREFIX = re.compile(r"(?!cgrn(_|$))[a-z]\w*", re.ASCII | re.IGNORECASE)
_OUTSIDE = {
    "extrapolate": "is extrapolated",
    "clamp": "is clipped to its box",
    "nan": "gives NaN too",
}
_C_TYPES = {"float64": "double", "float32": "float"}
_FIELD_INDENT = "    "
_BANNER = b"exported by cgrn"  # in the first line of each file, in every release
# Each term that is compiled for its own sizes adds code, and time to compile it.
_MOST_UNROLLED_TERMS = 2
_LONGEST_FORTRAN_PREFIX = 63 - len("_eval_jacobian")


def export_paths(path: StrPath) -> tuple[Path, Path, Path]:
    """Return the paths of the header, the source and the Fortran interface."""
    folder, name = os.path.split(path)
    stem = re.sub(r"\.[ch]$", "", name)
    if not stem.strip("."):
        raise ValueError(
            f"`path` must end in a name for the files, as 'out/drag' does; got {path!r}."
        )
    # Not stem.f90, whose object file would replace the source's.
    return (
        Path(folder, f"{stem}.h"),
        Path(folder, f"{stem}.c"),
        Path(folder, f"{stem}_interface.f90"),
    )


def write_c(
    network: NetworkCore, path: StrPath, prefix: str | None, dtype: DTypeLike, tol: float | None
) -> tuple[Path, Path]:
    """Write the three files, and return the paths of the header and the source."""
    header_path, source_path, fortran_path = export_paths(path)
    if prefix is None:
        prefix = _to_prefix(header_path.stem)
    elif not _PREFIX.fullmatch(prefix):
        raise ValueError(
            "`prefix` must be a C identifier that starts with a letter, and not with the word "
            f"'cgrn'; got {prefix!r}."
        )
    precision = _precision(dtype, tol)
    for target in source_path, header_path, fortran_path:
        _refuse_to_replace(target)
    checks = make_checks(network)
    rounding = check_float32(network, tol) if precision == "float32" else None
    fields = {
        "prefix": prefix,
        "PREFIX": prefix.upper(),
        "name": prefix[:_LONGEST_FORTRAN_PREFIX],
        "real": _C_TYPES[precision],
        "n_inputs": network.n_inputs,
        "n_outputs": network.n_outputs,
        "outside": _OUTSIDE[network.outside],
    }
    in_c = describe(network, rounding, lambda array, k: f"{array}[{k}]")
    in_fortran = describe(network, rounding, lambda array, k: f"{array}({k + 1})")
    header = _fill("model.h.in", **fields, description=_comment(" *", in_c))
    fortran = _fill("model.f90.in", **fields, description=_comment("!", in_fortran))
    constants = _constants(network, precision, rounding.checks if rounding else checks)
    # The header is pasted, since not every file name can be written in an #include.
    template = _fill("model.c.in", **fields, **constants, header=header)
    source = amalgamate(template, _TEMPLATES, _unused_headers(network))

    header_path.parent.mkdir(parents=True, exist_ok=True)
    texts = {source_path: source, header_path: header, fortran_path: fortran}
    write_atomically({target: text.encode() for target, text in texts.items()})
    return header_path, source_path


def _precision(dtype: DTypeLike, tol: float | None) -> str:
    try:
        name = np.dtype(dtype).name
    except TypeError:
        name = ""
    if name not in _C_TYPES:
        raise ValueError(f"`dtype` must be one of {tuple(_C_TYPES)}; got {dtype!r}.")
    if tol is not None and not 0 < tol < np.inf:
        raise ValueError(f"`tol` must be a positive number; got {tol!r}.")
    return name


def _refuse_to_replace(path: Path) -> None:
    """Raise if the file holds anything but an earlier export."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as stream:
            if _BANNER not in stream.readline(2**20):
                raise FileExistsError(
                    f"{path} exists and is not an exported model. "
                    "Remove it, or choose another name."
                )


def _to_prefix(stem: str) -> str:
    word = re.sub(r"\W+", "_", stem, flags=re.ASCII).strip("_")
    return word if _PREFIX.fullmatch(word) else f"model_{word}".rstrip("_")


def _comment(mark: str, lines: list[str]) -> str:
    return "\n".join(f"{mark} {line}".rstrip() for line in lines)


def _fill(template: str, **fields: object) -> str:
    return Template((_TEMPLATES / template).read_text(encoding="utf-8")).substitute(fields)


def _c_name(kind: Any) -> str:
    """Return the name of a kind of term in its header and its functions."""
    return str(kind.tag.decode().strip().lower())


def _unused_headers(network: NetworkCore) -> set[str]:
    unused = {f"{_c_name(kind)}.h" for kind in set(TERMS) - set(map(type, network.terms))}
    return unused if any(term.has_dense_basis for term in network.terms) else unused | {"sums.h"}


def _definitions(network: NetworkCore, terms: list[dict[str, Any]], precision: str) -> str:
    """Return the macros that specialise the runtime's source."""
    kernels = [term["kernel"] for term in terms]
    families = {kernel["family"] for kernel in kernels if kernel["kind"] in (RADIAL, TENSOR)}
    kinds = {
        kernel["kind"]: _c_name(term) for kernel, term in zip(kernels, network.terms, strict=True)
    }
    rows = (f"ROW(CGRN_{name.upper()}, {number}, {name}, )" for number, name in kinds.items())
    value_room, derivatives_room = rooms(network.inputs, network.outputs)
    macros = [
        f"CGRN_USED_TERMS(ROW) {' '.join(rows)}",
        f"CGRN_USED_FAMILIES {sum(1 << family for family in families)}u",
        f"CGRN_INPUTS_ROOM {network._sum_shape[0]}",
        f"CGRN_VALUE_ROOM {value_room}",
        f"CGRN_DERIVATIVES_ROOM {derivatives_room}",
        f"CGRN_TERM_ROOM {max([1, *(term['room'] for term in terms)])}",
        f"CGRN_KNOWN_SIZES {int(len(terms) <= _MOST_UNROLLED_TERMS)}",
        *["CGRN_FLOAT32"] * (precision == "float32"),
    ]
    return "\n".join(f"#define {macro}".rstrip() for macro in macros)


def _constants(network: NetworkCore, precision: str, checks: Checks) -> dict[str, object]:
    """Return the source's initialisers. The structs are copied blind, whatever their fields."""
    layout, terms, pool, whole_numbers = network._loaded()
    numbers = single_pool(network) if precision == "float32" else np.frombuffer(pool)
    indices = np.frombuffer(whole_numbers, np.uint32)
    return {
        "definitions": _definitions(network, terms, precision),
        "numbers": initialiser(numbers),
        "indices": initialiser([*indices.tolist(), 0]),
        "terms": initialiser([*terms, {"n_centers": 0}]),
        "layout": initialiser(layout, _FIELD_INDENT),
        "input_names": pointer("const char *", network.input_names, _FIELD_INDENT),
        "output_names": pointer("const char *", network.output_names, _FIELD_INDENT),
        "checksum": checksum(numbers, indices),
        "n_points": len(checks.points),
        **{
            name: pointer("real", array.ravel(), _FIELD_INDENT)
            for name, array in checks._asdict().items()
        },
    }
