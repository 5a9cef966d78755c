"""An export tests the region as Python does."""

from pathlib import Path

import numpy as np
import pytest
from random_regions import network_with_region, queries

PROBE = Path(__file__).with_name("contains.c")
STRICT = ["-O0", "-Wall", "-Wextra", "-Wpedantic", "-Wdouble-promotion", "-Werror"]


@pytest.mark.parametrize(("dtype", "real"), [("float64", "double"), ("float32", "float")])
def test_it_contains_the_same_points(run, cc, tmp_path, dtype, real):
    network, x = network_with_region(), queries(2000)
    _, source = network.export_c(tmp_path / "model", dtype=dtype)
    run(cc, *STRICT, f"-DREAL={real}", "-I.", PROBE, source, "-lm", cwd=tmp_path)
    output = run(tmp_path / "a.out", input=x.tobytes(), text=False).stdout
    is_inside, is_nan = np.frombuffer(output, np.bool_).reshape(-1, 2).T
    assert np.array_equal(is_inside, network.contains(x))
    assert np.array_equal(is_nan, ~is_inside)
