"""A ZIP archive of files, as people attach them to mail."""

import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO

from evertag.documents.formats import nested
from evertag.documents.passages import Edits, File, Hint, Passage, Record, Unreadable, replace_spans
from evertag.files.archives import Archive, write_member


def read(file: File) -> Iterator[Record]:
    for name, member in _open_members(file):
        yield Record(member.place, [name])
        yield from nested.read(member, main=True)


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    taken: set[str] = set()
    with zipfile.ZipFile(out, "w") as copy:
        for number, (name, member) in enumerate(_open_members(file), 1):
            content = nested.rewrite(member, edits)
            if content is None:
                continue
            path = PurePosixPath(replace_spans(name.text, edits.replacements(name)))
            # Two people's files have one name once the people are removed from it.
            new_name = str(path.with_stem(f"{path.stem} ({number})") if str(path) in taken else path)
            taken.add(new_name)
            write_member(copy, new_name, content)


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    for name, member in _open_members(file):
        yield name
        yield from nested.read_back(member)


def _open_members(file: File) -> Iterator[tuple[Passage, File]]:
    """Each file's name, and the file."""
    with file.open() as stream:
        archive = Archive(stream, str(file.place), file.inflation)
        for name in archive.names:
            place = file.place.within(name)
            member = file.nest(place, name, archive.read(name), archive.inflation(name))
            yield Passage(name, place, Hint.STRING, label="file"), member
