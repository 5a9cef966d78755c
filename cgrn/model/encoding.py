"""Between a network's parts and the bytes of its file; see docs/file-format.md.

This is the only writer. The reader in C checks every file, and `decode` trusts it.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from math import comb
from typing import NamedTuple

from cgrn._native.evaluator import HEADER_SIZE, Evaluator
from cgrn._native.words import record
from cgrn.model import transforms
from cgrn.model.fields import Cursor, counts, map_fields
from cgrn.model.parts import TERMS, Accuracy, AnyTerm, Domain, Polynomial
from cgrn.model.region import Region

OUTSIDE = ("extrapolate", "clamp", "nan")

_SIGNATURE = b"\x89CGRN\r\n\x1a"
_BY_TAG = {kind.tag: kind for kind in TERMS}
_HEADER = struct.Struct("<8sQQ")
_RECORD = struct.Struct("<8sQ")
_NO_CHECKSUM = bytes(8)


class Parts(NamedTuple):
    """What `decode` finds."""

    polynomial: Polynomial
    terms: tuple[AnyTerm, ...]
    domain: Domain
    outside: str
    inputs: transforms.Kinds
    outputs: transforms.Kinds
    accuracy: Accuracy | None
    region: Region | None


def _names(tag: bytes, names: Sequence[str] | None, count: int) -> bytes:
    if names is None:
        return b""
    if isinstance(names, str) or len(names) != count:
        raise ValueError(f"Expected a list of {count} names; got {names!r}.")
    if not all(isinstance(name, str) and "\0" not in name for name in names):
        raise ValueError(f"Names must be strings with no NUL character; got {names!r}.")
    return record(tag, "".join(name + "\0" for name in names).encode())


def _transforms(tag: bytes, kinds: str | Sequence[str], count: int, name: str) -> bytes:
    if isinstance(kinds, str) and kinds == "linear":
        return b""
    kinds = transforms.as_kinds(kinds, count, name)
    return record(tag, *transforms.to_fields(kinds)) if set(kinds) - {"linear"} else b""


def encode(
    polynomial: Polynomial,
    terms: Sequence[AnyTerm],
    domain: Domain,
    is_scalar: bool,
    outside: str,
    input_names: Sequence[str] | None,
    output_names: Sequence[str] | None,
    inputs: str | Sequence[str],
    outputs: str | Sequence[str],
    accuracy: Accuracy | None,
    region: Region | None,
) -> bytes:
    """Return the file, with its checksum left for `seal`: most networks are never saved."""
    if outside not in OUTSIDE:
        raise ValueError(f"`outside` must be one of {OUTSIDE}; got {outside!r}.")
    degree, shift, W, coefficients = polynomial
    n_inputs, n_outputs = len(shift), coefficients.shape[1]
    features = _transforms(b"FEATURES", inputs, n_inputs, "inputs")
    links = _transforms(b"LINKS   ", outputs, n_outputs, "outputs")
    if features:
        transforms.check_box(transforms.as_kinds(inputs, n_inputs, "inputs"), domain.lower)
    if not (accuracy is None or isinstance(accuracy, Accuracy)):
        raise TypeError(f"`accuracy` must be an Accuracy or None; got {type(accuracy).__name__}.")
    # The oldest version that holds the network, so that older releases open it if they can.
    version = 2 if features or links or accuracy or region else 1
    records = [
        record(b"NETWORK ", counts(n_inputs, n_outputs, is_scalar, OUTSIDE.index(outside))),
        record(b"DOMAIN  ", counts(len(domain.normals)), *domain),
        record(b"REGION  ", *region.to_fields(n_inputs)) if region else b"",
        features,
        links,
        record(b"POLYNOM ", counts(degree), *map_fields(shift, W), coefficients),
        _names(b"INPUTS  ", input_names, n_inputs),
        _names(b"OUTPUTS ", output_names, n_outputs),
        record(b"ACCURACY", *accuracy.to_fields(n_outputs)) if accuracy else b"",
    ]
    for term in terms:
        if type(term) not in TERMS:
            classes = ", ".join(known.__name__ for known in TERMS)
            raise TypeError(f"A term must be one of {classes}; got {type(term).__name__}.")
        records.append(record(term.tag, *term.to_fields(n_inputs, n_outputs)))
        version = max(version, term.version)
    length = HEADER_SIZE + sum(map(len, records)) + len(_NO_CHECKSUM)
    return b"".join([_HEADER.pack(_SIGNATURE, version, length), *records, _NO_CHECKSUM])


def seal(file: bytes) -> bytes:
    """Return the file with its checksum in place."""
    body = memoryview(file)[: -len(_NO_CHECKSUM)]
    return b"".join([body, struct.pack("<Q", zlib.crc32(body))])


def _records(network: Evaluator) -> Iterator[tuple[bytes, Cursor]]:
    """Yield each record's tag, and a cursor at its first field."""
    file, position, sizes = network._file, HEADER_SIZE, (network.n_inputs, network.n_outputs)
    while position < len(file) - len(_NO_CHECKSUM):
        tag, length = _RECORD.unpack_from(file, position)
        yield tag, Cursor(file, position + _RECORD.size, *sizes)
        position += _RECORD.size + length


def _read_domain(cursor: Cursor) -> Domain:
    n_normals, d = cursor.count(), cursor.n_inputs
    return Domain(cursor.array(d), cursor.array(d), cursor.array(d), cursor.array(n_normals, d))


def _read_polynomial(cursor: Cursor) -> Polynomial:
    degree, (shift, W) = cursor.count(), cursor.map()
    n_monomials = comb(len(W) + degree, degree)
    return Polynomial(degree, shift, W, cursor.array(n_monomials, cursor.n_outputs))


def decode(network: Evaluator) -> Parts:
    """Return a network's parts, whose arrays are read-only views of its file."""
    records = list(_records(network))
    by_tag = dict(records)
    tested = by_tag.get(b"ACCURACY")
    return Parts(
        _read_polynomial(by_tag[b"POLYNOM "]),
        tuple(_BY_TAG[tag].from_fields(cursor) for tag, cursor in records if tag in _BY_TAG),
        _read_domain(by_tag[b"DOMAIN  "]),
        OUTSIDE[by_tag[b"NETWORK "].counts(4)[-1]],
        transforms.from_fields(by_tag.get(b"FEATURES"), network.n_inputs),
        transforms.from_fields(by_tag.get(b"LINKS   "), network.n_outputs),
        Accuracy.from_fields(tested, network.output_shape) if tested else None,
        Region.from_fields(by_tag[b"REGION  "]) if b"REGION  " in by_tag else None,
    )
