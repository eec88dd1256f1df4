"""Where results go: standard output, or a file that is either whole or not there."""

import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, TextIO

from evertag.errors import EvertagError
from evertag.files.atomic import open_atomically
from evertag.files.cache_folder import cache_home


def is_same_file(source: Path | TextIO, out: Path | None) -> bool:
    """Whether results that go to `out`, or else to standard output, would land in the file `source`."""
    target = _status(out.expanduser() if out else sys.stdout)
    status = _status(source)
    return bool(target and status and stat.S_ISREG(target.st_mode) and os.path.samestat(status, target))


def own_input(name: str) -> EvertagError:
    """Written to while it is read, a file would be lost, or would grow without end."""
    return EvertagError(f"{name}: is both the input and the output. Write the results to another file.")


def _status(file: object) -> os.stat_result | None:
    with suppress(OSError, ValueError, AttributeError):
        return file.stat() if isinstance(file, Path) else os.fstat(file.fileno())  # type: ignore[attr-defined]
    return None


def check_output(out: Path, *, command: str, overwrite: bool) -> None:
    """Refuse to replace a file that holds anything but what `command` last wrote there."""
    out = out.expanduser()
    if out.is_dir() or not out.parent.is_dir():
        fact = "is a folder" if out.is_dir() else "its folder does not exist"
        raise EvertagError(f"{out}: {fact}. Name a file in a folder that is there.")
    if not overwrite and out.is_file() and not is_replaceable(out, command):
        raise EvertagError(
            f"{out}: exists, and is not as `evertag {command}` left it. Name a new file, or pass --overwrite."
        )


def is_replaceable(path: Path, command: str) -> bool:
    return path.stat().st_size == 0 or is_earlier_output(path, command)


def is_earlier_output(path: Path, command: str) -> bool:
    """Whether `command` wrote this file, and nobody has changed it. A corrected table looks like any other."""
    with suppress(OSError):
        return _receipt(path, command).read_bytes() == _digest(path)
    return False


def _receipt(path: Path, command: str) -> Path:
    """The file that keeps the checksum of an output. It shows neither the output's name nor its text."""
    key = hashlib.sha256(command.encode() + b" " + os.fsencode(path.resolve()))
    return cache_home() / "outputs" / key.hexdigest()


def _digest(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _keep_receipt(path: Path, command: str) -> None:
    with suppress(OSError):  # Without one, the next run asks for --overwrite.
        receipt = _receipt(path, command)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_bytes(_digest(path))


@contextmanager
def open_output(
    out: Path | None, *, command: str, overwrite: bool = False, private: bool = False
) -> Iterator[BinaryIO]:
    """As bytes, whatever the terminal's encoding. A file is written aside, and takes its name once it is complete.

    If by then the name cannot be had, the work is kept under another, and the error says which.
    """
    if out is None:
        sys.stdout.flush()
        stream = sys.stdout.buffer
        yield stream
        stream.flush()
        return
    check_output(out, command=command, overwrite=overwrite)

    def move(aside: Path, target: Path) -> None:
        if not overwrite and target.exists() and not is_replaceable(target, command):
            raise _keep_beside(aside, target, "was changed by another program meanwhile")
        try:
            aside.replace(target)
        except PermissionError:
            raise _keep_beside(aside, target, "cannot be replaced, as when it is open in Excel") from None
        _keep_receipt(target, command)

    with open_atomically(out.expanduser(), private=private, move=move) as file:
        yield file


def _keep_beside(aside: Path, target: Path, fact: str) -> EvertagError:
    names = (target.with_stem(f"{target.stem}-{number}") for number in count(2))
    spare = next(name for name in names if not os.path.lexists(name))
    aside.rename(spare)
    return EvertagError(f"{target}: {fact}. The results are complete, and were saved as {spare}.")
