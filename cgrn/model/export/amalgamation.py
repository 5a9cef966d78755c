"""C sources joined into one file, by pasting in what they include."""

import re
from pathlib import Path

_DIRECTIVE = re.compile(
    r'^#(?:include "(?P<file>.+)"|define CGRN_TEMPLATE "(?P<template>.+)"|include CGRN_TEMPLATE)\n',
    re.MULTILINE,
)
_GUARD = re.compile(r"^#ifndef (\w+_H)\n#define \1\n", re.MULTILINE)


def amalgamate(source: str, folder: Path) -> str:
    """Return a source from `folder` with its quoted includes, and theirs, pasted in.

    A header with an include guard is pasted once. Any other is pasted each time, as the templates
    that are compiled once per instruction set need.
    """
    pasted: set[Path] = set()
    template = ""

    def paste(path: Path) -> str:
        text = path.read_text(encoding="utf-8")
        if path in pasted and _GUARD.search(text):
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
