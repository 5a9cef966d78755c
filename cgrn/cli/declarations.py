"""The kinds of columns, as `--kinds` spells them."""

from argparse import ArgumentTypeError
from typing import NamedTuple

from cgrn.model.kinds import Bounded, Kind, Periodic

HELP = "p=log gas=category day=time alpha=periodic:360 lon,lat=sphere share=bounded:0:1"
_WORDS = ("auto", "linear", "log", "category", "time", "duration", "sphere")


class Declaration(NamedTuple):
    """The kind of one column, or of the two that make a point on the sphere."""

    columns: list[str]
    kind: Kind


def declaration(text: str) -> Declaration:
    """Read COLUMN=KIND."""
    name, _, spelled = text.rpartition("=")
    word, *ends = spelled.lower().split(":")
    columns = name.split(",") if word == "sphere" else [name]
    try:
        if name and word == "periodic" and len(ends) in (1, 2):
            return Declaration(columns, Periodic(*map(float, ends)))
        if name and word == "bounded" and len(ends) in (1, 2):
            lower, upper = [*ends, ""][:2]
            return Declaration(columns, Bounded(float(lower or "-inf"), float(upper or "inf")))
    except ValueError as error:
        raise ArgumentTypeError(f"{text!r}: {error}") from None
    if not name or ends or word not in _WORDS or len(columns) != 1 + (word == "sphere"):
        raise ArgumentTypeError(f"{text!r} is not a column and its kind, as in: {HELP}")
    return Declaration(columns, word)
