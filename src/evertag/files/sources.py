"""Where bytes come from: files, folders, ZIP archives and standard input, any of them gzipped."""

import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import Any

from evertag.errors import EvertagError, warn
from evertag.files import limits

STANDARD_INPUT = "standard input"
TYPED_TEXT = "--text"
"""The names of the two sources that are no file."""
_CHUNK = 1 << 16
_GZIP = (b"\x1f\x8b", b"\x1f")  # A pipe may have delivered only the first byte.
_SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini")


@dataclass(frozen=True, slots=True)
class Source:
    """One file. `name` is for messages, and `open` gives a stream of its bytes as they lie."""

    name: str
    open: Callable[[], Any]

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        """The name with its folder and without its suffix, which a brat pair shares."""
        name = self.name[:-3] if self.name.lower().endswith(".gz") else self.name
        return name[: len(name) - len(self.suffix)]

    def chunks(self) -> Generator[bytes, None, None]:
        """The content as it arrives, unpacked if it is gzip."""
        try:
            with self.open() as stored:
                stream = gzip.GzipFile(fileobj=stored) if stored.peek(2)[:2] in _GZIP else stored
                # read1 returns what has arrived, so a pipe is answered line by line.
                while chunk := stream.read1(_CHUNK):
                    # The encoding is told from one chunk, which therefore must not end inside a character.
                    yield chunk if chunk[-1:].isascii() else chunk + stream.readline(_CHUNK)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise EvertagError(f"{self.name}: the gzip data is damaged ({error}). Copy or pack it again.") from None
        except OSError as error:
            raise EvertagError(f"{self.name}: cannot be read ({error.strerror or error}). Check the path.") from None

    def load(self) -> bytes:
        return gather(self.chunks(), self.name)


def gather(chunks: Iterable[bytes], name: str) -> bytes:
    buffer = io.BytesIO()
    for chunk in chunks:
        buffer.write(chunk)
        limits.check_unpacked_size(buffer.tell(), name)
    return buffer.getvalue()


def as_list(source: object) -> list[object]:
    return list(source) if isinstance(source, list | tuple) else [source]


def as_path(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise EvertagError(f"Cannot read a {type(source).__name__}. Give a path, '-', or a datasets.Dataset.")
    if re.match(r"\w\w+://", str(source)):
        raise EvertagError(f"{source}: is an address, and evertag fetches no data. Download it and give the path.")
    if not isinstance(os.fspath(source), str) or "\0" in os.fspath(source):
        raise EvertagError(f"{source!r} is not a path. Give a file, a folder, or '-' for standard input.")
    if not os.fspath(source):
        raise EvertagError("The path is empty. Give a file, a folder, or '-' for standard input.")
    return Path(os.path.expanduser(source))  # noqa: PTH111  Path's own raises for an unknown user.


def is_folder(path: Path) -> bool:
    return str(path) != "-" and os.path.isdir(path)  # noqa: PTH112  Unlike Path.is_dir, it never raises.


def file_source(path: Path) -> Source:
    if str(path) == "-":
        return Source(STANDARD_INPUT, _standard_input)
    return Source(str(path), partial(path.open, "rb"))


def in_memory(name: str, content: bytes) -> Source:
    return Source(name, lambda: io.BufferedReader(io.BytesIO(content)))


def _standard_input() -> Any:
    """A notebook or a test may have replaced it with a stream that cannot be peeked at."""
    stream = getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())
    return nullcontext(stream) if hasattr(stream, "peek") else in_memory("", stream.read()).open()


def folder_sources(folder: Path) -> list[Source]:
    """Every file below the folder, by name, other than hidden files."""

    def refuse(error: OSError) -> None:
        raise EvertagError(f"{error.filename}: cannot be listed ({error.strerror}). Check its permissions.")

    paths = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if _is_data((name,))]
        for link in (Path(parent, name) for name in folders if Path(parent, name).is_symlink()):
            warn(f"{link}: is a link to a folder, and was left out. To read it, name it on its own.")
        paths += [Path(parent, name) for name in names]
    return [file_source(path) for path in sorted(paths) if _is_data(path.relative_to(folder).parts)]


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == _GZIP[0]


def is_archive(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def unzip(data: bytes, name: str) -> dict[str, bytes]:
    """The members of a ZIP archive by name, unpacked in memory. Nothing is written to disk."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if not member.filename.endswith("/")]
            limits.check(len(members), limits.MAX_ARCHIVE_MEMBERS, "files", name, "Unpack it first.")
            limits.check_unpacked_size(sum(member.file_size for member in members), name)
            if len({member.filename for member in members}) < len(members):
                raise ValueError("two of its files have one name")
            return {member.filename: archive.open(member).read(member.file_size + 1) for member in members}
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError) as error:
        raise EvertagError(f"{name}: cannot be unpacked ({error}). Download it again, or unpack it first.") from None


def archive_sources(data: bytes, name: str) -> list[Source]:
    members = unzip(data, name)
    if {"[Content_Types].xml", "mimetype"} & members.keys():
        raise EvertagError(f"{name}: is an office document that cannot be read. Save it as CSV, .xlsx or plain text.")
    files = [in_memory(f"{name}/{path}", members[path]) for path in sorted(members) if _is_data(path.split("/"))]
    check_total_size(files, name)
    return files


def check_total_size(files: Iterable[Source], name: str) -> None:
    """Before any is read, since files that are each small, or gzipped, can add up."""
    for n_bytes in accumulate(len(chunk) for file in files for chunk in file.chunks()):
        limits.check_unpacked_size(n_bytes, name)


def _is_data(parts: Sequence[str]) -> bool:
    hidden = (part.startswith((".", "~$")) and part not in (".", "..") for part in parts)  # Excel's locks are ~$.
    return not any(hidden) and not any(part.lower() in _SYSTEM_FILES for part in parts)
