"""Tell a file's format from its content, and hand it to the reader."""

from collections.abc import Callable

from evertag.annotations.drafts import Context, Draft
from evertag.annotations.formats.arrow import ARROW_MARKS, PARQUET_MARK, read_arrow
from evertag.annotations.formats.conll import read_conll
from evertag.annotations.formats.conllu_misc import is_conllu, read_conllu
from evertag.annotations.formats.docbin import is_docbin, read_docbin
from evertag.annotations.formats.iob_lines import is_iob, read_iob
from evertag.annotations.formats.json_formats import TOOLS, read_json_records
from evertag.annotations.formats.project_answers import read_project
from evertag.annotations.formats.python_literal import is_literal, literal_records
from evertag.annotations.formats.table import read_mention_table, read_table, read_workbook, table_delimiter
from evertag.annotations.formats.webanno import is_webanno, read_webanno
from evertag.errors import EvertagError
from evertag.files import limits
from evertag.files.characters import decode
from evertag.files.json_values import json_records, looks_like_json
from evertag.files.project.reading import is_database_content
from evertag.files.workbooks import is_workbook

Reader = Callable[[str, str, Context], list[Draft]]

# Formats that their first lines give away, tried in this order. What is left is JSON, a table, or CoNLL.
_TEXT_FORMATS: dict[str, tuple[Callable[[str], bool], Reader]] = {
    "webanno": (is_webanno, read_webanno),
    "python": (
        is_literal,
        lambda text, name, context: read_json_records(literal_records(text, name, context), name, context),
    ),
    "conllu": (is_conllu, read_conllu),
    "iob": (is_iob, read_iob),
}
JSON_FORMATS = ("jsonl", "doccano", "spacy", "huggingface", *TOOLS)
FORMATS = ("conll", "csv", "xlsx", *JSON_FORMATS, *_TEXT_FORMATS, "comprehend", "parquet", "brat")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".manifest")
CONLL_SUFFIXES = (".conll", ".conllu", ".conll2003", ".iob", ".iob2", ".bio", ".bioes", ".bmes")
_HEAD = 1 << 18

_REFUSED = {
    **{bytes([0x80, n]): "a pickle, which could run code if loaded. Save the data as JSON" for n in range(2, 6)},
    b"\xd0\xcf\x11\xe0": "an office document in an old format, or with a password. Save it as CSV, .xlsx or plain text",
    b"%PDF-": "a PDF, which holds no annotations. Tag it, and correct the table that comes out",
    b"{\\rtf": "rich text. Save it as plain text",
    b"PK\x03\x04": "a ZIP archive. Unpack it first",
    b"\xfd7zXZ": "packed with xz. Unpack it first",
    b"BZh91AY": "packed with bzip2. Unpack it first",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it first",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Fetch it with: git lfs pull",
}


def is_arrow(data: bytes, suffix: str) -> bool:
    return suffix in (".parquet", ".arrow") or (data.startswith((PARQUET_MARK, *ARROW_MARKS)) and b"\0" in data[:4096])


def refuse_foreign(data: bytes, name: str) -> None:
    for mark, what in _REFUSED.items():
        if data.startswith(mark):
            raise EvertagError(f"{name}: is {what}.")
    if data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:100]:
        raise EvertagError(f"{name}: is a tar archive. Unpack it first.")


def as_text(data: bytes, name: str, context: Context) -> str:
    refuse_foreign(data, name)
    return "".join(decode([data], name, context.encoding, context.findings))


def read_file(data: bytes, name: str, suffix: str, context: Context) -> list[Draft]:
    asked = context.format
    if is_database_content(data):
        return read_project(name, context, data)
    if asked == "parquet" or is_arrow(data, suffix):
        return read_arrow(data, name, context)
    if is_docbin(data) or (suffix == ".spacy" and data.startswith(b"x")):
        return read_docbin(data, name, context)
    if is_workbook(data, name):
        return read_workbook(data, name, context)
    if asked == "xlsx":
        raise EvertagError(f"{name}: is not an Excel workbook. Leave out --input-format, or save it as .xlsx.")
    text = as_text(data, name, context)
    limits.check(max(text.count("\n"), text.count("\r") // 2), limits.MAX_LINES, "lines", name)
    for kind, (recognises, reader) in _TEXT_FORMATS.items():
        if asked == kind or (asked in (None, "conll", "spacy") and recognises(text[:_HEAD])):
            return reader(text, name, context)
    if asked in JSON_FORMATS or (asked is None and _is_json(text, suffix)):
        return read_json_records(json_records(text, name, context.findings), name, context)
    if asked != "conll" and (drafts := read_mention_table(text, name, context)) is not None:
        return drafts
    if asked != "conll" and (mark := table_delimiter(text, name, context)):
        return read_table(text, name, mark, context)
    return read_conll(text, name, context)


def _is_json(text: str, suffix: str) -> bool:
    """A file named as JSON that has a JSON object near its top gets the JSON reader's message, whatever precedes it."""
    head = text[:4096]
    return looks_like_json(head) or (suffix in JSON_SUFFIXES and (head.lstrip()[:1] in "[{" or '":' in head))
