"""The manual's examples run, and its links lead somewhere."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

import cgrn.estimators.regularization
import cgrn.model.kernels
import cgrn.multipole.network

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(name, language):
    text = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    examples = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert examples
    return "".join(examples)


@pytest.mark.parametrize(
    "name",
    [
        "../README",
        "approximate",
        "fitting",
        "hyperbf",
        "networks",
        "scipy",
        "additive-and-ridge",
        "layers",
        "linear",
        "large-data",
        "choosing",
        "dask",
    ],
)
def test_the_examples_of_a_page_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks(name, "python"), {})


def test_the_plots_page_draws_its_picture(tmp_path, run_python):
    run_python(
        blocks("plots", "python"),
        MPLBACKEND="agg",
        PYTHONWARNINGS="error::UserWarning,ignore::DeprecationWarning",
    )
    assert imread(tmp_path / "plots.png").shape == imread(ROOT / "docs" / "plots.png").shape


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_the_command_line_page_runs_and_prints_what_it_shows(tmp_path):
    commands = 'set -e\npython() { "$PYTHON" "$@"; }\ncgrn() { python -m cgrn "$@"; }\n'
    result = subprocess.run(
        ["sh", "-c", commands + blocks("command-line", "sh")],
        cwd=tmp_path,
        env=os.environ | {"PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert blocks("command-line", "text") in result.stdout


@pytest.mark.parametrize(
    "module", [cgrn.estimators.regularization, cgrn.model.kernels, cgrn.multipole.network]
)
def test_the_examples_in_docstrings_hold(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
