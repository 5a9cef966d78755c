"""Tolerances at zeros, float32 in fine cells, and going on after a faulty function is mended."""

import numpy as np
import pytest

import cgrn


def approximate(f, bounds, **options):
    return cgrn.approximate(f, bounds, vectorized=True, **options)


def wave(X):
    return np.sin(7 * X[:, 0] + 1)


def test_an_output_that_changes_sign_is_within_atol_at_its_zeros():
    net = approximate(wave, [(0, 1)], rtol=1e-2, atol=1e-9)
    assert abs(net((np.pi * np.array([[1], [2]]) - 1) / 7)).max() <= 1e-9


def test_a_fit_that_misses_only_at_its_zeros_does_not_pass():
    def f(X):
        return np.sin(2 * X[:, 0] + X[:, 1] * X[:, 2]) - 0.5

    with pytest.raises(cgrn.ToleranceError, match="changes sign"):
        approximate(f, 3 * [(0, 1)], rtol=1e-2, atol=1e-9, max_samples=300)


@pytest.mark.parametrize(("atol", "dtype"), [(1e-30, "float64"), (1e-9, "float32")])
def test_an_atol_below_the_rounding_at_a_zero_is_refused(atol, dtype):
    with pytest.raises(cgrn.ToleranceError, match=f"changes sign .* {dtype} rounds"):
        approximate(wave, [(0, 1)], rtol=1e-2, atol=atol, dtype=dtype)


@pytest.mark.parametrize(
    ("f", "options"),
    [
        (lambda X: np.tanh((X[:, 0] - 0.37) / 1e-6) + 2, {"atol": 1e-3}),
        (wave, {"rtol": 1e-2, "atol": 1e-9}),
    ],
)
def test_float32_is_checked_in_the_finest_cells_and_at_zeros(f, options, tmp_path):
    net = approximate(f, [(-1, 1.3)], **options)
    with pytest.raises(ValueError, match="float32 would spoil"):
        net.export_c(tmp_path / "model", dtype="float32")


@pytest.mark.parametrize(
    "faulty",
    [
        lambda X: np.array([np.sin(X[:, 0]), np.exp(X[:, 1])]),
        lambda X: np.where(X[:, :1] > 0.5, np.nan, np.c_[np.sin(X[:, 0]), np.exp(X[:, 1])]),
    ],
)
def test_a_mended_function_goes_on_from_the_samples(faulty):
    samples = cgrn.Samples()
    with pytest.raises((ValueError, cgrn.ToleranceError)):
        approximate(faulty, 2 * [(0, 1)], atol=1e-4, samples=samples)
    net = approximate(
        lambda X: np.c_[np.sin(X[:, 0]), np.exp(X[:, 1])], 2 * [(0, 1)], atol=1e-4, samples=samples
    )
    assert net([0.7, 0.2]) == pytest.approx([np.sin(0.7), np.exp(0.2)], abs=1e-4)


def test_a_singular_output_is_not_blamed_on_another():
    def f(X):
        return np.c_[1 + 0 * X, X**0.1]

    with pytest.raises(cgrn.ToleranceError, match="singular") as caught:
        approximate(f, [(0, 1)], atol=1e-4, output_names=["fine", "bad"])
    assert "fine" not in str(caught.value)


def test_negative_decades_are_to_be_negated():
    with pytest.raises(cgrn.ToleranceError, match=r"[Nn]egate output 0"):
        approximate(lambda X: -np.exp(-30000 / X[:, 0]), [(200, 3000)], rtol=1e-6, max_samples=60)
