"""Writing a file whole or not at all."""

import os
import shutil
from pathlib import Path

StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, contents: bytes) -> None:
    """Replace the file at `path`, keeping its permissions. A failure leaves it as it was."""
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "wb") as stream:  # a pipe or a device must not be replaced; a folder raises
            stream.write(contents)
        return
    target = Path(path).resolve()  # through a symbolic link, not over it
    draft = target.with_name(f".cgrn-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(contents)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if draft.exists():
            draft.unlink()
