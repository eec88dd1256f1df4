"""The files that some paths stand for: those named, those below a folder, and those in an archive."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NoReturn

from evertag.documents.passages import File
from evertag.errors import EvertagError, warn
from evertag.files import limits, sources
from evertag.files.archives import Archive
from evertag.files.sources import Source

_MAX_LISTED = 10
# What systems and editors leave beside documents, such as Office's ~$ and LibreOffice's .~lock files.
_LITTER = re.compile(
    r"\.ds_store|\._.*|__macosx|thumbs\.db|desktop\.ini|~\$.*|\.~lock\..*|\.git.*|\.evertag-.*|.*\.evertag-journal",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class TextFile:
    """A file whose text is wanted.

    Attributes:
        relative: Its path below the folder that was given, or its bare name. It is read unpacked, so has no `.gz`.
        size: Its bytes as they lie, or 0 for a pipe.
        path: Where it lies, if it is a regular file on the disk.
        in_folder: It was found in a folder or an archive, and not named on its own.
        depth, inflation: As for a `File`.
    """

    source: Source
    relative: PurePath
    size: int = 0
    path: Path | None = None
    in_folder: bool = False
    depth: int = 0
    inflation: float = 1.0

    @property
    def name(self) -> str:
        return self.source.name


def list_files(given: object) -> list[TextFile]:
    """The files of one path, in order of name. Only a path that is missing or holds nothing is an error here."""
    if isinstance(given, Source):
        return [TextFile(source=given, relative=_without_gz(PurePath(given.name).name))]
    path = sources.as_path(given)
    if str(path) == "-":
        return [TextFile(source=sources.file_source(path), relative=PurePath("standard input"))]
    if sources.is_folder(path):
        return _choose_texts(list(_walk(path)), str(path))
    try:
        status = path.stat()
    except OSError as error:
        raise EvertagError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    file = TextFile(source=sources.file_source(path), relative=_without_gz(path.name))
    return [replace(file, size=status.st_size, path=path) if stat.S_ISREG(status.st_mode) else file]


def _walk(folder: Path) -> Iterator[TextFile]:
    """Links to folders are not followed, so none can lead in a circle or out into the whole disk."""
    unlisted: list[OSError] = []
    paths = []
    hidden = []
    for parent, folders, names in os.walk(folder, onerror=unlisted.append):
        hidden += [str(Path(parent, name)) for name in (*folders, *names) if _is_hidden(name)]
        folders[:] = filter(_is_wanted, folders)
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
            if not link.resolve().is_relative_to(folder.resolve()):
                warn(f"{link}: is a link to another folder, and was left out. To read it, name it on its own.")
        paths += [Path(parent, name) for name in names if _is_wanted(name)]
    _tell_of_hidden(hidden, str(folder))
    for path in sorted([*paths, *(Path(error.filename) for error in unlisted)]):
        yield _describe(path, _without_gz(path.relative_to(folder)))


def _describe(path: Path, relative: PurePath) -> TextFile:
    """What cannot be read is listed all the same, so that its failure is told with the others."""
    try:
        status = path.stat()
    except OSError as error:
        reason = f"cannot be read ({error.strerror}). Check the link, or its permissions."
    else:
        if stat.S_ISREG(status.st_mode):
            source = sources.file_source(path.absolute() if str(path) == "-" else path)
            return TextFile(source=source, relative=relative, size=status.st_size, path=path, in_folder=True)
        if stat.S_ISDIR(status.st_mode):
            reason = "cannot be listed. Check its permissions."
        else:
            reason = "is a pipe or a device. To read it, name it on its own."

    def refuse() -> NoReturn:
        raise EvertagError(f"{path}: {reason}")

    return TextFile(source=Source(str(path), refuse), relative=relative, in_folder=True)


def list_members(archive: Archive, around: File) -> list[TextFile]:
    """The files in a ZIP archive, each of which is unpacked only when it is read."""
    name = str(around.place)
    limits.check(around.depth + 1, limits.MAX_FILE_DEPTH, "archives around it", name, "Unpack it first.")

    def open_member(member: str) -> Any:
        return sources.in_memory(member, archive.read(member)).open()

    steps = {member: [step for step in member.split("/") if step not in (".", "..")] for member in archive.names}
    _tell_of_hidden([member for member in steps if any(map(_is_hidden, steps[member]))], name)
    files = [
        TextFile(
            source=Source(f"{name}/{member}", partial(open_member, member)),
            relative=_without_gz(PurePosixPath(member)),
            in_folder=True,
            depth=around.depth + 1,
            inflation=around.inflation * archive.inflation(member),
        )
        for member in sorted(steps)
        if all(map(_is_wanted, steps[member]))
    ]
    # The archive has checked the sizes that it states. Those of gzipped members show only as they are unpacked.
    sources.check_total_size((file.source for file in files if file.name.lower().endswith(".gz")), name)
    return _choose_texts(files, name)


def _choose_texts(files: Sequence[TextFile], name: str) -> list[TextFile]:
    """brat's `.ann` files, and the JSON files beside a saved dataset, describe texts and hold none."""
    datasets = {file.relative.parent for file in files if file.source.suffix == ".arrow"}
    texts = [
        file
        for file in files
        if file.source.suffix != ".ann" and not (file.source.suffix == ".json" and file.relative.parent in datasets)
    ]
    if not texts:
        raise EvertagError(f"{name}: holds no text files. Give a file, or a folder with some in it.")
    return texts


def _is_hidden(name: str) -> bool:
    return name.startswith(".") and not _LITTER.fullmatch(name)


def _is_wanted(name: str) -> bool:
    return not name.startswith(".") and not _LITTER.fullmatch(name)


def _tell_of_hidden(names: Sequence[str], place: str) -> None:
    if names:
        listed = ", ".join(sorted(names)[:_MAX_LISTED]) + (", …" if len(names) > _MAX_LISTED else "")
        warn(f"{place}: hidden files were left out ({len(names):,}): {listed}. To read one, name it on its own.")


def _without_gz(name: str | PurePath) -> PurePath:
    path = PurePath(name)
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path
