"""The repr of a fitted estimator."""

import numpy as np

# Only those in the instance's dictionary are shown: a property may cost as much as a fit.
_CHOICES = ("chosen_", "n_ridges_", "metric_", "smoothing_", "epsilon_", "noise_std_")
# These mark a search, whose held-out error costs nothing more.
_SEARCHES = {"history_", "layers_", "trials_"}


class SummaryMixin:
    """Adds what `fit` found to scikit-learn's repr, as a comment. Goes before `BaseEstimator`."""

    def __repr__(self, *args: int, **kwargs: int) -> str:
        call, fitted = super().__repr__(*args, **kwargs), vars(self)
        if not self.__sklearn_is_fitted__():  # type: ignore[attr-defined]
            return call
        network = fitted.get("network_")
        facts = [f"{fitted['n_features_in_']} inputs" if network is None else network.summary]
        facts += [f"{name}={_brief(fitted[name])}" for name in _CHOICES if name in fitted]
        if _SEARCHES & fitted.keys():
            error = fitted["error_estimate_"] if "error_estimate_" in fitted else self._estimate[0]  # type: ignore[attr-defined]
            facts.append(f"error_estimate_={_brief(error)}")
        return f"{call}  # fitted: {', '.join(facts)}"


def _brief(value: object) -> str:
    """Return a word as it is, a matrix as its shape, and other numbers as their range."""
    if isinstance(value, str):
        return repr(value)
    numbers = np.asarray(value, float)
    if numbers.ndim == 2:
        return f"<{len(numbers)} by {numbers.shape[1]}>"
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in (numbers.min(), numbers.max())))
