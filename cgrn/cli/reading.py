"""Reading a table of any format: whole, to be fitted, or in batches, to be predicted."""

from argparse import Namespace
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from cgrn.cli import numbers
from cgrn.cli.cells import Notation
from cgrn.cli.sources import Text, name_of, open_table
from cgrn.cli.tables import Table
from cgrn.cli.text_reader import TextReader

_PARQUET_CELLS = 2**21


def read_table(arguments: Namespace, wanted: Sequence[str]) -> Table:
    """Read all of `arguments.table`, whose header should name the wanted columns."""
    batches = list(_read_batches(arguments, wanted))
    cells = pl.concat([batch.cells for batch in batches])
    return replace(batches[0], cells=cells, rows=np.concatenate([b.rows for b in batches]))


def read_queries(
    arguments: Namespace, inputs: Sequence[str], floats: Sequence[str] = ()
) -> Generator[Table, None, None]:
    """Yield at least one batch, in which only the inputs and `arguments.keep` need have been read.

    The columns in `floats` may come as numbers, which is quicker.
    """
    return _read_batches(arguments, inputs, [*inputs, *arguments.keep], floats)


def _read_batches(
    arguments: Namespace,
    wanted: Sequence[str],
    used: Sequence[str] = (),
    floats: Sequence[str] = (),
) -> Generator[Table, None, None]:
    path = name_of(arguments.table)
    notation = Notation(numbers.MARKS.get(arguments.decimal), arguments.date_format)
    with open_table(arguments.table, arguments.encoding, arguments.sheet) as source:
        if not isinstance(source, pl.LazyFrame):
            text = Text(path, source, arguments.comment, arguments.last_line)
            reader = TextReader(path, text, notation, arguments, wanted)
            yield from reader.queries(used, floats) if used else reader.batches()
            return
        try:
            yield from _parquet_batches(path, source, notation, arguments.columns, used)
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"{path} is a damaged Parquet file: {error}") from None


def _parquet_batches(
    path: str, source: pl.LazyFrame, notation: Notation, given: list[str], used: Sequence[str]
) -> Iterator[Table]:
    names, n_rows = source.collect_schema().names(), source.select(pl.len()).collect().item()
    if given and len(given) != len(names):
        raise ValueError(f"{path} has {len(names)} columns, but --columns names {len(given)}.")
    if not n_rows:
        raise ValueError(f"{path} has no rows.")
    table = Table(path, given or names, pl.DataFrame(), np.arange(0), notation)
    unused = table.others(used) if used else set()
    source = source.with_columns(pl.lit(None).alias(names[j]) for j in unused)
    size = 1 + _PARQUET_CELLS // (len(names) - len(unused))
    for start in range(0, n_rows, size):
        cells = source.slice(start, size).collect()
        yield replace(table, cells=cells, rows=start + 1 + np.arange(len(cells)))
