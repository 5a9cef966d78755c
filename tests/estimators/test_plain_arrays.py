"""Plain float64 arrays bypass scikit-learn's validation, and must end as if they had not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from cgrn import AdditiveNetwork, KernelRegression, RegularizationNetwork, RidgeNetwork

X = np.random.default_rng(0).random((40, 3))
Y = np.sin(3 * X[:, :2]) + X[:, 2:]


@pytest.mark.parametrize("y", [Y[:, 0], Y[:, :1], Y], ids=["vector", "column", "matrix"])
@pytest.mark.parametrize(
    "kind", [RegularizationNetwork, AdditiveNetwork, RidgeNetwork, KernelRegression]
)
def test_read_only_strided_arrays_fit_as_lists_do(kind, y):
    points = np.asfortranarray(X)
    points.flags.writeable = False
    direct, validated = kind().fit(points, y), kind().fit(X.tolist(), y.tolist())
    assert vars(direct).keys() == vars(validated).keys()
    assert_array_equal(direct.predict(X / 2), validated.predict(X / 2), strict=True)


def test_a_fit_to_an_array_forgets_an_earlier_frame():
    model = RegularizationNetwork().fit(pd.DataFrame(X, columns=list("abc")), Y)
    model.fit(X[:, :2], Y)
    assert model.n_features_in_ == 2
    assert not hasattr(model, "feature_names_in_")
    assert model.network_.input_names is None
