"""Pickles of earlier releases open whole, and new ones hold only plain state."""

import io
import pickle
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pickled_cases import CASES, answers, far_rounding

import cgrn

ARCHIVES = sorted((Path(__file__).parents[1] / "fixtures" / "pickles").glob("*.zip"))
STORED = [
    pytest.param(path, name, id=f"{path.stem}-{name}")
    for path in ARCHIVES
    for name in zipfile.Path(path).root.namelist()
    if name.endswith(".pickle")
]


def assert_same_answers(model, expected, rtol, rounding=0):
    found = answers(model)
    assert set(expected) <= set(found)
    for question, answer in expected.items():
        if answer.dtype.kind in "fc":
            scale = np.nan_to_num(abs(answer)).max(initial=0)
            atol = rtol * scale + (rounding if question == "far" else 0)
            assert_allclose(found[question], answer, 0, atol, err_msg=question)
        else:
            assert_array_equal(found[question], answer, err_msg=question)


@pytest.mark.parametrize(("path", "name"), STORED)
def test_an_old_pickle_gives_its_old_answers(path, name):
    with zipfile.ZipFile(path) as archive:
        model = pickle.loads(archive.read(name))
        expected = dict(np.load(io.BytesIO(archive.read(name.split(".")[0] + ".npz"))))
    if hasattr(model, "theta_") and model.kernel != "auto":
        assert model.kernel_ == model.kernel
        if model.kernel == "thin_plate_spline":  # the default of 0.2.0, which its repr left out
            model.kernel = "auto"
    for copy in model, pickle.loads(pickle.dumps(model)):
        assert_same_answers(copy, expected, 1e-7, far_rounding(model))


@pytest.fixture(scope="module", params=CASES)
def model(request):
    return CASES[request.param](cgrn)


def test_a_pickle_names_only_public_classes(model):
    public = [getattr(cgrn, name) for name in cgrn.__all__]

    class Strict(pickle.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            assert module.partition(".")[0] in ("numpy", "builtins") or found in public
            return found

    assert_same_answers(Strict(io.BytesIO(pickle.dumps(model))).load(), answers(model), 1e-12)


def test_arrays_may_arrive_unaligned_or_read_only(model, tmp_path):
    buffers = []
    stream = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(b"\0" + buffer.raw().tobytes())[1:] for buffer in buffers]
    joblib.dump(model, tmp_path / "model")
    for copy in pickle.loads(stream, buffers=shifted), joblib.load(tmp_path / "model", "r"):
        assert_same_answers(copy, answers(model), 1e-12)


def test_an_old_pickle_opens_before_cgrn_is_imported(run_python):
    code = f"""
        import pickle, zipfile
        print(pickle.loads(zipfile.ZipFile({str(ARCHIVES[0])!r}).read("fast.pickle")).tol)
    """
    assert run_python(code).stdout == "1e-06\n"


def test_a_pickle_of_a_newer_release_is_refused():
    state = cgrn.HyperBF().__getstate__()
    with pytest.raises(ValueError, match="newer release"):
        cgrn.HyperBF().__setstate__(state | {"_version": state["_version"] + 1})
