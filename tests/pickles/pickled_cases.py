"""A model of every class and solver that can be pickled, and all that each can be asked."""

from contextlib import suppress

import numpy as np
import pandas as pd

_random = np.random.default_rng(0)
X, Q = _random.random((40, 2)), _random.random((7, 2))
MANY = np.linspace(0, 1, 210)[:, None] ** [1, 2] + 0.3 * _random.random((210, 2))
REPEATED = np.vstack([X, X[:6]])
WEIGHTS = np.arange(46) % 3
SLOPES = np.column_stack([4 * np.cos(4 * X[:, 0]) * X[:, 1], np.sin(4 * X[:, 0])])
SLOPES += 0.1 * np.random.default_rng(2).normal(size=X.shape)
TILTED = np.column_stack([X, X @ [0.5, -1]])


def f(points, n_outputs=None):
    noise = np.random.default_rng(1).normal(size=(len(points), n_outputs or 1))
    values = np.sin(4 * points[:, :1]) * points[:, 1:2] + noise * [0.05, 0.3][: n_outputs or 1]
    return values if n_outputs else values[:, 0]


def _on_frames(model):
    return model.fit(pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame(f(X, 2), columns=["u", "v"]))


CASES = {
    "unfitted": lambda cgrn: cgrn.RegularizationNetwork(cgrn.TensorKernel(), smoothing=0.5),
    "dense": lambda cgrn: cgrn.RegularizationNetwork().fit(X, f(X)),
    "named": lambda cgrn: _on_frames(cgrn.RegularizationNetwork("matern52")),
    "weighted": lambda cgrn: cgrn.RegularizationNetwork().fit(REPEATED, f(REPEATED), WEIGHTS),
    "planar": lambda cgrn: cgrn.RegularizationNetwork("quintic", 1e-4).fit(TILTED, f(X)),
    "viewed": lambda cgrn: cgrn.RegularizationNetwork(metric=[[1, 2.0]]).fit(X, f(X)),
    "tensor": lambda cgrn: cgrn.RegularizationNetwork(cgrn.TensorKernel()).fit(X, f(X)),
    "summed": lambda cgrn: cgrn.RegularizationNetwork(cgrn.AdditiveKernel("cubic")).fit(X, f(X)),
    "fewer": lambda cgrn: cgrn.RegularizationNetwork(n_centers=12).fit(REPEATED, f(REPEATED, 2)),
    "iterative": lambda cgrn: cgrn.RegularizationNetwork(solver="iterative").fit(MANY, f(MANY)),
    "pinv": lambda cgrn: cgrn.RegularizationNetwork(
        cgrn.AdditiveKernel("sigmoid"), 1e-3, solver="pinv"
    ).fit(X, f(X)),
    "hyperbf": lambda cgrn: _on_frames(cgrn.HyperBF()),
    "moving": lambda cgrn: cgrn.HyperBF(8, "gaussian", optimizer="projection").fit(X, f(X)),
    "additive": lambda cgrn: _on_frames(cgrn.AdditiveNetwork(n_centers=6)),
    "gaussians": lambda cgrn: cgrn.AdditiveNetwork("gaussian", 5, fit_intercept=False).fit(
        np.insert(X, 1, 3, axis=1), f(X)
    ),
    "sigmoids": lambda cgrn: cgrn.AdditiveNetwork("sigmoid", 5, 0.01, solver="pinv").fit(X, f(X)),
    "constant": lambda cgrn: cgrn.AdditiveNetwork().fit(np.ones((40, 2)), f(X)),
    "ridge": lambda cgrn: cgrn.RidgeNetwork(2, n_centers=5).fit(X, f(X)),
    "perceptron": lambda cgrn: cgrn.RidgeNetwork(3, "sigmoid").fit(X, f(X)),
    "averaging": lambda cgrn: cgrn.KernelRegression().fit(REPEATED, f(REPEATED, 2), WEIGHTS),
    "interpolator": lambda cgrn: cgrn.RBFInterpolator(X, f(X, 2) @ [1, 1j], smoothing=X[:, 0]),
    "fast_interpolator": lambda cgrn: cgrn.RBFInterpolator(
        _random.random((420, 2)), np.ones(420), tol=1e-7
    ),
    "neighbors": lambda cgrn: cgrn.RBFInterpolator(REPEATED, np.cos(REPEATED), neighbors=9),
    "fast": lambda cgrn: cgrn.FastNetwork(cgrn.RBFInterpolator(X, f(X)).network_, tol=1e-6),
    "layered": lambda cgrn: cgrn.LayeredNetwork((4,)).fit(X, f(X)),
    "auto": lambda cgrn: _on_frames(cgrn.AutoNetwork()),
    "kinds": lambda cgrn: cgrn.RegularizationNetwork(
        inputs=["log", cgrn.Periodic(1)], outputs=["log", cgrn.Bounded(0)]
    ).fit(X, np.exp(f(X, 2))),
    "gradients": lambda cgrn: cgrn.HyperBF().fit(X, f(X), gradients=SLOPES),
    "grouped": lambda cgrn: cgrn.AdditiveNetwork().fit(X, f(X), groups=np.arange(40) // 4),
}
_ATTRIBUTES = """kernel_ smoothing_ epsilon_ metric_ theta_ effective_dof_ noise_std_ signal_std_
    log_marginal_likelihood_ intercept_ error_estimate_ relevance_ kernel_ n_centers_ W_ outliers_
    n_ridges_ directions_ layers_ chosen_ error_note_
    n_features_in_ y d d_shape neighbors smoothing epsilon degree tol"""


def _queries(model):
    queries = np.column_stack([Q, Q @ [0.5, -1]])[:, : getattr(model, "n_features_in_", 2)]
    if hasattr(model, "feature_names_in_"):
        return pd.DataFrame(queries, columns=model.feature_names_in_)
    return queries


def far_rounding(model):
    """Return eps sum |c G| for a quintic, whose terms cancel to 1e-9 of that at the far queries.

    Instruction sets add them in different orders, so no stored answer holds more closely.
    """
    if getattr(model, "kernel", None) != "quintic" or not hasattr(model, "network_"):
        return 0
    terms = [term._replace(coefficients=abs(term.coefficients)) for term in model.network_.terms]
    sizes = model.network_.replace(terms=terms)(100 * _queries(model))
    return np.finfo(float).eps * abs(sizes).max()


def answers(model):
    """Return, as arrays, everything documented that the model offers."""
    queries = _queries(model)
    questions = {name: lambda name=name: getattr(model, name) for name in _ATTRIBUTES.split()} | {
        "values": lambda: getattr(model, "predict", model)(queries),
        "far": lambda: getattr(model, "predict", model)(100 * queries),
        "network": lambda: model.network_.jacobian(queries),
        "std": lambda: model.predict(queries, return_std=True)[1],
        "loo": lambda: model.loo_residuals(),
        "dual": lambda: model.dual_kernels(queries, 0),
        "refit": lambda: model.refit(np.nan_to_num(model.loo_residuals()))(queries),
        "components": lambda: [component(Q[:, :1]) for component in model.components_],
        "component_std": lambda: model.component_std(0, Q[:, 0]),
        "history": lambda: [(step.stage, step.n_centers, step.error) for step in model.history_],
        "repr": lambda: repr(model),
    }
    found = {}
    for name, ask in questions.items():
        # Not offered by this model; or it warns that its data cannot show the error.
        with suppress(AttributeError, TypeError, ValueError, UserWarning):
            found[name] = np.asarray(ask())
    return {name: value for name, value in found.items() if value.dtype != object}
