import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import cgrn
from cgrn.errors import InputError

QUICK = [cgrn.RegularizationNetwork, cgrn.AdditiveNetwork, cgrn.HyperBF]
ALL = [*QUICK, cgrn.RidgeNetwork, cgrn.LayeredNetwork, cgrn.AutoNetwork]


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.fixture
def random():
    return np.random.default_rng(0)


def table(random, n):
    X = pd.DataFrame({"p": 10 ** random.uniform(2, 6, n), "alpha": random.uniform(-180, 180, n)})
    X["gas"] = random.choice(["air", "argon", "neon"], n)
    X["day"] = pd.Timestamp("2021-03-01") + pd.to_timedelta(random.uniform(0, 9, n), "D")
    factors = X.gas.map({"air": 1.0, "argon": 3.0, "neon": 0.5}).to_numpy(float)
    days = (X.day - pd.Timestamp("2021-03-01")) / pd.Timedelta("1D")
    return X, np.asarray(X.p**0.5 * factors * np.exp(np.sin(np.radians(X.alpha)) + days / 9))


@pytest.mark.parametrize("kind", ALL)
def test_every_estimator_takes_every_kind_into_its_network(kind, random):
    (X, y), (Q, truth) = table(random, 120), table(random, 100)
    model = kind(inputs={"p": "log", "alpha": cgrn.Periodic(360)}, outputs="log").fit(X, y)
    predicted, bars = model.predict(Q, return_std=True)
    assert rms(predicted / truth - 1) < 0.03
    assert np.all((bars > 0) & (bars < 0.3 * truth))
    assert model.error_estimate_ < 0.1 * y.std()

    network = cgrn.Network.from_bytes(model.network_.to_bytes())
    assert_allclose(network(Q), predicted, rtol=1e-9)
    assert_allclose(np.median(network.jacobian(Q)[:, 0] * Q.p / truth), 0.5, rtol=0.03)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(Q, return_std=True)[1], bars)

    other = Q.assign(
        alpha=Q.alpha + 720, day=Q.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    )
    assert_allclose(model.predict(other), predicted, rtol=1e-7)
    assert_allclose(model.predict(pl.from_pandas(Q)), predicted, rtol=1e-7)


@pytest.mark.parametrize("kind", QUICK)
def test_an_angle_has_no_seam(kind, random):
    x = random.uniform(-180, 180, (200, 1))
    y = np.sin(2 * np.radians(x[:, 0]) + 1) + 0.05 * random.normal(size=200)
    network = kind(inputs=cgrn.Periodic(360)).fit(x, y).network_
    for seam in 0, 180:
        sides = np.array([[seam - 1e-7], [seam - 360 + 1e-7]])
        assert_allclose(*network(sides), atol=1e-7)
        assert_allclose(*network.jacobian(sides), atol=1e-7)
    assert rms(network(x) - np.sin(2 * np.radians(x[:, 0]) + 1)) < 0.025


@pytest.mark.parametrize("kind", QUICK)
def test_a_sphere_is_as_good_as_x_y_z_and_a_pole_has_one_value(kind, random):
    xyz = random.normal(size=(500, 3))
    xyz /= np.linalg.norm(xyz, axis=1, keepdims=True)
    X = np.degrees(np.c_[np.arctan2(xyz[:, 1], xyz[:, 0]), np.arcsin(xyz[:, 2])])
    f = np.sin(3 * xyz[:, 0]) + xyz[:, 2] ** 2
    y = f[:200] + 0.02 * random.normal(size=200)
    model = kind(inputs={(0, 1): "sphere"}).fit(X[:200], y)
    by_hand = rms(kind().fit(xyz[:200], y).predict(xyz[200:]) - f[200:])
    assert rms(model.predict(np.add(X[200:], [360, 0])) - f[200:]) < 1.1 * by_hand
    assert np.ptp(model.predict([[0, 90], [77, 90], [-180, 90]])) == 0


def test_levels_are_shrunk_as_in_the_closed_form_of_a_balanced_design(random):
    levels, each = 30, 4
    codes = np.repeat(np.arange(levels), each)
    y = random.normal(size=levels)[codes] + random.normal(size=len(codes))
    model = cgrn.AdditiveNetwork(inputs="category").fit(7 * codes[:, None], y)
    means = y.reshape(levels, each).mean(axis=1)
    within = y.reshape(levels, each).var(axis=1, ddof=1).mean()
    kept = 1 - within / (each * means.var(ddof=1))
    expected = y.mean() + kept * (means - y.mean())
    assert_allclose(model.predict(7 * np.arange(levels)[:, None]), expected, atol=0.01)
    assert_allclose(model.components_[0]([[14]]), expected[2] - y.mean(), atol=0.01)
    assert 0.2 < model.component_std(0, [14])[0] < 0.7


