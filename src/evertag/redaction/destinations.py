"""Where the redacted copies go, and under which names."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath

from evertag.documents.folders import TextFile
from evertag.documents.formats.registry import SUFFIXES
from evertag.documents.passages import File, Hint, Passage, Place
from evertag.errors import EvertagError
from evertag.files import outputs

_BINARY_FORMATS = ("pdf", "docx", "xlsx", "zip")
_UNSAFE_IN_NAME = re.compile(r'[\\/:*?"<>|\0]')  # A type's name may hold any of them.


def check_destinations(files: Sequence[TextFile], out: Path | None, report: Path | None) -> None:
    """Nothing is written among the originals, where it would be read by the next run or taken for one of them."""
    folders = {file.path.parents[len(file.relative.parts) - 1] for file in files if file.path and file.in_folder}
    for name, path in {"--out": out, "--report": report}.items():
        if path is None:
            continue
        for file in files:
            if file.path and outputs.is_same_file(file.path, path):
                raise outputs.own_input(file.name)
        for folder in folders:
            if path.resolve().is_relative_to(folder.resolve()):
                raise EvertagError(f"{name} {path}: lies in {folder}, which is being read. Name a place outside it.")
    if out and report and report.resolve().is_relative_to(out.resolve()):
        raise EvertagError(f"--report {report}: holds the names, and would be shared with --out. Name another place.")


def check_form(file: File, out: Path | None) -> None:
    """A copy has the form of its original, which its name must not belie."""
    if out is None:
        if file.format in _BINARY_FORMATS:
            example = f"new{SUFFIXES[file.format][0]}"
            raise EvertagError(f"{file.place}: is given back in the form it has. Name it, as in --out {example}.")
        return
    suffix = out.suffix.lower()
    named = next((name for name, suffixes in SUFFIXES.items() if suffix in suffixes), None)
    if file.format in _BINARY_FORMATS:
        is_fitting = suffix == file.suffix or named == file.format
    elif "lines" in (file.format, named):
        is_fitting = named not in _BINARY_FORMATS
    else:
        is_fitting = suffix == file.suffix or named in (None, file.format)
    if not is_fitting or suffix == ".gz":
        raise EvertagError(f"--out {out}: the result has the form of {file.place}. Give it a name of the same kind.")


def name_passages(file: TextFile) -> list[Passage]:
    """The names of the folders above a file, and its own without the suffix."""
    steps = [*file.relative.parent.parts, file.relative.stem]
    return [Passage(step, Place(file.name, "its path"), Hint.STRING) for step in steps]


class Folder:
    """A folder of copies. Two files whose names become the same are kept apart."""

    def __init__(self, root: Path, redact: Callable[[Passage], str]) -> None:
        self._redact = redact
        self._folders: dict[PurePath, Path] = {PurePath(): root}
        self._n_claims: dict[str, int] = {}

    def place(self, file: TextFile) -> Path:
        *steps, stem = name_passages(file)
        original = PurePath()
        for step in steps:
            parent = self._folders[original]
            original /= step.text
            if original not in self._folders:
                self._folders[original] = self._claim(parent, step, "")
        return self._claim(self._folders[original], stem, file.relative.suffix)

    def _claim(self, parent: Path, passage: Passage, suffix: str) -> Path:
        stem = self._redact(passage)
        if stem != passage.text:
            stem = _UNSAFE_IN_NAME.sub("_", stem)
        path = parent / f"{stem}{suffix}"
        wanted = str(path).casefold()  # Some file systems ignore case.
        while str(path).casefold() in self._n_claims:
            self._n_claims[wanted] += 1
            path = parent / f"{stem} ({self._n_claims[wanted]}){suffix}"
        self._n_claims[str(path).casefold()] = 1
        return path
