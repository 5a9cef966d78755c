import os
import shutil
import signal
import subprocess
import sys
import textwrap
import threading

import pytest
from hypothesis import settings

settings.register_profile("cgrn", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("cgrn")


@pytest.fixture(scope="session")
def tool():
    """Return the path of a program, looking beside Python first, or skip the test."""

    def find(name):
        folders = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        return shutil.which(name, path=folders) or pytest.skip(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def cc(tool):
    """The path of the C compiler. Without one, the test is skipped."""
    if sys.platform == "win32":
        pytest.skip("needs a Unix compiler")
    return tool("cc")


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


@pytest.fixture
def interrupt_when():
    """Press Ctrl-C from another thread, which needs the GIL, as soon as a condition holds."""
    finished = threading.Event()

    def watch(condition):
        while not finished.wait(0.001):
            if condition():
                signal.raise_signal(signal.SIGINT)
                return

    # A shell's background job starts with the signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda condition: threading.Thread(target=watch, args=[condition]).start()
    finished.set()
    signal.signal(signal.SIGINT, handler)
