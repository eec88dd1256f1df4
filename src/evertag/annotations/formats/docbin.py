"""spaCy's `.spacy` files. Only spaCy knows the fixed ids of its built-in strings, so it does the unpacking."""

import zlib
from collections.abc import Sequence
from typing import Any

from evertag.annotations.drafts import Context, Draft, Mark
from evertag.errors import EvertagError, require
from evertag.files import limits
from evertag.text.findings import count, quote


def is_docbin(data: bytes) -> bool:
    """A zlib stream that opens with a MessagePack map."""
    try:
        head = zlib.decompressobj().decompress(data[:4096], 64)
    except zlib.error:
        return False
    return head[:1] >= b"\x80" and (b"version" in head or b"attrs" in head)


def read_docbin(data: bytes, name: str, context: Context) -> list[Draft]:
    docs = load_docs(data, name)
    group = _span_group(docs, name, context)
    drafts = []
    for i, doc in enumerate(docs, 1):
        place = f"{name}, document {i}"
        draft = Draft(doc.text, place, words=tuple((token.idx, token.idx + len(token)) for token in doc), units=())
        if group is None:
            spans, judged = doc.ents, any(token.ent_iob for token in doc)
            # With the space after each, so that neighbours merge into one stretch.
            draft.unknown = [(token.idx, token.idx + len(token.text_with_ws)) for token in doc if not token.ent_iob]
        else:
            spans, judged = doc.spans.get(group, ()), group in doc.spans
        draft.marks = [Mark(span.start_char, span.end_char, span.label_) for span in spans]
        draft.confirmed = True
        if judged:
            drafts.append(draft)
        else:
            context.findings.warning("unannotated", place, "has no entity annotation, and was left out.")
    return drafts


def load_docs(data: bytes, name: str) -> list[Any]:
    tokens = require("spacy.tokens", extra="spacy", purpose=f"Reading {name}")
    vocab = require("spacy.vocab", extra="spacy", purpose=f"Reading {name}")
    try:
        n_bytes = len(zlib.decompressobj().decompress(data, limits.MAX_UNPACKED_BYTES + 1))
        limits.check_unpacked_size(n_bytes, name)
        return list(tokens.DocBin().from_bytes(data).get_docs(vocab.Vocab()))
    except EvertagError:
        raise
    except Exception as error:  # spaCy raises whatever its parts do.
        raise EvertagError(
            f"{name}: is not a valid .spacy file ({quote(str(error))}). Write it again with DocBin.to_disk."
        ) from None


def _span_group(docs: Sequence[Any], name: str, context: Context) -> str | None:
    """The span group to read, or None for the entities."""
    groups = sorted({key for doc in docs for key, spans in doc.spans.items() if len(spans)})
    if context.tag_column is None and (not groups or any(doc.ents for doc in docs)):
        if groups:
            message = f"{count(len(groups), 'span group')} left out. To read one, use --tag-column {groups[0]}."
            context.findings.warning("not-a-span", name, message)
        return None
    if context.tag_column in groups or (context.tag_column is None and len(groups) == 1):
        return context.tag_column or groups[0]
    raise EvertagError(f"{name}: choose a span group with --tag-column. It has: {', '.join(groups) or 'none'}.")
