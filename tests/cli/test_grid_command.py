"""`cgrn grid` writes what `cgrn.grid` returns, in a file that SciPy's reader opens."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray
from numpy.testing import assert_allclose

import cgrn


def read(path):
    return xarray.load_dataset(path, engine="scipy")


def test_the_file_holds_the_grid(cli, drag):
    line = "grid m.cgrn -o g.nc --spacing 5 angle=1 --bounds speed=-10,30 --slopes"
    assert "INPUT=VALUE" in cli(line).err
    assert cli(line.replace(" 5 ", " speed=5 ")).status == 0
    expected = cgrn.grid(cgrn.load("m.cgrn"), [5, 1], {"speed": (-10, 30)}, slopes=True)
    assert read("g.nc").equals(expected)
    assert expected.drag.sel(speed=-10).isnull().all()


def test_any_names_levels_and_times_are_written(cli):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"u (m/s)": rng.random(80), "gas": rng.choice(["CO₂", "a=b"], 80)})
    X["double"] = pd.Timestamp("2040-01-01") + pd.to_timedelta(rng.uniform(0, 5, 80), "D")
    y = (X["u (m/s)"] + (X.gas == "CO₂")).rename("Δp")
    cgrn.AdditiveNetwork().fit(X, y).network_.save("m.cgrn")
    assert cli("grid m.cgrn -o g.nc --spacing 0.25 1d").status == 0
    grid = read("g.nc")
    assert (grid.p.long_name, grid.u_m_s.long_name) == ("Δp", "u (m/s)")
    at = {"gas": "CO₂", "double_": "2040-01-03", "u_m_s": 0.5}
    assert_allclose(grid.p.sel(at), 1.5, atol=1e-3)
    assert cli("grid m.cgrn -o g.nc --shape 3 --at gas=a=b double=2040-01-02").status == 0
    assert_allclose(read("g.nc").p, read("g.nc").u_m_s, atol=1e-3)
    assert "must be a date" in cli("grid m.cgrn -o g.nc --bounds double=2040,2041").err


def test_only_a_grid_of_ours_is_replaced(cli, drag):
    xarray.Dataset({"z": ("x", [1.0])}).to_netcdf("measured.nc", engine="scipy")
    assert "is not a grid from cgrn" in cli("grid m.cgrn -o measured.nc").err
    assert list(read("measured.nc")) == ["z"]


def test_the_grid_of_a_fit_follows_its_policy(cli, drag):
    layout = " --shape 3 --bounds speed=0,60 --no-blank"
    fit = "fit t.csv --target drag -o m.cgrn --model regularization --outside clamp --grid a.nc"
    assert cli(fit + layout).status == cli("grid m.cgrn -o b.nc" + layout).status == 0
    assert_allclose(read("a.nc").drag, read("b.nc").drag)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o g.csv", "must end in .nc"),
        ("-o g.nc --spacing 1e-8", "GiB"),
        ("-o g.nc --spacing fine", "must be a finite number"),
        ("-o g.nc --at height=1", "speed, angle"),
        ("-o g.nc --bounds speed=1", "INPUT=LOW,HIGH"),
    ],
)
def test_a_refusal_leaves_an_earlier_file(cli, drag, words, message):
    assert cli("grid m.cgrn -o g.nc --shape 3").status == 0
    earlier = Path("g.nc").read_bytes()
    result = cli(f"grid m.cgrn {words}")
    assert result.status
    assert message in result.err
    assert Path("g.nc").read_bytes() == earlier


def test_plot_takes_the_options_of_its_kind(cli, drag):
    assert cli("plot m.cgrn -o p.svg --cmap magma --levels 0 100 400 --no-centers").status == 0
    assert "#fc" in Path("p.svg").read_text()  # magma's pale end
    assert "is for --kind surface" in cli("plot m.cgrn -o p.svg --kind slices --cmap magma").err
