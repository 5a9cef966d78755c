"""Write a model on a regular grid as NetCDF, blank outside its data."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from cgrn.cli import options
from cgrn.cli.layout import matches
from cgrn.extras import needs_extra
from cgrn.model import axes
from cgrn.model.files import write_atomically
from cgrn.model.network import load

_SUFFIXES = (".nc", ".grd", ".cdf")
_LARGEST_VARIABLE = 2**31  # bytes, in the classic format
_HEAD, _OWN_SOURCE = 2**20, rb"^CDF.*source.{10}cgrn: "
_RESERVED = r"u?(byte|short|int|int64)|char|long|float|real|double|bool|string"


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.usage = "%(prog)s model -o FILE [options]"
    options.add_model(parser)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="a .nc file")
    add_grid_options(parser)


def add_grid_options(parser: Any) -> None:
    """Declare, in a parser or a group, the options that lay a grid out."""
    many: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}
    parser.add_argument(
        "--spacing",
        metavar="[INPUT=]STEP",
        help="between nodes: one for all inputs, or one for each; a time's may be such as 6h or 1d",
        **many,
    )
    parser.add_argument(
        "--shape", metavar="[INPUT=]N", help="the number of nodes, in place of a spacing", **many
    )
    parser.add_argument(
        "--bounds", metavar="INPUT=LOW,HIGH", help="default: the range of the data", **many
    )
    add_held(parser)
    parser.add_argument("--slopes", action="store_true", help="add the derivatives")
    parser.add_argument("--no-blank", action="store_true", help="give values outside the data too")


def add_held(parser: Any) -> None:
    """Declare the option that holds inputs fixed."""
    parser.add_argument(
        "--at",
        action="extend",
        nargs="+",
        default=[],
        metavar="INPUT=VALUE",
        help="hold an input at a number, a level or a date",
    )


def run(arguments: Namespace) -> None:
    """Grid a saved model, which has no error bars."""
    check_grid(arguments.output, arguments, arguments.model)
    write_grid(load(arguments.model), arguments.output, arguments, std=False)


def check_grid(path: str, arguments: Namespace, *inputs: str | None) -> None:
    """Raise for what is wrong whatever the model, before any long work."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        arguments.misuse("a grid is written as NetCDF, so its name must end in .nc")
    for option in "bounds", "at":
        for word in getattr(arguments, option):
            if "=" not in word or (option == "bounds" and word.rpartition("=")[2].count(",") != 1):
                form = "INPUT=LOW,HIGH" if option == "bounds" else "INPUT=VALUE"
                arguments.misuse(f"--{option} takes {form}, not {word!r}")
    if not all(word.rpartition("=")[2].isdecimal() for word in arguments.shape):
        arguments.misuse("--shape takes whole numbers")
    options.check_output(path, *inputs)
    if Path(path).is_file():
        with open(path, "rb") as stream:  # the attribute `source` is near the start
            if (head := stream.read(_HEAD)) and not re.search(_OWN_SOURCE, head, re.DOTALL):
                raise options.not_replaced(path, "a grid from cgrn")
    with needs_extra("grid"):
        import xarray  # noqa: F401


def write_grid(model: Any, path: str, arguments: Namespace, std: bool) -> None:
    """Grid an estimator or a network, and write the file whole or not at all."""
    from cgrn.gridding import grid

    names = axes.input_names(axes.network_of(model))
    bounds = by_input(arguments.bounds, names, "--bounds")
    dataset = grid(
        model,
        _each_or_all(arguments.spacing, names, "--spacing", str),
        {j: ends.split(",") for j, ends in bounds.items()},
        shape=_each_or_all(arguments.shape, names, "--shape", int),
        at=by_input(arguments.at, names, "--at"),
        slopes=arguments.slopes,
        std=std,
        blank=not arguments.no_blank,
    )
    write_atomically({path: _to_netcdf(dataset)})


def by_input(words: list[str], names: list[str], option: str) -> dict[int, str]:
    """Return the value that each word INPUT=VALUE gives, by the input's place."""
    values = {}
    for word in words:
        # Either side may hold an equals sign of its own.
        cuts = [(word[:i], word[i + 1 :]) for i, sign in enumerate(word) if sign == "="]
        found = [(j, value) for name, value in cuts for j in matches(name, names)]
        if len(found) != 1:
            raise ValueError(
                f"{option} takes INPUT=VALUE, for one of {', '.join(names)}; got {word!r}."
            )
        values[found[0][0]] = found[0][1]
    return values


def _each_or_all(words: list[str], names: list[str], option: str, read: type) -> Any:
    if any("=" in word for word in words):
        return {j: read(value) for j, value in by_input(words, names, option).items()}
    return read(words[0]) if len(words) == 1 else list(map(read, words)) or None


def _to_netcdf(dataset: Any) -> bytes:
    """Return the classic format, which every reader opens and which SciPy can write."""
    if max(variable.nbytes for variable in dataset.variables.values()) >= _LARGEST_VARIABLE:
        raise ValueError("A NetCDF variable must be under 2 GiB. Take a wider --spacing.")
    from cgrn.gridding import distinct

    given = list(dataset.variables)
    plain = [re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "unnamed" for name in given]
    plain = distinct([name + "_" * bool(re.fullmatch(_RESERVED, name)) for name in plain], [])
    for name, variable in dataset.variables.items():
        variable.attrs["long_name"] = name
        if name in dataset.coords:
            variable.encoding["_FillValue"] = None
        if variable.dtype.kind in "mM":
            units = "seconds" + " since 1970-01-01" * (variable.dtype.kind == "M")
            variable.encoding |= {"dtype": "float64", "units": units}
        elif variable.dtype.kind == "i":  # the format has no 64-bit integers
            variable.encoding["dtype"] = "float64"
    return bytes(dataset.rename(dict(zip(given, plain, strict=True))).to_netcdf(engine="scipy"))
