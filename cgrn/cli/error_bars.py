"""What `fit` writes because a saved model cannot: predictions with their error bars."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from cgrn._native.types import Array
from cgrn.cli.queries import write_predictions
from cgrn.cli.reading import read_queries
from cgrn.cli.tables import Table
from cgrn.cli.writing import SUFFIX
from cgrn.gridding import predict_std
from cgrn.model.network import Network
from cgrn.multipole.network import predictor


def open_queries(arguments: Namespace, names: list[str]) -> Iterator[Table]:
    """Read the first batch at once, so that a missing column does not wait for the fit."""
    layout: dict[str, Any] = {"table": arguments.queries, "columns": [], "skip": 0}
    layout |= {"last_line": None, "sheet": None}
    tables = read_queries(Namespace(**vars(arguments) | layout), names)
    first = next(tables)
    first.find(names + arguments.keep)
    return chain([first], tables)


def write_with_bars(
    estimator: Any, network: Network, tables: Iterator[Table], arguments: Namespace
) -> None:
    """Write what `cgrn predict` would, and a standard deviation for each output."""
    predict = predictor(network)

    def evaluate(points: Array) -> list[Array]:
        values = predict(points).reshape(len(points), -1)
        deviations = np.full_like(values, np.nan)
        if (is_answered := np.isfinite(values).all(axis=1)).any():
            deviations[is_answered] = predict_std(estimator, points[is_answered])
        return [values, deviations]

    suffixes = SUFFIX, "_std"
    write_predictions(arguments.predictions, tables, network, arguments.keep, evaluate, suffixes)
