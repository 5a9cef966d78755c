import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import settings

settings.register_profile("cgrn", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("cgrn")


@pytest.fixture
def run_python(tmp_path):
    """Run code in a new interpreter in `tmp_path`, with extra environment variables."""

    def run(code, *, check=True, **environment):
        result = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,  # only so that a deadlock fails instead of hanging
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    return run
