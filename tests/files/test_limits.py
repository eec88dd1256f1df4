"""Each limit refuses what is past it, however the input is packed."""

import gzip
import io
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from evertag.annotations.reading import read
from evertag.documents.texts import read_texts
from evertag.errors import EvertagError
from evertag.files import limits


def test_gzipped_files_count_together(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100_000)
    part = gzip.compress(b"a O\n" * 10_000)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for i in range(3):
            archive.writestr(f"{i}.conll.gz", part)
            folder = write(part, f"c/{i}.conll.gz").parent
    for attempt in (
        lambda: read(folder),
        lambda: read(write(buffer.getvalue())),
        lambda: list(read_texts(write(buffer.getvalue()))),
    ):
        with pytest.raises(EvertagError, match="limit of 100,000 bytes"):
            attempt()


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_LINES", "ab O\n" * 11),
        ("MAX_RECORDS", "ab O\n\n" * 11),
        ("MAX_RECORDS", "a|O b|O\n" * 11),
        ("MAX_RECORDS", '{"text": "a", "label": []}\n' * 11),
        ("MAX_LITERAL_CHARACTERS", "[('a', {'entities': []})]"),
    ],
)
def test_counts(load, monkeypatch, limit, content):
    assert load(content).documents
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(EvertagError, match="limit of 10 "):
        load(content)


def test_a_stray_cell_far_from_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "text", "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(EvertagError, match="limit of 20,000,000 cells"):
        read(tmp_path / "a.xlsx")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize(
    ("megabytes", "content", "said"),
    [
        (500, lambda: gzip.compress(b"a O\n" * 10**6) * 300, "limit of 200,000,000 bytes"),
        (200, lambda: b'{"text": "a", "label": [], "x": [' + b"[]," * 10**7 + b"[]]}", "does not fit in the memory"),
    ],
    ids=["past the limit", "below it"],
)
def test_under_a_cap_on_memory_the_refusal_is_ours(write, megabytes, content, said):
    program = (
        "import resource; from evertag.cli.main import main; "
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize(); "
        f"resource.setrlimit(resource.RLIMIT_AS, (used + {megabytes} * 10**6,) * 2); main()"
    )
    done = subprocess.run([sys.executable, "-c", program, "convert", write(content())], capture_output=True, text=True)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
