"""The examples of docs/examples.md run, do what that page says, and are quoted as they are."""

import re
import runpy
import textwrap
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


def test_the_page_quotes_the_examples():
    page = (ROOT / "docs" / "examples.md").read_text(encoding="utf-8")
    sources = "".join(path.read_text(encoding="utf-8") for path in EXAMPLES.glob("*.py"))
    excerpts = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert excerpts
    for excerpt in excerpts:
        assert excerpt in sources or textwrap.indent(excerpt, "    ") in sources


def test_the_surrogate_follows_the_reactor_through_its_ignition(capsys):
    runpy.run_path(str(EXAMPLES / "surrogate_ode.py"), run_name="__main__")
    first, last, error = map(float, re.findall(r"(\S+) K", capsys.readouterr().out))
    assert last - first > 50
    assert 0 < error < 0.1


class TestMeshMorphing:
    @pytest.fixture
    def example(self):
        return runpy.run_path(str(EXAMPLES / "mesh_morphing.py"))

    @staticmethod
    def cell_areas(nodes):
        """Half the cross product of each cell's diagonals."""
        turned = np.roll(nodes, -1, axis=1)
        u, v = turned[1:] - nodes[:-1], turned[:-1] - nodes[1:]
        return (u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]) / 2

    def test_the_last_mesh_is_scipys_and_no_cell_folds(self, example):
        nodes = example["make_mesh"]()
        *_, (moved, area_ratios) = example["morph"](nodes)
        shift = example["wing_displacement"](nodes[0], example["PITCHES"][-1])
        peer = RBFInterpolator(np.vstack([nodes[0], nodes[-1]]), np.vstack([shift, 0 * shift]))
        assert_allclose((moved - nodes).reshape(-1, 2), peer(nodes.reshape(-1, 2)), atol=1e-9)
        ratios = self.cell_areas(moved) / self.cell_areas(nodes)
        assert ratios.min() > 0.5
        assert_allclose([ratios.min(), ratios.max()], np.quantile(area_ratios, [0, 1]), atol=0.05)

    def test_it_draws_the_picture_of_the_page(self, example, tmp_path):
        example["main"](tmp_path / "mesh.png")
        drawn, shown = imread(tmp_path / "mesh.png"), imread(ROOT / "docs" / "mesh-morphing.png")
        assert drawn.mean() == pytest.approx(shown.mean(), abs=0.02)


def test_the_surveys_map_has_far_less_error_than_its_readings(capsys, tmp_path):
    runpy.run_path(str(EXAMPLES / "grid_survey.py"))["main"](tmp_path / "map.png")
    noise, error = map(float, re.findall(r"(\S+) nT", capsys.readouterr().out))
    assert 0 < error < 0.6 < noise
    drawn, shown = imread(tmp_path / "map.png"), imread(ROOT / "docs" / "grid-survey.png")
    assert drawn.mean() == pytest.approx(shown.mean(), abs=0.02)
