"""Plots follow the region of the data, and the kinds of the columns."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates
from numpy.testing import assert_allclose

from cgrn import AdditiveNetwork, Bounded, Periodic, RegularizationNetwork, plot

RANDOM = np.random.default_rng(0)
DAYS = RANDOM.uniform(0, 400, 200)
X = pd.DataFrame(
    {
        "p": 10 ** RANDOM.uniform(0, 4, 200),
        "angle": RANDOM.uniform(-40, 40, 200) % 360,
        "gas": RANDOM.choice(["air", "$neon$"], 200),
        "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(DAYS, "D"),
    }
)
SUM = np.log10(X.p) + np.sin(np.radians(X.angle)) + (X.gas == "air") + DAYS / 400
Y = np.exp(SUM + 0.05 * RANDOM.normal(size=200))


@pytest.fixture(scope="module")
def additive():
    return AdditiveNetwork(inputs={"p": "log", "angle": Periodic(360)}, outputs="log").fit(X, Y)


@pytest.fixture(scope="module")
def ring():
    angle, radius = RANDOM.uniform([0, 0.8], [2 * np.pi, 1], (500, 2)).T
    points = radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    return RegularizationNetwork().fit(points, radius).network_


def test_a_surface_and_its_colours_leave_the_hole_out(ring):
    blanked, whole = (plot.surface(ring, blank=blank).collections[0] for blank in (True, False))
    assert whole.zmin < blanked.zmin
    vertices = np.vstack([path.vertices for path in blanked.get_paths()])
    assert np.hypot(*vertices.T).min() > 0.55


def test_diverging_colours_are_palest_at_nought_on_a_map_to_scale():
    sites = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["easting", "northing"])
    model = RegularizationNetwork().fit(sites, 5 * sites.easting - 1)
    ax = plot.surface(model, cmap="RdBu_r")
    assert (ax.collections[0].norm(0), ax.get_aspect()) == (0.5, 1)
    assert plot.surface(model, cmap="turbo").collections[0].norm(0) < 0.3


@pytest.mark.parametrize("ends", [(11, 12), (3, 29), (1.1e-9, 9e-9), (2e6, 9e8), (0.2, 1e12)])
def test_a_logarithmic_axis_has_numbers_to_read_it_by(additive, ends):
    (ax,) = plot.slices(additive, "p")
    ax.set_xlim(ends)
    shown = [
        t.get_text() for t in ax.get_xticklabels() if ends[0] <= t.get_position()[0] <= ends[1]
    ]
    assert 2 <= len(set(filter(None, shown))) == len(shown) <= 8


def test_a_surface_takes_colours_and_levels(ring):
    ax = plot.surface(ring, cmap="magma", levels=[0.85, 0.9, 0.95], centers=False)
    contours = ax.collections[0]
    assert (contours.cmap.name, contours.extend, len(ax.lines)) == ("magma", "both", 0)
    assert_allclose(contours.levels, [0.85, 0.9, 0.95])
    with pytest.raises(ValueError, match="rising values"):
        plot.surface(ring, levels=[2, 1])


def test_a_slice_is_solid_only_on_the_data(ring):
    (ax,) = plot.slices(ring, 0, at={1: 0})
    x, solid = ax.lines[1].get_data()
    assert np.array_equal(np.isfinite(solid), ring.contains(np.c_[x, 0 * x]))
    assert [patch.get_label() for patch in ax.patches] == ["outside the data"]
    assert ring.contains([ax.lines[-1].get_xdata()[0] for ax in plot.slices(ring)])


def test_components_show_levels_dates_arcs_and_partial_residuals(additive):
    p, angle, gas, when = plot.components(additive, X, Y)
    assert p.get_xscale() == "log"
    assert np.ptp(angle.lines[1].get_xdata()) < 80
    assert [text.get_text() for text in gas.get_xticklabels()] == ["$neon$", "air"]
    assert_allclose(np.diff(gas.lines[0].get_ydata()), 1, atol=0.03)
    x, partial = when.lines[1].get_data()
    assert_allclose(x, dates.date2num(X.when))
    residuals = np.log(Y / additive.predict(X))
    assert_allclose(partial - residuals, (DAYS - DAYS.mean()) / 400, atol=0.03)
    when.figure.draw_without_rendering()
    assert "2025" in [text.get_text() for text in when.get_xticklabels()]


def test_slices_and_surfaces_take_levels_and_dates(additive):
    axes = plot.slices(additive, at={"gas": "air", "when": "2024-06-01"})
    assert axes[0].get_yscale() == "log"
    assert axes[3].lines[-1].get_xdata() == dates.datestr2num("2024-06-01")
    ax = plot.surface(additive, ("p", "angle"), at=[10, 0, "air", np.datetime64("2024-06-01")])
    assert ax.get_title() == "at gas = air, when = 2024-06-01"
    with pytest.raises(ValueError, match="not categories"):
        plot.surface(additive, ("p", "gas"))


def test_a_band_keeps_within_bounds_and_a_line_breaks_at_a_seam():
    x = np.linspace(0, 1, 60)[:, None]
    y = (2 * x[:, 0] - 0.5 + 0.1 * RANDOM.normal(size=60)).clip(0, 1)
    band = plot.curve(RegularizationNetwork(outputs=Bounded(0, 1)).fit(x, y)).collections[0]
    assert np.ptp(band.get_paths()[0].vertices[:, 1]) <= 1
    turning = RegularizationNetwork(outputs=Periodic(360)).fit(x, (300 + 120 * x[:, 0]) % 360)
    assert np.nanmax(abs(np.diff(plot.curve(turning).lines[0].get_ydata()))) < 1


def test_a_map_crosses_the_date_line_to_scale():
    sites = np.c_[(RANDOM.uniform(170, 190, 80) + 180) % 360 - 180, RANDOM.uniform(55, 65, 80)]
    model = RegularizationNetwork(inputs={(0, 1): "sphere"}).fit(sites, sites[:, 1])
    ax = plot.surface(model)
    assert_allclose([np.ptp(ax.get_xlim()), ax.get_aspect()], [20, 2], rtol=0.1)
