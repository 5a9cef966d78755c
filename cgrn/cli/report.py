"""What `fit` prints: the model, the search that chose it, and the error to expect."""

import warnings
from typing import Any

import numpy as np

from cgrn.cli.samples import Samples
from cgrn.cli.terminal import show, tell
from cgrn.cli.wording import CommandWording
from cgrn.model.kinds import Kinds, describe


def show_fit(estimator: Any, samples: Samples, path: str) -> None:
    """Print the model that was saved and, after a search, all that were tried."""
    network, aside = estimator.network_, len(getattr(estimator, "outliers_", ()))
    lines = [
        ["rows:", f"{len(samples.rows):,}" + f", of which {aside:,} set aside" * bool(aside)],
        ["inputs:", _with_kinds(samples.X.columns, network.inputs)],
        ["targets:", _with_kinds(samples.Y.columns, network.outputs)],
    ]
    lines += [["chosen:", estimator.chosen_]] if hasattr(estimator, "trials_") else []
    show(*lines, ["network:", network.summary], ["saved:", path])
    if hasattr(estimator, "trials_"):
        show([""], *([line] for line in str(estimator.trials_).splitlines()))


def _with_kinds(names: list[str], kinds: Kinds) -> str:
    return ", ".join(
        name if kinds[j] == "linear" else f"{name} ({describe(kinds, j)})"
        for j, name in enumerate(names)
    )


def show_errors(estimator: Any, samples: Samples, wording: CommandWording) -> None:
    """Print `error_estimate_`, and the held-out row that was missed by most."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the fit has given them, or the note will
            errors, note = np.atleast_1d(estimator.error_estimate_), estimator.error_note_
    except (ValueError, MemoryError) as error:
        cause = wording.say(error)
        tell(f"warning: The model is saved, but its error could not be estimated. {cause}")
        return
    if np.isnan(errors).all():
        show([""], [f"The data cannot show the error at a new point. {note}"])
        return
    held = estimator._held_out_in_users_units()
    misses = abs(held.rows.values - held.predictions)
    Y = np.delete(samples.Y.to_numpy(), getattr(estimator, "outliers_", []), axis=0)
    spreads = np.hypot.reduce(abs(Y - Y.mean(axis=0))) / np.sqrt(len(Y))
    lines = [["target", "RMS error", "largest error", "in row", "RMS error / standard deviation"]]
    for k, name in enumerate(samples.Y.columns):
        worst = misses[:, k].argmax()
        largest, row = misses[worst, k], samples.rows[held.rows.numbers[worst]]
        share = f"{100 * errors[k] / spreads[k]:.3g}%" if np.ptp(Y[:, k]) else "(constant)"
        lines.append([name, f"{errors[k]:.4g}", f"{largest:.4g}", str(row), share])
    show([""], [f"Error to expect at a new point. {note}"])
    show(*lines)
