"""Print the API reference, in Markdown, from the installed package's docstrings.

`make api` saves it as docs/api.md, and `make lint` fails if that is out of date.
"""

import inspect
import re
from collections.abc import Iterator

from numpydoc.docscrape import NumpyDocString, Parameter

import cgrn
import cgrn.plot

HEADER = """\
<!-- Made from the docstrings by `make api`. Edit those, not this file. -->

# API reference

The estimators also have scikit-learn's `get_params`, `set_params` and `score`. "The memo" is
A.I. Memo 1430 of Girosi, Jones and Poggio (1993): see [the theory](theory.md).
"""
PUBLIC_MODULES = [cgrn, cgrn.plot]
DOCTEST = re.compile(r"^>>> .*(\n.+)*", re.MULTILINE)


def public_objects() -> dict[str, object]:
    """Return what the public modules list in `__all__`."""
    return {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in PUBLIC_MODULES
        for name in module.__all__
    }


def own_members(cls: type) -> Iterator[tuple[str, object]]:
    """Yield a class's public methods and properties, less those inherited from other packages."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("cgrn.")]
    for name in sorted({name for base in bases for name in vars(base)}):
        member = getattr(cls, name)
        # A compiled __call__ has no signature, so the class's own docstring describes it.
        is_public = inspect.isfunction(member) if name == "__call__" else name[0] != "_"
        is_from_sklearn = name.endswith("_request")
        is_constant = not (inspect.isroutine(member) or inspect.isdatadescriptor(member))
        if is_public and not is_from_sklearn and not is_constant:
            yield name, member


def call(name: str, function: object) -> str:
    """Return a signature without `self` or annotations: the docstrings give the types."""
    parameters = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"{name}{inspect.Signature(plain)}"


def is_warning(subject: object) -> bool:
    """Say whether this is a category of warning, which users filter and never call."""
    return inspect.isclass(subject) and issubclass(subject, Warning)


def bullet(entry: Parameter) -> str:
    """Return one parameter, attribute or result as an item of a list."""
    name = f"**`{entry.name}`**" if entry.name else ""
    title = " ".join(filter(None, [name, entry.type and f"`{entry.type}`"]))
    return "\n  ".join([f"- {title}{':' if entry.desc else ''}", *entry.desc])


def paragraphs(subject: object) -> Iterator[str]:
    """Yield the sections of a docstring."""
    for title, lines in NumpyDocString(inspect.getdoc(subject)).items():
        if not any(lines):
            continue
        if not title.endswith("Summary"):
            yield f"**{title}**"
        if isinstance(lines[0], Parameter):
            yield "\n".join(map(bullet, lines))
        else:
            yield DOCTEST.sub(r"```pycon\n\g<0>\n```", "\n".join(lines))


def section(level: str, name: str, subject: object) -> Iterator[str]:
    """Yield the heading, signature and docstring of an object, and then of its members."""
    yield f"{level} `{name}`"
    if callable(subject) and not is_warning(subject):
        yield f"```text\n{call(name, subject)}\n```"
    yield from paragraphs(subject)
    if inspect.isclass(subject):
        for member_name, member in own_members(subject):
            yield from section(f"{level}#", f"{subject.__name__}.{member_name}", member)


def page() -> Iterator[str]:
    """Yield the blocks of the page: a table of contents, then each object."""
    objects = public_objects()
    rows = [
        f"- [`{name}`](#{name.replace('.', '').lower()}): {next(paragraphs(subject))}"
        for name, subject in objects.items()
    ]
    yield "\n".join([HEADER, *rows])
    for name, subject in objects.items():
        yield from section("##", name, subject)


if __name__ == "__main__":
    print("\n\n".join(page()))
