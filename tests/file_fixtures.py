"""Fixtures for the tests that write files and read them back."""

import json
import warnings
from dataclasses import replace

import openpyxl
import pytest
import shell

from evertag.annotations.reading import read
from evertag.text.documents import Entity


@pytest.fixture
def write(tmp_path):
    """Save text or bytes as they are, a tuple as JSONL, and anything else as JSON."""

    def write(content, name="data"):
        if isinstance(content, tuple):
            content = "".join(json.dumps(record) + "\n" for record in content)
        elif not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


class Result:
    def __init__(self, source, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.documents = read(source, **options)
        self.said = "\n".join(str(w.message) for w in caught if w.category.__name__ == "EvertagWarning")
        self.texts = [document.text for document in self.documents]
        self.found = [(e.text, e.type) for document in self.documents for e in document.entities]
        self.spans = [(e.start, e.end) for document in self.documents for e in document.entities]
        self.unknown = [d.text[start:end] for d in self.documents for start, end in d.unknown]


@pytest.fixture
def reading():
    """`read`, with what it found and what it warned of laid out for comparing."""
    return Result


@pytest.fixture
def load(write):
    return lambda content, name="data", **options: Result(write(content, name), **options)


@pytest.fixture
def workbook(write):
    """Save rows as an Excel file, or several sheets' rows by title. Strings are stored as text."""

    def workbook(rows, name="data.xlsx"):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, values in (rows if isinstance(rows, dict) else {"Data": rows}).items():
            sheet = book.create_sheet(title)
            for row in values:
                sheet.append(row)
            for cell in (cell for row in sheet.iter_rows() for cell in row if isinstance(cell.value, str)):
                cell.data_type = "s"
        book.save(path := write(b"", name))
        return path

    return workbook


class NameFinder:
    """Stands in for a model where a test is about files. It finds the first mention of each name it knows."""

    types = ("PER", "LOC", "ORG")
    NAMES = (("Oslo Bank", "ORG"), ("Anna Berg", "PER"), ("Zoë", "PER"), ("Oslo", "LOC"), ("=Bob", "PER"))

    def tag_documents(self, documents, *, types=None, **_):
        for document in documents:
            places = [(document.text.find(name), name, kind) for name, kind in self.NAMES if kind in (types or kind)]
            found = [Entity(at, at + len(name), kind, name, 0.9) for at, name, kind in sorted(places) if at >= 0]
            yield replace(document, entities=tuple(found))


@pytest.fixture
def evertag_with_names(monkeypatch, tmp_path_factory):
    """The real command line, with a `NameFinder` for its model."""
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr("evertag.cli.options.open_tagger", lambda *_, **__: NameFinder())
    return lambda command, *arguments, **more: shell.run(command, "model", *arguments, **more)
