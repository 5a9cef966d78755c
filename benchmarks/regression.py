"""AutoNetwork with no options, beside HyperBF and the best untuned peers, on the public tables.

CatBoost and RealMLP (``pip install catboost pytabkit``) are run if they are installed. The whole
suite takes hours, so three variables of the environment narrow it: CGRN_TABLES and CGRN_MODELS
list names, with commas, and CGRN_SPLITS bounds the splits. Results are kept in the folder
CGRN_RESULTS, if that is set, and are not computed again: delete cgrn's own after a change.
"""

import json
import os
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cgrn
from benchmarks.measure import read_table, rmse, splits, timed

SMALL_AND_NOISY = ("autompg", "servo", "forest", "skillcraft")
TABLES = ("yacht", "energy", "concrete", "airfoil", "kin8nm", "power", "pol", "kin40k", "protein")
TABLES += SMALL_AND_NOISY


def catboost():
    """Return CatBoost with its defaults."""
    from catboost import CatBoostRegressor

    return CatBoostRegressor(verbose=0, allow_writing_files=False)


def realmlp():
    """Return RealMLP with its tuned defaults, refitted to the rows that it first held out."""
    from pytabkit import RealMLP_TD_Regressor

    return RealMLP_TD_Regressor(device="cpu", random_state=0, n_refit=1)


def perceptron():
    """Return two layers of 128 with early stopping, on standardized inputs and output."""
    network = MLPRegressor(
        hidden_layer_sizes=(128, 128), early_stopping=True, max_iter=500, random_state=0
    )
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), network), transformer=StandardScaler()
    )


MODELS = {  # with the package that each needs
    "AutoNetwork": (cgrn.AutoNetwork, "cgrn"),
    "HyperBF": (cgrn.HyperBF, "cgrn"),
    "CatBoost": (catboost, "catboost"),
    "RealMLP": (realmlp, "pytabkit"),
    "MLP": (perceptron, "sklearn"),
}


def chosen(variable, names):
    """Return the names that a variable lists, or else all of them."""
    return [name for name in names if name in os.environ.get(variable, name).split(",")]


def trial(make, X, y, train, test):
    """Return the test RMSE and the seconds of one fit, and what cgrn's models say of themselves."""
    with warnings.catch_warnings(action="ignore"):
        model, seconds = timed(make().fit, X[train], y[train])
        result = {"error": rmse(model.predict(X[test]), y[test]), "seconds": seconds}
        if hasattr(model, "network_"):
            result |= {"estimate": model.error_estimate_, "cost": model.network_.cost}
    return result | {"chosen": getattr(model, "chosen_", "")}


def kept_trial(key, *arguments):
    """Return `trial`, from the folder of results if it is there."""
    if not (folder := os.environ.get("CGRN_RESULTS")):
        return trial(*arguments)
    if not (path := Path(folder) / f"{key}.json").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(trial(*arguments)))
    return json.loads(path.read_text())


def describe(results):
    """Return the mean error, the longest fit, and for a network its estimate and its cost."""
    columns = {key: [one[key] for one in results] for key in results[0]}
    line = f"RMSE {np.mean(columns['error']):<7.4g} slowest fit {max(columns['seconds']):5.1f} s"
    if "cost" in columns:
        line += f", estimate {np.mean(columns['estimate']):.4g}"
        line += f", {np.median(columns['cost']):,.0f} ns a call"
    return f"{line}  {columns['chosen'][0]}"


def main():
    """Run the suite."""
    models = [name for name in chosen("CGRN_MODELS", MODELS) if find_spec(MODELS[name][1])]
    errors = {model: {} for model in models}
    for name in chosen("CGRN_TABLES", TABLES):
        if (table := read_table(name)) is None:
            continue
        X, y = table.to_numpy(float)[:, :-1], table.to_numpy(float)[:, -1]
        count = min(20 if len(X) < 2000 else 3, int(os.environ.get("CGRN_SPLITS", "20")))
        for model in models:
            results = [
                kept_trial(f"{name}-{model}-{k}", MODELS[model][0], X, y, *split)
                for k, split in enumerate(splits(len(X), count))
            ]
            errors[model][name] = np.mean([one["error"] for one in results])
            print(f"{name:10} {count:2} splits  {model:11} {describe(results)}", flush=True)
    for model in models[1:]:
        for label, names in ("all", TABLES), ("small and noisy", SMALL_AND_NOISY):
            if ratios := [
                errors[models[0]][n] / errors[model][n] for n in names if n in errors[model]
            ]:
                mean = np.exp(np.log(ratios).mean())
                print(f"{models[0]} / {model}, {label}: mean {mean:.3f}, worst {max(ratios):.3f}")
