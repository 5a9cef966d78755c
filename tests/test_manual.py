"""The manual's examples run, its links lead somewhere, and imports follow the layers."""

import ast
import doctest
import re
from pathlib import Path

import pytest

import cgrn.estimators.regularization
import cgrn.model.kernels

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LAYERS = ["_native", "model", "fitting", "estimators"]
FIRST_USERS = {"scipy": "fitting", "sklearn": "estimators"}


@pytest.mark.parametrize(
    "name", ["../README", "fitting", "hyperbf", "networks", "scipy", "additive-and-ridge", "linear"]
)
def test_the_examples_of_a_page_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


@pytest.mark.parametrize("module", [cgrn.estimators.regularization, cgrn.model.kernels])
def test_the_examples_in_docstrings_hold(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    above = LAYERS[LAYERS.index(layer) + 1 :]
    banned = [f"cgrn.{name}" for name in above]
    banned += [library for library, user in FIRST_USERS.items() if user in above]
    for path in (ROOT / "cgrn" / layer).rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None) or node.names[0].name
                assert not module.startswith(tuple(banned)), path
