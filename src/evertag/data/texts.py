"""Text to be tagged: plain lines, JSONL, or the texts of an annotation file."""

from collections.abc import Iterator
from itertools import chain

from evertag.data import sources
from evertag.data.decoding import decode, split_lines
from evertag.data.documents import Document
from evertag.data.readers.drafts import Context
from evertag.data.readers.json_values import json_records, looks_like_json
from evertag.data.readers.records import as_record, text_draft


def read_texts(source: object, *, whole: bool = False, encoding: str | None = None) -> Iterator[Document]:
    for one in sources.as_list(source):
        file = sources.file_source(sources.as_path(one))
        context = Context(encoding=encoding)
        pieces = decode(file.chunks(), file.name, encoding, context.findings)
        if whole:
            yield Document("".join(pieces), place=file.name)
            continue
        head = next(pieces, "")
        lines = enumerate(split_lines(chain([head], pieces), file.name), 1)
        for n, line in lines:
            if not looks_like_json(head):
                yield Document(line, place=f"{file.name}, line {n}")
                continue
            for value, place in json_records(line, file.name, context.findings, first_line=n):
                draft = text_draft(as_record(value, place), place, context)
                yield Document(draft.text, words=draft.words, extra=draft.extra, place=place)
