"""One output of an estimator or a network, as the plots see it."""

import inspect
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.model import transforms
from cgrn.model.inputs import finite_array, names_or_default
from cgrn.model.network import Network
from cgrn.multipole.network import predictor

_MOST_BANDED = 5000  # centres; a band takes time of their cube, whichever solver made the fit


class Output:
    """One of a model's outputs: that which is chosen, or else that which `y` is named after."""

    def __init__(
        self, names: Sequence[str] | None, count: int, choice: int | str | None, y: Any = None
    ) -> None:
        self._names, self._count = tuple(names or ()), count
        outputs, named = names_or_default(names, "y", count), getattr(y, "name", None)
        if choice is None:
            if isinstance(named, str) and named not in outputs and count > 1:
                raise ValueError(f"`y` is {named!r}, which is none of {outputs}. Give `output`.")
            choice = named if named in outputs else 0
        self.column = position(choice, outputs, "output")
        self.name = outputs[self.column]
        if named in self._names and named != self.name:
            raise ValueError(f"`y` holds {named!r}, but `output` is {self.name!r}.")

    def pick(self, values: Array) -> Array:
        """Return this output's column."""
        return values.reshape(len(values), -1)[:, self.column]

    def read_values(self, y: ArrayLike, n_rows: int) -> Array:
        """Return the user's values of this output, given alone or among all the outputs."""
        values = finite_array(y, "y")
        if values.shape == (n_rows,):
            return values
        if values.shape != (n_rows, self._count):
            shapes = f"({n_rows},) or ({n_rows}, {self._count})"
            raise ValueError(f"`y` must have shape {shapes}; got {values.shape}.")
        names, columns = self._names, tuple(getattr(y, "columns", ()))
        if names and columns and columns != names:
            raise ValueError(f"The columns of `y` must be {list(names)}; got {list(columns)}.")
        return self.pick(values)


class Subject(Output):
    """Evaluates one output of a network, and names the inputs."""

    def __init__(self, model: Any, output: int | str | None = 0, y: Any = None) -> None:
        network = _network_of(model)
        if network is None:
            raise ValueError(
                "`model` must be a Network, or a fitted estimator with a `network_`; "
                f"got {type(model).__name__}."
            )
        super().__init__(network.output_names, network.n_outputs, output, y)
        self.model, self.network = model, network
        self.inputs = names_or_default(network.input_names, "x", network.n_inputs)

    def values(self, points: Array) -> Array:
        """Return the predictions."""
        return self.pick(predictor(self.network)(points))

    def deviations(self, points: Array) -> Array | None:
        """Return the posterior standard deviations, if the model offers them and is small."""
        predict = getattr(self.model, "predict", None)
        if predict is None or "return_std" not in inspect.signature(predict).parameters:
            return None
        if self.network.n_centers > _MOST_BANDED or not self._has_posterior:
            return None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return self.pick(predict(points, return_std=True)[1])

    def component_deviations(self, column: int, x: Array) -> Array | None:
        """Return the same for one component of an additive network."""
        if hasattr(self.model, "component_std") and self._has_posterior:
            return self.pick(self.model.component_std(column, x))
        return None

    @property
    def _has_posterior(self) -> bool:
        """False after a pseudo-inverse, or a fit that needs its rows and has not kept them."""
        is_summary = getattr(self.model, "_is_summary", False)
        return getattr(self.model, "solver", None) != "pinv" and not is_summary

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
        ends = transforms.forward(self.network.inputs, np.array([lower, upper]))
        middle = transforms.inverse(self.network.inputs, (ends / 2).sum(axis=0)).clip(lower, upper)
        return middle if self.network.contains(middle) else anchor


def predictions(model: Any, X: ArrayLike, choice: int | str | None, y: Any) -> tuple[Output, Array]:
    """Return one output, and its values at X, of a network or of anything with `predict`."""
    if _network_of(model) is not None or not hasattr(model, "predict"):
        subject = Subject(model, choice, y)
        return subject, subject.values(subject.read_points(X))
    values = np.asarray(model.predict(X), np.float64)
    last = model[-1] if hasattr(model, "steps") else model  # of a pipeline
    names = getattr(last, "_output_names", None)
    output = Output(names, values[0].size, choice, y)
    return output, output.pick(values)


def _network_of(model: Any) -> Network | None:
    network = getattr(model, "network_", model)
    return network if isinstance(network, Network) else None


def position(choice: int | str, names: list[str], argument: str) -> int:
    """Return the place of an input or an output that is given by its name or its number."""
    if isinstance(choice, str) and choice in names:
        return names.index(choice)
    if choice in range(len(names)):
        return int(choice)
    raise ValueError(
        f"`{argument}` must be one of {names}, or from 0 to {len(names) - 1}; got {choice!r}."
    )


def positions(inputs: Sequence[int | str] | int | str, names: list[str]) -> list[int]:
    """Return the places of some inputs, or of one that is given alone."""
    is_alone = isinstance(inputs, str) or not isinstance(inputs, Iterable)
    choices: Any = [inputs] if is_alone else inputs
    return [position(choice, names, "inputs") for choice in choices]
