"""Where results go: standard output, or a file that is either whole or not there."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from evertag.errors import EvertagError
from evertag.files import sources
from evertag.files.atomic import open_atomically


def refuse_own_input(source: str, out: Path | None) -> None:
    """Written to while it is read, a file would be lost, or would grow without end."""
    target = _status(out or sys.stdout)
    if target is None or not stat.S_ISREG(target.st_mode):
        return
    path = sources.as_path(source)
    inputs = path.rglob("*") if sources.is_folder(path) else [sys.stdin if source == "-" else path]
    for one in inputs:
        if (status := _status(one)) and os.path.samestat(status, target):
            name = one if isinstance(one, Path) else "Standard input"
            raise EvertagError(f"{name}: is both the input and the output. Write the results to another file.")


def _status(file: object) -> os.stat_result | None:
    with suppress(OSError, ValueError, AttributeError):
        return file.stat() if isinstance(file, Path) else os.fstat(file.fileno())  # type: ignore[attr-defined]
    return None


@contextmanager
def open_output(out: Path | None) -> Iterator[BinaryIO]:
    """As bytes, whatever the terminal's encoding. A file is written aside, and takes its name once it is complete."""
    if out is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if out.is_dir() or not out.parent.is_dir():
        fact = "is a folder" if out.is_dir() else "its folder does not exist"
        raise EvertagError(f"--out {out}: {fact}. Name a file in a folder that is there.")
    with open_atomically(out) as stream:
        yield stream
