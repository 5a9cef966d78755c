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
        "approximate",
        "choosing",
        "error-bars",
        "fitting",
        "gradients",
        "kinds",
        "large-data",
        "models",
        "networks",
    ],
)
def test_the_examples_of_a_page_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks(name, "python"), {})


def test_the_maps_page_draws_its_picture(tmp_path, run_python):
    run_python(
        blocks("maps", "python"),
        MPLBACKEND="agg",
        PYTHONWARNINGS="error::UserWarning,ignore::DeprecationWarning",
    )
    assert imread(tmp_path / "plots.png").shape == imread(ROOT / "docs" / "plots.png").shape


def run_commands(name, folder):
    """Return what a page's commands print."""
    # Wheels are tested with nothing of the system's on the PATH.
    if not (shell := shutil.which("sh", path=os.defpath)):
        pytest.skip("needs a POSIX shell")
    commands = 'set -e\npython() { "$PYTHON" "$@"; }\ncgrn() { python -m cgrn "$@"; }\n'
    result = subprocess.run(
        [shell, "-c", commands + blocks(name, "sh")],
        cwd=folder,
        env=os.environ | {"PYTHON": sys.executable, "PATH": os.defpath},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_command_line_page_runs_and_prints_what_it_shows(tmp_path):
    assert blocks("command-line", "text") in run_commands("command-line", tmp_path)


def test_the_three_tasks_of_the_readme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for table in ROOT.glob("examples/*.csv"):
        shutil.copy(table, tmp_path)
    exec(blocks("../README", "python"), {})
    assert "whole groups" in run_commands("../README", tmp_path)
    assert {"friction.c", "drag.c", "survey.nc", "survey.png"} <= set(os.listdir())


@pytest.mark.parametrize(
    "module", [cgrn.estimators.regularization, cgrn.model.kernels, cgrn.multipole.network]
)
def test_the_examples_in_docstrings_hold(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
