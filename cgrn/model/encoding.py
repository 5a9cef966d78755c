"""Between a network's parts and the bytes of its file; see docs/file-format.md.

This is the only writer. The only reader is in C, and `decode` follows the offsets that it reports.
"""

import struct
import zlib
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from cgrn._native.evaluator import FORMAT_VERSION, HEADER_SIZE, Evaluator
from cgrn._native.types import Array
from cgrn._native.words import record
from cgrn.model.kernels import BY_CODE, SPLINE, UNITS, get_kernel
from cgrn.model.parts import TERMS, Domain, Polynomial, Term

OUTSIDE = ("extrapolate", "clamp", "nan")

_SIGNATURE = b"\x89CGRN\r\n\x1a"
_TAGS = (b"RADIAL  ", b"TENSOR  ", b"UNITS   ", b"SPLINE  ")
_FLOAT = np.dtype("<f8")
_HEADER = struct.Struct("<8sQQ")
_NO_CHECKSUM = bytes(8)


class Parts(NamedTuple):
    """What `decode` finds."""

    polynomial: Polynomial
    terms: tuple[Term, ...]
    domain: Domain
    outside: str


def _n_coefficients(kind: int, n_centers: int) -> int:
    return 4 * (n_centers + 1) if kind == SPLINE else n_centers


def _names(tag: bytes, names: Sequence[str] | None, count: int) -> bytes:
    if names is None:
        return b""
    if isinstance(names, str) or len(names) != count:
        raise ValueError(f"Expected a list of {count} names; got {names!r}.")
    if not all(isinstance(name, str) and "\0" not in name for name in names):
        raise ValueError(f"Names must be strings with no NUL character; got {names!r}.")
    text = "".join(name + "\0" for name in names).encode()
    text += bytes(-len(text) % 8)
    return struct.pack("<8sQ", tag, len(text)) + text


def encode(
    polynomial: Polynomial,
    terms: Sequence[Term],
    domain: Domain,
    is_scalar: bool,
    outside: str,
    input_names: Sequence[str] | None,
    output_names: Sequence[str] | None,
) -> bytes:
    """Return the file, with its checksum left for `seal`: most networks are never saved."""
    if outside not in OUTSIDE:
        raise ValueError(f"`outside` must be one of {OUTSIDE}; got {outside!r}.")
    degree, shift, W, coefficients = polynomial
    n_inputs, n_outputs = len(shift), coefficients.shape[1]
    records = [
        record(b"NETWORK ", (n_inputs, n_outputs, is_scalar, OUTSIDE.index(outside))),
        record(b"DOMAIN  ", (len(domain.normals),), *domain),
        record(b"POLYNOM ", (degree, W.ndim - 1, len(W)), shift, W, coefficients),
        _names(b"INPUTS  ", input_names, n_inputs),
        _names(b"OUTPUTS ", output_names, n_outputs),
    ]
    for term in terms:
        if type(term) not in TERMS:
            classes = ", ".join(known.__name__ for known in TERMS)
            raise TypeError(f"A term must be one of {classes}; got {type(term).__name__}.")
        name, origin, W, centers, coefficients = term
        kind = TERMS.index(type(term))
        shape = (_n_coefficients(kind, len(centers)), n_outputs)
        if coefficients.shape != shape:
            raise ValueError(
                f"This {type(term).__name__} needs coefficients of shape {shape}; "
                f"got {coefficients.shape}."
            )
        kernel = get_kernel(name, kind)
        counts = (kernel.family, kernel.order, len(centers), W.ndim - 1, len(W))
        records.append(record(_TAGS[kind], counts, origin, W, centers, coefficients))
    length = HEADER_SIZE + sum(map(len, records)) + len(_NO_CHECKSUM)
    return b"".join([_HEADER.pack(_SIGNATURE, FORMAT_VERSION, length), *records, _NO_CHECKSUM])


def seal(file: bytes) -> bytes:
    """Return the file with its checksum in place."""
    body = memoryview(file)[: -len(_NO_CHECKSUM)]
    return b"".join([body, struct.pack("<Q", zlib.crc32(body))])


def decode(network: Evaluator) -> Parts:
    """Return a network's parts, whose arrays are read-only views of its file."""
    layout, terms = network._contents()
    d, q = network.n_inputs, network.n_outputs

    def array(offset: int, *shape: int) -> Array:
        return np.frombuffer(network._file, _FLOAT, prod(shape), 8 * offset).reshape(shape)

    def affine(part: dict[str, Any]) -> tuple[Array, Array]:
        stored = part["map"]
        shape = (stored["rank"], d) if stored["dense"] else (d,)
        return array(stored["origin"], d), array(stored["matrix"], *shape)

    def read(term: dict[str, Any]) -> Term:
        kernel, m = term["kernel"], term["n_centers"]
        kind = kernel["kind"]
        return TERMS[kind](
            BY_CODE[kind, kernel["family"], kernel["order"]].name,
            *affine(term),
            array(term["centers"], m, term["map"]["rank"] + (kind == UNITS)),
            array(term["coefficients"], _n_coefficients(kind, m), q),
        )

    polynomial, domain = layout["polynomial"], layout["domain"]
    return Parts(
        Polynomial(
            polynomial["degree"],
            *affine(polynomial),
            array(polynomial["coefficients"], polynomial["n_monomials"], q),
        ),
        tuple(map(read, terms)),
        Domain(
            array(domain["lower"], d),
            array(domain["upper"], d),
            array(domain["anchor"], d),
            array(domain["normals"], domain["n_normals"], d),
        ),
        OUTSIDE[layout["outside"]],
    )