@pytest.mark.parametrize("kind", QUICK)
def test_the_names_of_levels_do_not_matter(kind, random):
    X, y = table(random, 90)
    renamed = X.assign(gas=X.gas.map({"air": "z", "argon": "a", "neon": "m"}))
    first, second = (kind().fit(one, np.log(y)).predict(one) for one in (X, renamed))
    assert rms(first - second) < 0.01 * np.log(y).std()


@pytest.mark.parametrize("kind", QUICK)
def test_bounds_hold_far_away_with_samples_on_them(kind, random):
    X = random.random((150, 2))
    y = (3 * X[:, 0] - 1).clip(0, 1)
    model = kind(outputs=cgrn.Bounded(0, 1)).fit(X, y)
    values = model.network_(random.normal(size=(500, 2)) * np.geomspace(1, 1e200, 500)[:, None])
    assert 0 <= values.min() <= values.max() <= 1
    assert rms(model.predict(X) - y) < 0.01


@pytest.mark.parametrize("noise", [lambda x: 0.7 + 0 * x, lambda x: 0.1 + x])
def test_a_logarithm_predicts_the_mean_of_noisy_data(noise, random):
    x, q = random.random((20_000, 1)), np.array([[0.1], [0.5], [0.9]])
    y = np.exp(x + noise(x) * random.normal(size=x.shape))[:, 0]
    model = cgrn.AdditiveNetwork(outputs="log").fit(x, y)
    assert_allclose(model.predict(q), np.exp(q + noise(q) ** 2 / 2)[:, 0], rtol=0.05)


@pytest.mark.parametrize("start", [0, -180])
@pytest.mark.parametrize("kind", QUICK)
def test_a_heading_crosses_its_seam(kind, start, random):
    x = random.random((150, 1))
    y = (500 * x[:, 0] + random.normal(size=150) - start) % 360 + start
    model = kind(outputs=cgrn.Periodic(360)).fit(x, y)
    predicted, bars = model.predict(x, return_std=True)
    assert start <= predicted.min() <= predicted.max() < start + 360
    assert abs((predicted - 500 * x[:, 0] + 180) % 360 - 180).max() < 3
    assert 0.7 < model.error_estimate_ < 2
    assert 0.05 < np.median(bars) < 1.5


def test_a_time_of_day_is_periodic(random):
    X = pd.DataFrame({"t": pd.date_range("2021-01-01", periods=100, freq="77min")})
    y = np.cos(2 * np.pi * (X.t.dt.hour + X.t.dt.minute / 60) / 24)
    model = cgrn.AdditiveNetwork(inputs=cgrn.Periodic(datetime.timedelta(days=1))).fit(X, y)
    assert_allclose(
        model.predict(pd.DataFrame({"t": [pd.Timestamp("2030-05-05 12:00")]})), -1, 1e-3
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": {"a": "log"}}, "Column 'a' of `X` must be positive.* row 2"),
        ({"inputs": {("a", "b"): "sphere"}}, "Column 'b' .* latitude, but is 95 in row 3"),
        ({"outputs": "log"}, "`y` must be positive.* row 0"),
        ({"outputs": cgrn.Bounded(0, 2)}, "at most 2.0, but is 3 in row 3"),
        ({"inputs": {"c": "log"}}, "names 'c', which is not a column: they are 'a', 'b'"),
        ({"inputs": {"a": "log", 0: "linear"}}, "twice"),
        ({"inputs": {"a": "sphere"}}, "a sphere takes two columns"),
        ({"inputs": "logarithm"}, "must be one of"),
        ({"inputs": ["log"]}, "must list 2 kinds"),
        ({"outputs": "category"}, "must be one of"),
    ],
)
def test_what_a_kind_forbids_is_named(options, message):
    X = pd.DataFrame({"a": [1, 2, 0, 4], "b": [0, 10, 20, 95]})
    with pytest.raises(ValueError, match=message):
        cgrn.RegularizationNetwork(**options).fit(X, np.arange(4))


def test_forbidden_queries_are_named(random):
    X, y = table(random, 40)
    model = cgrn.RegularizationNetwork(inputs={"p": "log"}).fit(X, y)
    with pytest.raises(InputError, match="'gas' of `X` holds 'xenon' in row 0"):
        model.predict(X.assign(gas="xenon"))
    with pytest.raises(InputError, match="'p' of `X` must be positive"):
        model.predict(X.assign(p=0.0))
    with pytest.raises(InputError, match="must be"):
        model.predict(X[X.columns[::-1]])


