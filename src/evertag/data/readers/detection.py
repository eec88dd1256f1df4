"""Tell a file's format from its content, and hand it to the reader."""

from evertag.data.characters import decode
from evertag.data.readers.arrow import ARROW_MARKS, PARQUET_MARK, read_arrow
from evertag.data.readers.conll import read_conll
from evertag.data.readers.docbin import is_docbin, read_docbin
from evertag.data.readers.drafts import Context, Draft
from evertag.data.readers.json_formats import read_json_records
from evertag.data.readers.json_values import json_records, looks_like_json
from evertag.data.readers.table import find_delimiter, read_table
from evertag.errors import EvertagError

_JSON_FORMATS = ("jsonl", "label-studio", "doccano", "prodigy", "gliner", "spacy", "huggingface")
FORMATS = ("conll", "csv", *_JSON_FORMATS, "parquet", "brat")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
CONLL_SUFFIXES = (".conll", ".conllu", ".conll2003", ".iob", ".iob2", ".bio", ".bioes", ".bmes")

_REFUSED = {
    **{bytes([0x80, n]): "a pickle, which could run code if loaded. Save the data as JSON" for n in range(2, 6)},
    b"\xd0\xcf\x11\xe0": "a spreadsheet or office document. Save it as CSV or plain text",
    b"%PDF-": "a PDF. Extract its text first",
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
    if asked == "parquet" or is_arrow(data, suffix):
        return read_arrow(data, name, context)
    if is_docbin(data) or (suffix == ".spacy" and data.startswith(b"x")):
        return read_docbin(data, name, context)
    text = as_text(data, name, context)
    if asked in _JSON_FORMATS or (asked is None and _is_json(text, suffix)):
        return read_json_records(json_records(text, name, context.findings), name, context)
    if asked != "conll" and (mark := find_delimiter(text, context)):
        return read_table(text, name, mark, context)
    return read_conll(text, name, context)


def _is_json(text: str, suffix: str) -> bool:
    """A file named as JSON that has a JSON object near its top gets the JSON reader's message, whatever precedes it."""
    head = text[:4096]
    return looks_like_json(head) or (suffix in JSON_SUFFIXES and (head.lstrip()[:1] in "[{" or '":' in head))
