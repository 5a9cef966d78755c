"""One output of an estimator or a network, as the plots see it."""

import inspect
import warnings
from contextlib import suppress
from typing import Any

from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.model.inputs import finite_array
from cgrn.model.network import Network
from cgrn.summation.network import predictor

# What a solver raises if it offers none, or none at this size.
_NO_DEVIATIONS = (ValueError, MemoryError, NotImplementedError)
_MOST_BANDED = 5000  # centres; a band takes time of their cube, whichever solver made the fit


class Subject:
    """Evaluates one output, and names it and the inputs."""

    def __init__(self, model: Any, output: int | str = 0) -> None:
        network = model if isinstance(model, Network) else getattr(model, "network_", None)
        if not isinstance(network, Network):
            raise ValueError(
                "`model` must be a Network, or a fitted estimator with a `network_`; "
                f"got {type(model).__name__}."
            )
        self.model, self.network = model, network
        self.inputs = list(network.input_names or _numbered("x", network.n_inputs))
        outputs = list(network.output_names or _numbered("y", network.n_outputs))
        self.output = position(output, outputs, "output")
        self.name = outputs[self.output]

    def pick(self, values: Array) -> Array:
        """Return this output's column."""
        return values.reshape(len(values), -1)[:, self.output]

    def values(self, points: Array) -> Array:
        """Return the predictions."""
        return self.pick(predictor(self.network)(points))

    def deviations(self, points: Array) -> Array | None:
        """Return the posterior standard deviations, if the model offers them and is small."""
        predict = getattr(self.model, "predict", None)
        if predict is None or "return_std" not in inspect.signature(predict).parameters:
            return None
        if self.network.n_centers > _MOST_BANDED:
            return None
        with warnings.catch_warnings(), suppress(*_NO_DEVIATIONS):
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return self.pick(predict(points, return_std=True)[1])
        return None

    def component_deviations(self, column: int, x: Array) -> Array | None:
        """Return the same for one component of an additive network."""
        if hasattr(self.model, "component_std"):
            with suppress(*_NO_DEVIATIONS):
                return self.pick(self.model.component_std(column, x))
        return None

    def read_points(self, X: ArrayLike) -> Array:
        """Return the user's rows, whose columns must be the network's."""
        points = finite_array(X, "X")
        if points.ndim == 1 and len(self.inputs) == 1:
            return points[:, None]
        if points.ndim != 2 or not len(points):
            raise ValueError(f"`X` must have shape (rows, {len(self.inputs)}); got {points.shape}.")
        self.network.contains(X)  # which checks the number of columns, and their names
        return points

    def read_point(self, at: ArrayLike | None) -> Array:
        """Return the user's point, or the middle of the training box if that is on the data."""
        if at is not None:
            point = finite_array(at, "at")
            if point.shape != (len(self.inputs),):
                raise ValueError(f"`at` must have shape ({len(self.inputs)},); got {point.shape}.")
            self.network.contains(at)
            return point
        lower, upper, anchor, _ = self.network.domain
        middle = lower / 2 + upper / 2
        return middle if self.network.contains(middle) else anchor

    def read_values(self, y: ArrayLike, n_rows: int) -> Array:
        """Return the user's values of this output, given alone or among all the outputs."""
        values = finite_array(y, "y")
        if values.shape == (n_rows,):
            return values
        if values.shape != (n_rows, self.network.n_outputs):
            shapes = f"({n_rows},) or ({n_rows}, {self.network.n_outputs})"
            raise ValueError(f"`y` must have shape {shapes}; got {values.shape}.")
        names, columns = self.network.output_names, tuple(getattr(y, "columns", ()))
        if names and columns and columns != names:
            raise ValueError(f"The columns of `y` must be {list(names)}; got {list(columns)}.")
        return self.pick(values)


def _numbered(letter: str, count: int) -> list[str]:
    return [f"{letter}{k}" for k in range(count)] if count > 1 else [letter]


def position(choice: int | str, names: list[str], argument: str) -> int:
    """Return the place of an input or an output that is given by its name or its number."""
    if isinstance(choice, str) and choice in names:
        return names.index(choice)
    if choice in range(len(names)):
        return int(choice)
    raise ValueError(
        f"`{argument}` must be one of {names}, or from 0 to {len(names) - 1}; got {choice!r}."
    )
