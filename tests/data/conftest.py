import json
import warnings

import pytest

from evertag.data.reading import read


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
