"""Writing files whole or not at all."""

import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]
Contents = bytes | Callable[[BinaryIO], None]  # or what writes them, if they are too many to hold


def write_atomically(files: Mapping[StrPath, Contents]) -> None:
    """Replace files, keeping their permissions. None is replaced until all have been written."""
    drafts: dict[StrPath, Path] = {}
    try:
        for path, contents in files.items():
            if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
                with open(path, "wb") as stream:  # a pipe or a device stays; a folder raises
                    _write(stream, contents)
                continue
            target = Path(path).resolve()  # through a symbolic link, not over it
            drafts[path] = target.with_name(f".cgrn-{os.urandom(8).hex()}.tmp")
            with drafts[path].open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, drafts[path])
                _write(stream, contents)
                stream.flush()
                os.fsync(stream.fileno())
        for path, draft in drafts.items():
            draft.replace(Path(path).resolve())
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()


def _write(stream: BinaryIO, contents: Contents) -> None:
    if callable(contents):
        contents(stream)
    else:
        stream.write(contents)
