"""Tell a file's format from its content, and hand it to the reader."""

from collections.abc import Sequence

from evertag.data.decoding import decode
from evertag.data.readers.conll import read_conll
from evertag.data.readers.drafts import Context, Draft
from evertag.data.readers.json_values import json_records, looks_like_json
from evertag.data.readers.records import read_records

FORMATS: Sequence[str] = ("conll", "jsonl")


def read_file(data: bytes, name: str, suffix: str, context: Context) -> list[Draft]:
    text = "".join(decode([data], name, context.encoding, context.findings))
    if context.format == "jsonl" or (context.format is None and looks_like_json(text)):
        return read_records(json_records(text, name, context.findings), name, context)
    return read_conll(text, name, context)
