"""Where bytes come from: files, folders, ZIP archives and standard input, any of them gzipped."""

import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from evertag.data import limits
from evertag.errors import EvertagError

_CHUNK = 1 << 16
_GZIP = (b"\x1f\x8b", b"\x1f")  # A pipe may have delivered only the first byte.
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|copying|notice)(\..*)?|.*\.(md|conf)|dataset_(info|infos|dict)\.json|state\.json|thumbs\.db",
    re.IGNORECASE,
)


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

    def chunks(self) -> Iterator[bytes]:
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
    if not os.fspath(source):
        raise EvertagError("The path is empty. Give a file, a folder, or '-' for standard input.")
    return Path(source).expanduser()


def is_folder(path: Path) -> bool:
    return str(path) != "-" and os.path.isdir(path)  # noqa: PTH112  Unlike Path.is_dir, it never raises.


def file_source(path: Path) -> Source:
    if str(path) == "-":
        return Source("standard input", _standard_input)
    return Source(str(path), partial(path.open, "rb"))


def in_memory(name: str, content: bytes) -> Source:
    return Source(name, lambda: io.BufferedReader(io.BytesIO(content)))


def _standard_input() -> Any:
    """A notebook or a test may have replaced it with a stream that cannot be peeked at."""
    stream = getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())
    return nullcontext(stream) if hasattr(stream, "peek") else in_memory("", stream.read()).open()


def folder_sources(folder: Path) -> list[Source]:
    """Every file below the folder, by name, other than hidden files and the papers that go with a corpus."""

    def refuse(error: OSError) -> None:
        raise EvertagError(f"{error.filename}: cannot be listed ({error.strerror}). Check its permissions.")

    paths = [Path(parent, name) for parent, _, names in os.walk(folder, onerror=refuse) for name in names]
    return [file_source(path) for path in sorted(paths) if _is_data(path.relative_to(folder).parts)]


def is_archive(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def archive_sources(data: bytes, name: str) -> list[Source]:
    """The members of a ZIP archive, unpacked in memory. Nothing is written to disk."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = sorted(archive.infolist(), key=lambda member: member.filename)
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                raise EvertagError(f"{name}: is a spreadsheet or office document. Save it as CSV or plain text.")
            if len(members) > limits.MAX_ARCHIVE_MEMBERS:
                raise EvertagError(
                    f"{name}: holds more than the limit of {limits.MAX_ARCHIVE_MEMBERS:,} files. Unpack it first."
                )
            limits.check_unpacked_size(sum(member.file_size for member in members), name)
            wanted = [m for m in members if not m.filename.endswith("/") and _is_data(PurePosixPath(m.filename).parts)]
            return [in_memory(f"{name}/{m.filename}", archive.open(m).read(m.file_size)) for m in wanted]
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError) as error:
        raise EvertagError(f"{name}: cannot be unpacked ({error}). Download it again, or unpack it first.") from None


def _is_data(parts: tuple[str, ...]) -> bool:
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in parts)
    return bool(parts) and not hidden and not _NOT_DATA.fullmatch(parts[-1])
