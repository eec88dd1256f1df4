"""Write a file so that a kill or a failure leaves the old one or the new."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from evertag.errors import EvertagError


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """A stream that is written aside, and takes the name `path` once it is complete and on disk.

    A file that is replaced keeps its mode and the links to it. A pipe or a device is written to, never replaced.
    """
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    aside = target.with_name(f".evertag-{uuid.uuid4().hex}.part")
    try:
        with aside.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, aside)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        aside.replace(target)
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
