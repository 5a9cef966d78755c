"""The benchmarks' corpus records jobs, and flags just those that became worse."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not (ROOT / "benchmarks").exists(), reason="not in the sdist")


@pytest.fixture
def corpus(tmp_path):
    """Run the command where the checkout's cgrn/ cannot be imported."""
    for folder in "benchmarks", "asv_benchmarks":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    command = sys.executable, "-m", "benchmarks", "corpus"
    options = {"cwd": tmp_path, "env": os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}, "text": True}
    return lambda *words: subprocess.run([*command, *words], capture_output=True, **options)


def test_a_record_has_the_chosen_jobs_on_the_processors_own_kernels(corpus, tmp_path):
    assert corpus("interpolator/tiny", "--output", "record.json").returncode == 0
    record = json.loads((tmp_path / "record.json").read_text())
    assert list(record["jobs"]) == ["interpolator/tiny"]
    assert record["jobs"]["interpolator/tiny"]["error"] == pytest.approx(9.9, abs=0.05)  # SciPy's
    assert "Nehalem" not in record["machine"]


def test_a_comparison_flags_what_is_worse_than_allowed(corpus, tmp_path):
    after = {
        "within": {"error": 1.019, "seconds": 1.09},
        "better": {"error": 0.5, "seconds": 0.5},
        "rougher": {"error": 1.021, "seconds": 1},
        "slower": {"error": 1, "seconds": 1.11},
        "nan": {"error": float("nan"), "seconds": 1},
        "failed": {"failure": "ValueError()"},
    }
    before = {name: {"error": 1, "seconds": 1} for name in after}
    for name, jobs in ("before", before), ("after", after):
        (tmp_path / name).write_text(json.dumps({"machine": "", "clock": "", "jobs": jobs}))
    process = corpus("--compare", "before", "after")
    assert process.returncode == 1
    assert process.stdout.splitlines()[-1].endswith("4 worse: rougher slower nan failed")
