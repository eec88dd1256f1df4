"""A file past a limit is refused before it fills the memory."""

import io
import json
import subprocess
import sys
import zipfile
import zlib

import pytest
from planted_documents import make_docx, make_pdf, pack, paragraph, pdf_stream, read_back, read_records, unpack

from evertag.documents.formats import registry
from evertag.documents.passages import File

_READ_UNDER_CAP = """
import json, resource, sys
from pathlib import Path
from evertag.documents.formats import docx, eml, html, pdf, registry
from evertag.documents.passages import File
from evertag.errors import EvertagError
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 100_000_000,) * 2)
said = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        said[path.name] = " ".join(str(part) for one in registry.read(File.from_path(path)) for part in one.unreadable)
    except EvertagError as error:
        said[path.name] = str(error)
print(json.dumps(said))
"""


def make_docx_with(document, method):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in (unpack(make_docx("")) | {"word/document.xml": document}).items():
            archive.writestr(name, content)
    return out.getvalue()


def nest_archives(content, depth):
    for _ in range(depth):
        content = pack({"inner.zip": content})
    return content


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is measured in /proc")
def test_files_past_a_limit_are_refused_under_a_cap_on_memory(tmp_path):
    levels = b"".join(b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n" % (i, i) for i in range(2000))
    files = {
        "inflated.docx": (make_docx_with(b" " * 20_000_000, zipfile.ZIP_DEFLATED), "200 times its size"),
        "tags.docx": (make_docx_with(b"<d>" + b"<a/>" * 5_000_001, zipfile.ZIP_STORED), "tags and attributes"),
        "deep.docx": (make_docx("<w:p>" * 5000 + "</w:p>" * 5000), "depth"),
        "bzip.docx": (make_docx_with(b" ", zipfile.ZIP_BZIP2), "another method"),
        "inflated.pdf": (
            make_pdf([pdf_stream(zlib.compress(b"0 0 m " * 4_000_000), "/Filter /FlateDecode")]),
            "200 times",
        ),
        "twice.pdf": (make_pdf([pdf_stream(b"", "/Filter [/FlateDecode /FlateDecode]")]), "packed twice"),
        "deep.eml": (levels, "levels of parts"),
        "parts.eml": (b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\n" * 100_000, "10,000 parts"),
        "headers.eml": (b"To: a@b.example\n" * 100_000, "bytes of headers"),
        "forwarded.eml": (b"Content-Type: message/rfc822\n\n" * 500 + b"To: a@b.example\n\n", "files around it"),
        "deep.zip": (nest_archives(make_docx(paragraph("Text")), 30), "files around it"),
        "inflated.zip": (nest_archives(make_docx_with(b" " * 20_000_000, zipfile.ZIP_DEFLATED), 1), "200 times"),
        "large.html": (b"", "50,000,000 bytes"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    with (tmp_path / "large.html").open("wb") as stream:
        stream.truncate(300_000_000)

    done = subprocess.run([sys.executable, "-c", _READ_UNDER_CAP, tmp_path], capture_output=True, check=True)

    said = json.loads(done.stdout)
    assert {name: said[name] for name, (_, reason) in files.items() if reason not in said[name]} == {}


def test_a_mailbox_is_read_as_it_comes():
    class Counting(io.BytesIO):
        def close(self):
            positions.append(self.tell())

    positions = []
    content = b"From - Mon Mar  2 09:00:00 2026\nTo: a@b.example\n\nHello\n\n" * 10_000
    file = File.from_bytes("a.mbox", b"", format="mbox")
    records = registry.read(File(file.place, file.name, lambda: Counting(content), format="mbox"))
    assert next(records).document().text.strip() == "Hello"
    records.close()
    assert positions[0] < 200


def test_a_page_of_any_depth_is_read_and_read_back():
    content = b"<div>" * 5000 + b"Anna"
    assert read_records("a.html", content)[0].document().text == "Anna"
    assert read_back("a.html", content)[0].strip() == "Anna"