@pytest.mark.parametrize(("column", "value"), [(0, 0), (0, -1), (1, 0.5), (1, 3), (3, 90.001)])
def test_a_forbidden_value_beside_the_data_is_named_in_a_plain_array(column, value, random):
    X = random.random((200, 4)) * [1, 0, 360, 20] + [1e-9, 0, 0, 70]
    X[:, 1], X[0, 3] = random.integers(3, size=200), 90
    kinds = {0: "log", 1: "category", (2, 3): "sphere"}
    model = cgrn.RegularizationNetwork(inputs=kinds).fit(X, X[:, 1] + X[:, 3] / 20)
    assert_allclose(model.predict(X[:3]), model.predict(X[:3].tolist()), rtol=1e-12)
    X[0, column] = value
    with pytest.raises(InputError, match=f"Column {column} of `X` must be"):
        model.predict(X[:1])


def test_text_that_is_no_category_is_not_taken_for_one(random):
    x = random.random(40)
    X = pd.DataFrame({"x": x.astype(str)})
    assert cgrn.AdditiveNetwork().fit(X, x).inputs_ == ("linear",)
    with pytest.raises(InputError, match="holds numbers, but 'n/a' in row 7"):
        cgrn.AdditiveNetwork().fit(X.assign(x=X.x.where(X.index != 7, "n/a")), x)
    with pytest.raises(InputError, match="another text in every row"):
        cgrn.AdditiveNetwork().fit("run " + X, x)


def test_linear_maps_pass_through_inputs_but_not_outputs(random):
    X, y = table(random, 60)
    model = cgrn.RegularizationNetwork(inputs={"p": "log"}).fit(X, y)
    assert_allclose(model.operator(X) @ y, model.predict(X), 1e-6)
    assert_allclose(model.dual_kernels(X) @ y, model.predict(X), 1e-6)
    assert_allclose(model.refit(2 * y)(X), 2 * model.predict(X), 1e-6)
    model.set_params(outputs="log").fit(X, y)
    assert rms(model.loo_residuals() / y) < 0.5
    for call, argument in (model.operator, X), (model.dual_kernels, X), (model.refit, y):
        with pytest.raises(InputError, match="linear in y"):
            call(argument)


@pytest.mark.parametrize("kind", [cgrn.RegularizationNetwork, cgrn.HyperBF])
def test_gradients_pass_through_the_kinds(kind, random):
    def f(X):
        y = X[:, 0] ** 0.5 * np.exp(np.sin(np.radians(2 * X[:, 1])))
        return y, y[:, None] * np.c_[0.5 / X[:, 0], np.radians(2) * np.cos(np.radians(2 * X[:, 1]))]

    X, Q = (np.c_[10 ** random.uniform(0, 3, n), random.uniform(0, 360, n)] for n in (25, 200))
    model = kind(inputs=["log", cgrn.Periodic(360)], outputs="log")
    plain = rms(np.log(model.fit(X, f(X)[0]).network_(Q) / f(Q)[0]))
    assert rms(np.log(model.fit(X, f(X)[0], gradients=f(X)[1]).network_(Q) / f(Q)[0])) < plain / 2


def drag(x):
    return 24 / x[:, 0] + 6 / (1 + x[:, 0] ** 0.5) + 0.4


@pytest.mark.parametrize("kind", [*QUICK, cgrn.KernelRegression])
@pytest.mark.parametrize("offset", [0, -1e4])
def test_an_input_over_decades_gets_a_logarithm(kind, offset):
    x, q = (np.geomspace(0.1, 1e6, n)[:, None] for n in (90, 301))
    model = kind().fit(x + offset, np.log10(drag(x)))
    assert abs(model.predict(q + offset) - np.log10(drag(q)))[5:].max() < 0.02
    assert np.isfinite(model.predict([[offset - 5.0]]))


def test_logarithms_are_taken_only_where_they_help(random):
    X = random.lognormal(size=(300, 2))
    line = cgrn.HyperBF().fit(X, X @ [1, 2] + 5 + 0.1 * random.normal(size=300))
    assert line.inputs_ + line.outputs_ == ("linear",) * 3
    x = np.geomspace(0.01, 1e4, 80)[:, None]
    assert cgrn.HyperBF().fit(x, drag(x)).outputs_ == ("log",)
    assert cgrn.RegularizationNetwork().fit(x, drag(x)).outputs_ == ("linear",)
    assert cgrn.AdditiveNetwork(normalize=False).fit(x, drag(x)).inputs_ == ("linear",)
