"""Between a network's parts and the bytes of its file; see docs/file-format.md.

This is the only writer. The reader in C checks every file, and `decode` trusts it.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from math import comb
from typing import Any, NamedTuple

from cgrn._native.evaluator import HEADER_SIZE, Evaluator
from cgrn._native.words import record
from cgrn.model import kind_fields, limits, transforms
from cgrn.model.fields import Cursor, counts, map_fields
from cgrn.model.kinds import Kind, Kinds, Sphere, as_kinds, is_single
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
    inputs: Kinds
    outputs: Kinds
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


def _kinds(kinds: Kind | Sequence[Kind], n_seen: int, side: str) -> Kinds:
    """Return the kinds of a side of which the sum has `n_seen` features or sums."""
    if isinstance(kinds, str) and kinds == "linear":
        return ("linear",) * n_seen
    each: Any = kinds
    count = n_seen // transforms.width(each, -1) if is_single(kinds) else len(each)
    count = 2 if isinstance(kinds, Sphere) else count
    is_plain = not is_single(kinds) and all(isinstance(kind, str) for kind in each)
    listed = as_kinds(kinds, n_seen if is_plain else count, side)
    if (n := len(transforms.owners(listed))) != n_seen:
        seen = "features" if side == "inputs" else "sums"
        raise ValueError(f"These `{side}` have {n} {seen}, but the polynomial has {n_seen}.")
    return listed


def _transforms(tag: bytes, kinds: Kinds) -> bytes:
    is_plain = kinds.count("linear") == len(kinds)
    return b"" if is_plain else record(tag, *kind_fields.to_fields(kinds))


def encode(
    polynomial: Polynomial,
    terms: Sequence[AnyTerm],
    domain: Domain,
    is_scalar: bool,
    outside: str,
    input_names: Sequence[str] | None,
    output_names: Sequence[str] | None,
    inputs: Kind | Sequence[Kind],
    outputs: Kind | Sequence[Kind],
    accuracy: Accuracy | None,
    region: Region | None,
) -> bytes:
    """Return the file, with its checksum left for `seal`: most networks are never saved."""
    if outside not in OUTSIDE:
        raise ValueError(f"`outside` must be one of {OUTSIDE}; got {outside!r}.")
    degree, shift, W, coefficients = polynomial
    n_features, n_sums = len(shift), coefficients.shape[1]
    inputs, outputs = _kinds(inputs, n_features, "inputs"), _kinds(outputs, n_sums, "outputs")
    n_inputs, n_outputs = len(inputs), len(outputs)
    features, links = _transforms(b"FEATURES", inputs), _transforms(b"LINKS   ", outputs)
    levels = kind_fields.texts(inputs) if features else []
    if features or links:
        limits.check_room(inputs, outputs)
        limits.check_box(inputs, domain.lower, domain.upper)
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
        _names(b"LEVELS  ", levels or None, len(levels)),
        record(b"ACCURACY", *accuracy.to_fields(n_outputs)) if accuracy else b"",
    ]
    for term in terms:
        if type(term) not in TERMS:
            classes = ", ".join(known.__name__ for known in TERMS)
            raise TypeError(f"A term must be one of {classes}; got {type(term).__name__}.")
        records.append(record(term.tag, *term.to_fields(n_features, n_sums)))
        version = max(version, term.version)
    length = HEADER_SIZE + sum(map(len, records)) + len(_NO_CHECKSUM)
    return b"".join([_HEADER.pack(_SIGNATURE, version, length), *records, _NO_CHECKSUM])


def seal(file: bytes) -> bytes:
    """Return the file with its checksum in place."""
    body = memoryview(file)[: -len(_NO_CHECKSUM)]
    return b"".join([body, struct.pack("<Q", zlib.crc32(body))])


def _records(network: Evaluator) -> Iterator[tuple[bytes, Cursor]]:
    """Yield each record's tag, and a cursor at its first field."""
    file, position = network._file, HEADER_SIZE
    while position < len(file) - len(_NO_CHECKSUM):
        tag, length = _RECORD.unpack_from(file, position)
        is_part_of_sum = tag == b"POLYNOM " or tag in _BY_TAG
        sizes = network._sum_shape if is_part_of_sum else (network.n_inputs, network.n_outputs)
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
    levels = by_tag[b"LEVELS  "].texts() if b"LEVELS  " in by_tag else iter(())
    return Parts(
        _read_polynomial(by_tag[b"POLYNOM "]),
        tuple(_BY_TAG[tag].from_fields(cursor) for tag, cursor in records if tag in _BY_TAG),
        _read_domain(by_tag[b"DOMAIN  "]),
        OUTSIDE[by_tag[b"NETWORK "].counts(4)[-1]],
        kind_fields.from_fields(by_tag.get(b"FEATURES"), network.n_inputs, levels),
        kind_fields.from_fields(by_tag.get(b"LINKS   "), network.n_outputs, levels),
        Accuracy.from_fields(tested, network.output_shape) if tested else None,
        Region.from_fields(by_tag[b"REGION  "]) if b"REGION  " in by_tag else None,
    )
