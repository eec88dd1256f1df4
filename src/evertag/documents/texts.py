"""The one way in for text: files, folders and archives, of every format, as a stream of documents."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

from evertag import arguments
from evertag.annotations.corpora import read_corpora
from evertag.documents import inputs, opening
from evertag.documents.folders import TextFile, list_files, list_members
from evertag.documents.formats.registry import SUFFIXES
from evertag.documents.inputs import Entry, Input
from evertag.documents.opening import Reading
from evertag.documents.passages import File
from evertag.errors import EvertagError, warn
from evertag.files import limits, outputs, sources
from evertag.files.archives import Archive
from evertag.progress import Advance, Progress, silent
from evertag.text.documents import Document
from evertag.text.findings import Findings, Tally, count

Paths: TypeAlias = str | os.PathLike[str] | sources.Source | Sequence[str | os.PathLike[str] | sources.Source]

_STANDOFF_FORMATS = ("brat", "azure", "comprehend")
"""Their texts lie in other files than the one that is named."""
_QUICK_BYTES = 20_000
"""One file of less is tagged in seconds, and needs no report of progress."""


def read_texts(
    source: Paths,
    *,
    whole: bool = False,
    encoding: str | None = None,
    format: str | None = None,
    text_column: str | int | None = None,
    progress: Progress = silent,
) -> Iterator[Document]:
    """Read text to be tagged, lazily and in order. Each document's `extra` has its `file` and its `page`.

    A document is a page of a PDF, a Word file or a web page, a message or an attachment, a row, or a JSON record. A
    text file is one document in a folder, and one for each line when it is named on its own.

    Of several files, each that cannot be read is named in an `EvertagWarning`, and the others are still read.

    Args:
        source: A file, a folder, a ZIP archive, "-" for standard input, or a list of these.
        whole: A text file or a PDF is one document.
        encoding: For text with no byte-order mark that is neither UTF-8 nor Windows-1252.
        format: Overrides detection, with a name that `--input-format` takes, such as "text" or "html".
        text_column: The column (by heading, or by number from 1) or the JSON key that holds the text.

    Raises:
        EvertagError: If a path is missing, or nothing can be read.
    """
    column = arguments.validated("text_column", text_column, str | int | None, "a heading, a key, or a number from 1")
    reading = Reading(
        whole=arguments.switch("whole", whole),
        encoding=arguments.validated("encoding", encoding, str | None, "a name, such as 'cp1251'"),
        format=format,
        text_column=None if column is None else str(column),
    )
    yield from Texts(source, reading).documents(progress)


class Texts:
    """The files of a run, and the account of those that could not be read.

    One file that is named on its own fails as a whole. Among several, a failure is told and the rest go on.

    Attributes:
        unread: What was told of each file, or part of a file, that could not be read.
    """

    def __init__(self, source: Paths, reading: Reading, is_output: Callable[[Path], bool] = lambda _: False) -> None:
        """`is_output` tells the file that the results of this run will go to."""
        self.reading = reading
        self._given = sources.as_list(source)
        self.files = [file for given in self._given for file in list_files(given) if _is_input(file, is_output)]
        self.unread: list[str] = []
        if self._given and not self.files:
            raise EvertagError(f"{self._given[0]}: holds only results. Give a file, or a folder with some text in it.")

    @property
    def is_one_file(self) -> bool:
        return len(self.files) == 1 and not self.files[0].in_folder

    def documents(self, progress: Progress = silent) -> Iterator[Document]:
        return self.open(progress).documents()

    def open(self, progress: Progress = silent) -> Input:
        """The text is read up to its first entry, so that most faults show before a model is loaded."""
        meter = _Meter(self.files, progress)
        if self.reading.format in _STANDOFF_FORMATS:
            opened = Input(chain.from_iterable(map(self._read_standoff, self._given)))
        elif self.is_one_file:
            opened = self._open_file(self.files[0])
            opened = replace(opened, entries=meter.follow(self.files[0], opened.entries))
        else:
            opened = Input(chain.from_iterable(meter.follow(file, self._try_reading(file)) for file in self.files))
        first = list(islice(opened.entries, 1))
        if not first and self.unread:
            raise EvertagError(f"No text could be read. {self.unread[0]}")
        return replace(opened, entries=chain(first, opened.entries))

    def each(self, progress: Progress = silent) -> Iterator[TextFile]:
        """The files, for a caller that goes through their passages. Each counts as done when the next is asked for."""
        meter = _Meter(self.files, progress)
        for file in self.files:
            yield file
            meter.advance(file.size)

    def open_passages(self, file: TextFile, text_columns: Sequence[str] = ()) -> File:
        """The file for the registry of formats. One that cannot be written back is refused."""
        return opening.open_passages(file, self.reading, text_columns)

    @contextmanager
    def trying(self, file: TextFile) -> Iterator[None]:
        try:
            yield
        except EvertagError as error:
            if self.is_one_file and not file.in_folder:
                raise
            self._tell_unread(error)

    def _tell_unread(self, fault: object) -> None:
        self.unread.append(str(fault))
        warn(str(fault))

    def _try_reading(self, file: TextFile) -> Iterator[Entry]:
        n_read = 0
        with self.trying(file):
            try:
                for document in self._open_file(file).documents():
                    n_read += 1
                    yield Entry(document)
            except EvertagError as error:
                if n_read:
                    raise EvertagError(f"{error} Only its first {count(n_read, 'record')} could be read.") from None
                raise

    def _open_file(self, file: TextFile) -> Input:
        reading = self.reading
        if not self.is_one_file and file.source.suffix in SUFFIXES["lines"] and reading.format is None:
            reading = replace(reading, text_column=None)  # It is meant for the sheets among the files.
        findings = Tally(at_once=True)
        with limits.memory_for(file.name):
            opened = opening.open_documents(file, reading, findings, self._tell_unread)
        if isinstance(opened, File):
            return Input(self._read_archive(opened))

        def read_entries(entries: Iterable[Entry]) -> Iterator[Entry]:
            with limits.memory_for(file.name):
                yield from entries
            findings.tell()

        return replace(opened, entries=read_entries(opened.entries))

    def _read_archive(self, file: File) -> Iterator[Entry]:
        with file.open() as stream:
            for member in list_members(Archive(stream, str(file.place), file.inflation), file):
                yield from self._try_reading(member)

    def _read_standoff(self, given: object) -> Iterator[Entry]:
        context = replace(self.reading.context(Findings()), tag_names=inputs.ANY_TAGS)
        for name, drafts in read_corpora(given, context):
            yield from opening.name_origins(inputs.from_drafts(drafts), name).entries


def _is_input(file: TextFile, is_output: Callable[[Path], bool]) -> bool:
    """Results are often saved in the folder that they are about. Read again, they would count each name twice."""
    if file.path is None:
        return True
    is_result = file.in_folder and outputs.is_earlier_output(file.path, "tag")
    if is_output(file.path):
        if is_result or (file.in_folder and file.size == 0):  # A shell makes the file before the command starts.
            return False
        raise outputs.own_input(file.name)
    if is_result:
        warn(f"{file.name}: was written by `evertag tag`, and was left out. To read it, name it on its own.")
    return not is_result


class _Meter:
    """Progress through some files, in bytes. Its stage starts with the first work done, and so after a model loads."""

    def __init__(self, files: Sequence[TextFile], progress: Progress) -> None:
        self._files = files
        self._progress = progress

    @cached_property
    def advance(self) -> Advance:
        total = sum(file.size for file in self._files)
        is_quick = total == 0 or (len(self._files) == 1 and total < _QUICK_BYTES)
        return (silent if is_quick else self._progress)(f"Reading {count(len(self._files), 'file')}", total)

    def follow(self, file: TextFile, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Within a file, the length of its text stands in for its bytes."""
        left = file.size
        for entry in entries:
            yield entry
            done = min(len(entry.row.raw) if entry.row else len(entry.document.text) if entry.document else 0, left)
            self.advance(done)
            left -= done
        self.advance(left)
