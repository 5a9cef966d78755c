"""The memo's Tables 1 and 3, as medians over 21 draws of the test MSE over the variance."""

import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pytest

memo = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "memo_tables.py"))
UNITS = list(memo["TABLE_1"])


@cache
def table_1(unit, count, optimizer):
    return np.median(memo["table_1_errors"](unit, count, optimizer))


@cache
def table_3(task, model):
    return memo["table_3_errors"](task, model)[0]


@pytest.mark.parametrize("optimizer", ["auto", "random_step"])
def test_one_unit_and_two_absolute_values(optimizer):
    assert 0.72 <= table_1("abs", 1, optimizer) <= 0.83
    assert 0.11 <= table_1("linear_sigmoid", 1, optimizer) <= 0.15
    assert 0.47 <= table_1("bump", 1, optimizer) <= 0.56
    assert table_1("abs", 2, optimizer) == pytest.approx(
        table_1("linear_sigmoid", 1, optimizer), rel=0.15
    )


@pytest.mark.parametrize("unit", UNITS)
def test_the_default_optimiser_is_near_every_published_cell(unit):
    for count, published in zip(memo["N_UNITS"], memo["TABLE_1"][unit], strict=True):
        assert table_1(unit, count, "auto") <= 2.5 * published


@pytest.mark.parametrize("unit", UNITS)
def test_the_random_step_with_many_units(unit):
    assert table_1(unit, 8, "random_step") <= 0.015
    assert table_1(unit, 16, "random_step") <= 0.006


@pytest.mark.parametrize(
    ("task", "models", "low", "high"),
    [
        ("h", [1], 0.002, 0.03),
        ("h", [2], 0, 0.002),
        ("h", [3], 0, 1e-5),
        ("h", [4], 0, 1e-4),
        ("h", [6, 7], 0, 1e-3),
        ("h", [5, 8], 0, 0.4),
        ("gabor", [1], 0.004, 0.06),
        ("gabor", [2], 0.3, 2.5),
        ("gabor", [3, 6], 10, np.inf),
        ("gabor", [4, 7], 1, 25),
        ("gabor", [8], 0, 0.6),
    ],
)
def test_the_errors_of_the_eight_models(task, models, low, high):
    for model in models:
        assert low <= np.median(table_3(task, model)) <= high


@pytest.mark.parametrize(
    ("task", "best_first", "draws"),
    [
        ("h", [3, 2, 1], 19),
        ("gabor", [1, 2, 3], 19),
        ("gabor", [4, 3], 16),
        ("gabor", [7, 6], 16),
        ("gabor", [5, 3], 16),
    ],
)
def test_the_orderings_of_the_models(task, best_first, draws):
    errors = [table_3(task, model) for model in best_first]
    assert np.all(np.diff(errors, axis=0) > 0, axis=0).sum() >= draws


def test_the_figures_are_drawn(tmp_path):
    memo["save_figures"](tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"sine.png", "h.png", "gabor.png"}
