"""C sources joined into one file, by pasting in what they include."""

import re
from collections.abc import Container
from pathlib import Path

_DIRECTIVE = re.compile(
    r'^#(?:include "(?P<file>.+)"|define CGRN_TEMPLATE "(?P<template>.+)"|include CGRN_TEMPLATE)\n',
    re.MULTILINE,
)
_GUARD = re.compile(r"^#ifndef (\w+_H)\n#define \1\n", re.MULTILINE)
_LOADING = re.compile(r"^#ifdef CGRN_LOADING\n.*?^#endif\b[^\n]*\n", re.M | re.S)


def amalgamate(source: str, folder: Path, omitted: Container[str]) -> str:
    """Return a source from `folder` with its quoted includes, and theirs, pasted in.

    A header with an include guard is pasted once. Any other is pasted each time, as the templates
    that are compiled once per instruction set need. Files whose names are `omitted` are left out,
    and so are the sections that load a network.
    """
    pasted: set[Path] = set()
    template = ""

    def paste(path: Path) -> str:
        text = _LOADING.sub("", path.read_text(encoding="utf-8"))
        is_guarded = _GUARD.search(text) and "#ifdef CGRN_ISA" not in text
        if path.name in omitted or (path in pasted and is_guarded):
            return ""
        pasted.add(path)
        return expand(text, path.parent)

    def expand(text: str, folder: Path) -> str:
        def replace(directive: re.Match[str]) -> str:
            nonlocal template
            if directive["template"]:
                template = directive["template"]
                return ""
            return paste((folder / (directive["file"] or template)).resolve())

        return _DIRECTIVE.sub(replace, text)

    return expand(source, folder)
