"""Write a file so that a kill or a failure leaves the old one or the new."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from evertag.errors import EvertagError

_OWNER_ONLY = 0o600
_ANYONE = 0o666  # The umask takes from this, as for any new file.


@contextmanager
def open_atomically(
    path: Path, *, private: bool = False, move: Callable[[Path, Path], object] = Path.replace
) -> Iterator[BinaryIO]:
    """A stream that is written aside, and takes the name `path` once it is complete and on disk.

    A file that is replaced keeps its mode and the links to it. A pipe or a device is written to, never replaced.

    Args:
        private: Only its owner may read the file, whatever the mode of the one that it replaces.
        move: Gives the complete file its name.
    """
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    aside = target.with_name(f".evertag-{uuid.uuid4().hex}.part")
    mode = _OWNER_ONLY if private or target.exists() else _ANYONE
    try:
        with open(aside, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            if target.exists() and not private:
                shutil.copymode(target, aside)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        move(aside, target)
    finally:
        aside.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    """Write all of `content` atomically, and make the folder if it is missing."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open_atomically(path) as stream:
            stream.write(content.encode(errors="replace") if isinstance(content, str) else content)
    except OSError as error:
        raise EvertagError(f"{path}: cannot write it ({error}). Free space, or choose another --out.") from error
