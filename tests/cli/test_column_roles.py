"""Categories, dates, kinds, groups, gradients and error bars give what they give in Python."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xarray

import cgrn
from cgrn import RegularizationNetwork

FIT = "fit t.csv --target z -o m.cgrn --model regularization"


@pytest.fixture
def runs(cli):
    random = np.random.default_rng(0)
    x, y, gas = random.random(40), random.random(40), random.choice(["N2", "-He", "dry air"], 40)
    day = [datetime(2024, 1, 1) + timedelta(hours=int(900 * share)) for share in y]
    z = np.exp(np.sin(3 * x) * y)
    slopes = {"zx": 3 * np.cos(3 * x) * y * z, "zy": np.sin(3 * x) * z}
    table = pl.DataFrame({"x": x, "y": y, "gas": gas, "day": day, "z": z} | slopes)
    return table.with_columns(
        line=pl.Series([f"L{k % 5}" for k in range(40)]),
        gear=pl.Series(random.integers(1, 4, 40)),
        is_wet=pl.col("x") > 0.5,
    )


def predictions(result):
    assert result.status == 0, result.err
    return pl.read_csv(result.out.encode())["z_predicted"].to_numpy()


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_categories_and_dates_need_no_option(cli, runs, ending):
    table = runs.select("x", "gas", "day", "z")
    getattr(table, f"write_{ending}")(f"t.{ending}")
    assert "gas (category), day (time" in cli(FIT.replace("csv", ending)).out
    expected = RegularizationNetwork().fit(table.drop("z"), table["z"]).predict(table.drop("z"))
    np.testing.assert_allclose(predictions(cli(f"predict m.cgrn t.{ending}")), expected, rtol=1e-9)
    cli(f"predict m.cgrn t.{ending} -o p.csv")
    np.testing.assert_allclose(predictions(cli("predict m.cgrn p.csv")), expected, rtol=1e-9)


def test_a_missing_level_has_no_answer_and_an_unknown_one_is_named(cli, runs):
    runs.select("x", "gas", "day", "z").write_csv("t.csv")
    cli(FIT)
    Path("q.csv").write_text("x,gas,day\n0.5,,2024-01-09\n0.5,N2,\n0.5,n2,2024-01-09\n")
    assert np.isnan(predictions(cli("predict m.cgrn q.csv"))).tolist() == [True, True, False]
    Path("q.csv").write_text("x,gas,day\n0.5,Ar,2024-01-09\n")
    assert "row 2, column 2 ('gas'): 'Ar' is not one of" in cli("predict m.cgrn q.csv").err


def test_a_model_fitted_in_python_takes_booleans_and_durations(cli, runs):
    X = runs.select("is_wet", wait=pl.duration(seconds=(pl.col("y") * 9000).cast(int)))
    model = RegularizationNetwork(inputs={"is_wet": "category"}).fit(X, runs["z"])
    model.network_.save("m.cgrn")
    Path("q.csv").write_text("is_wet,wait\nTRUE,1:00:30\nfalse,0:10\n")
    expected = model.network_([[1, 3630], [0, 600]])
    np.testing.assert_array_equal(predictions(cli("predict m.cgrn q.csv")), expected)


@pytest.mark.parametrize(
    ("columns", "kinds", "inputs", "outputs"),
    [
        ("x y", "X=log y=periodic:1 z=log", {"x": "log", "y": cgrn.Periodic(1)}, {"z": "log"}),
        ("x y", "x,y=sphere z=bounded:0", {("x", "y"): "sphere"}, {"z": cgrn.Bounded(0)}),
        ("x gear", "gear=category", {"gear": "category"}, "auto"),
        ("x day", "day=periodic:86400", {"day": cgrn.Periodic(timedelta(days=1))}, "auto"),
    ],
)
def test_kinds_reach_the_estimator(cli, runs, columns, kinds, inputs, outputs):
    runs.write_csv("t.csv")
    assert cli(f"{FIT} --inputs {columns} --kinds {kinds}").status == 0
    X = runs.select(columns.split())
    expected = RegularizationNetwork(inputs=inputs, outputs=outputs).fit(X, runs["z"]).predict(X)
    np.testing.assert_allclose(predictions(cli("predict m.cgrn t.csv")), expected, rtol=1e-9)


def test_groups_weights_and_gradients_are_no_inputs_and_reach_the_fit(cli, runs):
    runs.drop("gas", "day", "is_wet").write_csv("t.csv")
    result = cli(f"{FIT} --groups line --weights gear --gradients zx zy")
    X, slopes = runs.select("x", "y"), runs.select("zx", "zy").to_numpy()
    model = RegularizationNetwork().fit(X, runs["z"], runs["gear"], slopes, runs["line"])
    assert cgrn.load("m.cgrn").to_bytes() == model.network_.to_bytes()
    assert model.error_note_ in result.out
    assert f"{model.error_estimate_:.4g}" in result.out
    assert "--gradients needs 2 columns" in cli(f"{FIT} --inputs x y --gradients zx").err


def test_fit_writes_error_bars(cli, runs):
    runs.select("x", "y", "z").write_csv("t.csv")
    Path("q.csv").write_text("id,y,x\na,0.5,0.25\nb,,1\n")
    cli(f"{FIT} --queries q.csv --keep id --predictions p.csv --grid g.nc --shape 7")
    model = RegularizationNetwork().fit(runs.select("x", "y").to_numpy(), runs["z"])
    written = pl.read_csv("p.csv")
    assert written.columns == ["id", "x", "y", "z_predicted", "z_std"]
    np.testing.assert_allclose(written.row(0)[3:], np.ravel(model.predict([[0.25, 0.5]], True)))
    assert written.row(1) == ("b", 1, None, None, None)
    middle = xarray.load_dataset("g.nc").isel(x=3, y=3)
    std = model.predict([[middle.x.item(), middle.y.item()]], return_std=True)[1]
    assert middle.z_std.item() == pytest.approx(std[0])


@pytest.mark.filterwarnings("default")
def test_a_wild_value_is_named_by_the_file_s_count(cli, runs):
    lines = runs.select("x", "y", "z").write_csv().splitlines()
    lines[5:5] = ["", "0.1,0.2,", "0.3,0.3,-9999"]
    Path("t.csv").write_text("title\n" + "\n".join(lines))
    result = cli(FIT)
    failed, wild = result.err.splitlines()
    assert "1 failed run, row 8" in failed
    assert "t.csv: Row 9 " in wild
    assert "41, of which 1 set aside" in result.out
