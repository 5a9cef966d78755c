"""A fitted estimator's repr says what it found, and scikit-learn's tools still work."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr

import cgrn
from cgrn.estimators.summary import SummaryMixin

X = np.random.default_rng(0).random((30, 2))
Y = np.sin(3 * X[:, 0]) + X[:, 1]


def summarized(name, **options):
    base = getattr(cgrn, name)
    return (base if issubclass(base, SummaryMixin) else type(name, (SummaryMixin, base), {}))(
        **options
    )


@pytest.mark.parametrize(
    ("name", "options", "found"),
    [
        ("RegularizationNetwork", {"smoothing": 0.5}, "30 thin_plate_spline centres"),
        ("RegularizationNetwork", {"metric": [[1, 2]]}, "metric_=<1 by 2>"),
        ("HyperBF", {"n_centers": 30}, "error_estimate_="),
        ("AdditiveNetwork", {}, "smoothing_="),
        ("RidgeNetwork", {"n_ridges": 1}, "n_ridges_=1"),
        ("KernelRegression", {"epsilon": 2}, "2 inputs, metric_='euclidean', epsilon_=2"),
    ],
)
def test_the_summary_follows_the_call_as_a_comment(name, options, found):
    model = summarized(name, **options)
    call = f"{name}({', '.join(f'{key}={value}' for key, value in options.items())})"
    assert repr(model) == call
    text = repr(model.fit(X, Y))
    assert text.startswith(f"{call}  # fitted: ")
    assert found in text


def test_several_numbers_are_shown_as_a_range_and_nothing_is_computed():
    model = summarized("RegularizationNetwork", smoothing=[0.5, 2]).fit(X, X)
    del model._linear_fit  # what any costly report would need
    assert "smoothing_=0.5 to 2," in repr(model)


def test_a_failed_fit_leaves_no_summary():
    model = summarized("RegularizationNetwork").fit(X, Y)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X, Y * np.nan)
    assert repr(model) == "RegularizationNetwork()"


def test_inside_a_pipeline_or_a_search_the_repr_stays_plain():
    pipeline = make_pipeline(StandardScaler(), summarized("RegularizationNetwork"))
    grid = {"regularizationnetwork__smoothing": [0.1, 1]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, Y)
    assert "RegularizationNetwork(smoothing=0.1))" in repr(search.best_estimator_)
    assert "# fitted" in repr(search.best_estimator_[-1])
    assert "RegularizationNetwork" in estimator_html_repr(search)
