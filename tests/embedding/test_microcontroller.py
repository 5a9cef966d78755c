"""float32 exports on a bare Cortex-M4F, under emulation."""

from pathlib import Path

import pytest
from random_kinds import network_of_kinds

PROGRAM, MEMORY = (Path(__file__).with_name(f"cortex_m4.{suffix}") for suffix in ("c", "ld"))
FLAGS = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Wall", "-Werror"]
EMULATION = ["-M", "mps2-an386", "-nographic", "-semihosting", "-kernel", "a.out"]


@pytest.fixture
def measure(run, tool, tmp_path):
    """Run the self-test. Return the program's bytes of flash, and of stack for each call."""

    def measure(network, level):
        def arm(program, *arguments):
            return run(tool(f"arm-none-eabi-{program}"), *arguments, cwd=tmp_path).stdout

        network.export_c(tmp_path / "model", dtype="float32")
        arm("gcc", *FLAGS, level, "-c", "model.c")
        # No heap, environment, atomics, libm or software doubles.
        assert set(arm("nm", "-u", "model.o").split()) <= {"U", "memset", "memcpy"}
        arm("gcc", *FLAGS, "-Os", "-I.", "-nostartfiles", "-T", MEMORY, PROGRAM, "model.o")
        flash, data = map(int, arm("size", "a.out").splitlines()[1].split()[:2])
        assert data == 0
        printed = run(
            tool("qemu-system-arm"), *EMULATION, cwd=tmp_path, timeout=60, input=""
        ).stderr
        calls = "value", "batch", "jacobian", "self_test", "hessian"
        return flash, dict(zip(calls, map(int, printed.split()), strict=True))

    return measure


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_two_layers_of_sixteen_fit_a_small_processor(measure, make_layers, level):
    flash, stack = measure(make_layers(6, (16, 16)), level)
    assert flash <= 8000
    assert stack.pop("hessian") <= 1024
    assert max(stack.values()) <= 512


def test_every_kind_of_term_and_transform_runs(measure, mixed_network):
    network = mixed_network.replace(bounds=3 * [(1, 2)], inputs="log", outputs=("linear", "log"))
    _, stack = measure(network, "-Os")
    assert max(stack.values()) <= 4096


def test_every_kind_of_column_runs(measure):
    _, stack = measure(network_of_kinds(kernels=["gaussian"]), "-Os")
    assert stack["value"] <= 1024
    assert max(stack.values()) <= 4096
