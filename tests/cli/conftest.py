from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from cgrn import RegularizationNetwork
from cgrn.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command in `tmp_path`: the words of a line, and then any others as they are."""
    monkeypatch.chdir(tmp_path)

    def run(line, *words):
        try:
            status = main([*line.split(), *words])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def save_table(tmp_path):
    def save(header, *columns, name="t.csv"):
        np.savetxt(
            tmp_path / name, np.column_stack(columns), "%.17g", ",", header=header, comments=""
        )

    return save


@pytest.fixture
def drag(cli, save_table):
    """Write t.csv and m.cgrn, of speed, angle and drag, and return the samples."""
    X = np.random.default_rng(0).random((40, 2)) * [30, 8]
    y = X[:, 0] ** 2 * np.cos(X[:, 1] / 5)
    save_table("speed,angle,drag", X, y)
    network = RegularizationNetwork().fit(X, y).network_
    network.replace(input_names=["speed", "angle"], output_names=["drag"]).save(Path("m.cgrn"))
    return X, y
