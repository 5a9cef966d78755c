"""One output of an estimator or a network, as the plots see it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.gridding import offers_std, predict_std
from cgrn.model import angles, axes, labels
from cgrn.model.frames import check_columns
from cgrn.model.inputs import finite_array, names_or_default
from cgrn.model.kinds import Category, Kind
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.plot import scales
from cgrn.plot.canvas import LITERAL

ALONG_A_LINE, _ALONG_A_SIDE = 400, 300
_ALONG_A_MAP = 600  # for a network with more centres than a side has points
_MOST_BANDED = 5000  # centres; a band takes time of their cube, whichever solver made the fit


class Output:
    """One of a model's outputs: that which is chosen, or else that which `y` is named after."""

    kind: Kind

    def __init__(
        self, names: Sequence[str] | None, count: int, choice: int | str | None, y: Any = None
    ) -> None:
        self._names, self._count = tuple(names or ()), count
        outputs, named = names_or_default(names, "y", count), getattr(y, "name", None)
        if choice is None:
            if isinstance(named, str) and named not in outputs and count > 1:
                raise ValueError(f"`y` is {named!r}, which is none of {outputs}. Give `output`.")
            choice = named if named in outputs else 0
        self.column = axes.position(choice, outputs, "output")
        self.name, self.kind = outputs[self.column], "linear"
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
        network = axes.network_of(model)
        super().__init__(network.output_names, network.n_outputs, output, y)
        self.model, self.network = model, network
        self.inputs, self.kind = axes.input_names(network), network.outputs[self.column]

    def line(self, point: Array, j: int) -> Array:
        """Return points that cross the training box along input j, through this one."""
        nodes = self._nodes(j, ALONG_A_LINE)
        line = np.tile(point, (len(nodes), 1))
        line[:, j] = nodes
        return line

    def plane(self, point: Array, pair: list[int]) -> Array:
        """Return points, (up, across, inputs), that cover the box of two inputs likewise."""
        is_fine = self.network.n_inputs <= 3 and self.network.n_centers > _MOST_BANDED
        side = _ALONG_A_MAP if is_fine else _ALONG_A_SIDE // (1 + (self.network.n_inputs > 100))
        plane = np.tile(point, (side, side, 1))
        plane[..., pair[0]], plane[..., pair[1]] = np.meshgrid(
            *(self._nodes(j, side) for j in pair)
        )
        return plane

    def _nodes(self, j: int, count: int) -> Array:
        lower, upper, _, _ = self.network.domain
        return axes.even_nodes(self.network.inputs[j], lower[j], upper[j], count)

    def places(self, points: Array, j: int) -> Array:
        """Return where points go on the axis of input j: an angle, in the turn that is drawn."""
        kinds, x = self.network.inputs, points[..., j]
        if period := angles.periods(kinds).get(j):
            middle = (self.network.domain.lower[j] + self.network.domain.upper[j]) / 2
            is_off = abs(x - middle) > period / 2 * (1 + 1e-9)
            x = np.where(is_off, middle + angles.nearest(x - middle, period), x)
        return scales.placed(kinds[j], x)

    def name_axis(self, ax: Axes, side: str, j: int) -> None:
        """Give the axis "x" or "y" the name, the scale and the ticks of input j."""
        kind, (lower, upper, _, _) = self.network.inputs[j], self.network.domain
        getattr(ax, f"set_{side}label")(scales.titled(kind, self.inputs[j]), **LITERAL)
        scales.set_scale(ax, side, kind, lower[j], upper[j])

    def values(self, points: Array) -> Array:
        """Return the predictions."""
        return self.pick(predictor(self.network)(points))

    def deviations(self, points: Array) -> Array | None:
        """Return the posterior standard deviations, if the model offers them and is small."""
        if (
            offers_std(self.model)
            and self._has_posterior
            and self.network.n_centers <= _MOST_BANDED
        ):
            return self.pick(predict_std(self.model, points))
        return None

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
        table: Any = X
        if len(self.inputs) == 1 and np.ndim(table) == 1:
            table = table.to_frame() if hasattr(table, "to_frame") else np.asarray(table)[:, None]
        elif np.ndim(table) != 2:
            raise ValueError(f"`X` must have shape (rows, {len(self.inputs)}); got {np.shape(X)}.")
        else:
            check_columns(X, self.network.input_names, "X")
        if labels.takes_labels(self.network.inputs):
            table = labels.to_numbers(table, self.network.inputs, "X")
        points = finite_array(table, "X")
        if points.shape[1] != len(self.inputs) or not len(points):
            raise ValueError(f"`X` must have shape (rows, {len(self.inputs)}); got {points.shape}.")
        return points

    def read_point(self, at: Any) -> Array:
        """Return the user's point, or the middle of the data with any inputs that a dict holds."""
        if at is None or isinstance(at, Mapping):
            point = self._middle()
        else:
            entries = np.array(at, object, ndmin=1)
            if entries.shape != (len(self.inputs),):
                raise ValueError(
                    f"`at` must have shape ({len(self.inputs)},); got {entries.shape}."
                )
            check_columns(at, self.network.input_names, "at")
            point, at = np.empty(len(entries)), dict(enumerate(entries))
        for j, number in axes.read_held(self.network, at or {}).items():
            point[j] = number
        return point

    def _middle(self) -> Array:
        """Return the middle of the training box if that is on the data, or else a typical row."""
        network, (lower, upper, anchor, _) = self.network, self.network.domain
        typical = network.region.typical if network.region else anchor
        middle = [
            typical[j] if isinstance(kind, Category) else axes.even_nodes(kind, low, high, 3)[1]
            for j, (kind, low, high) in enumerate(zip(network.inputs, lower, upper, strict=True))
        ]
        return np.array(middle if network.contains(middle) else typical)


def predictions(model: Any, X: ArrayLike, choice: int | str | None, y: Any) -> tuple[Output, Array]:
    """Return one output, and its values at X, of a network or of anything with `predict`."""
    if isinstance(getattr(model, "network_", model), Network) or not hasattr(model, "predict"):
        subject = Subject(model, choice, y)
        return subject, subject.values(subject.read_points(X))
    values = np.asarray(model.predict(X), np.float64)
    last = model[-1] if hasattr(model, "steps") else model  # of a pipeline
    names = getattr(last, "_output_names", None)
    output = Output(names, values[0].size, choice, y)
    return output, output.pick(values)
