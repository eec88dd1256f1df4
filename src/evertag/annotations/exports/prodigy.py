"""Prodigy's JSONL, from manual and from binary annotation."""

from collections.abc import Iterable
from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import Context, Draft, Mark, plain_name
from evertag.annotations.formats.json_records import text_draft
from evertag.errors import EvertagError
from evertag.files.json_values import Record
from evertag.text.findings import quote

_ANSWERS = ("accept", "reject", "ignore")


def is_prodigy(record: dict[str, Any]) -> bool:
    marked = _answer(record) in _ANSWERS or "_input_hash" in record or "_view_id" in record
    return marked and "entities" not in record


def read_prodigy(records: Iterable[Record], name: str, context: Context) -> list[Draft]:
    """Records of one text are merged. It is fully annotated if any of them is manual."""
    drafts: dict[tuple[str, str], Draft] = {}
    for value, place in records:
        record = fields.as_object(value, place)
        spans = [fields.as_object(span, place) for span in fields.as_items(record.get("spans"), "spans", place)]
        binary, answer = record.get("_view_id") == "ner", _answer(record)
        if answer != "accept" and not (binary and any(_answer(span) == "accept" for span in spans)):
            reason = "has no answer" if answer is None else f"was answered {quote(answer)}"
            context.findings.warning("unannotated", place, f"the record {reason}, and was left out.")
            continue
        draft = text_draft(record, place, context)
        draft.extra = {k: v for k, v in draft.extra.items() if k not in ("spans", "answer") and not k.startswith("_")}
        draft.confirmed, draft.joined = True, False
        for span in spans:
            verdict = _answer(span) or answer
            marks = _marks(span, record, draft)
            if verdict == "accept":
                draft.marks += marks
                continue
            context.findings.warning("unannotated", place, f"a span answered {quote(verdict)} was left out.")
            if verdict != "reject":
                draft.marks += [Mark(mark.start, mark.end, "") for mark in marks]
        if binary and not draft.marks:
            context.findings.warning("unannotated", place, "the binary question accepts no span, and was left out.")
            continue
        if binary:
            draft.unknown = [(0, len(draft.text))]
        first = drafts.setdefault((str(record.get("_input_hash", "" if binary else place)), draft.text), draft)
        if first is not draft:
            known = {(mark.start, mark.end, mark.type) for mark in first.marks}
            first.marks += [mark for mark in draft.marks if (mark.start, mark.end, mark.type) not in known]
            first.unknown = first.unknown if binary else []
    return list(drafts.values())


def _answer(item: dict[str, Any]) -> str | None:
    return None if item.get("answer") is None else plain_name(item["answer"])


def _marks(span: dict[str, Any], record: dict[str, Any], draft: Draft) -> list[Mark]:
    if "start" not in span and "token_start" in span:
        first, last = (fields.as_offset(span.get(key), draft.place) for key in ("token_start", "token_end"))
        if draft.words is None or not 0 <= first <= last < len(draft.words):
            raise EvertagError(
                f"{draft.place}: the span of tokens {first}-{last} is out of range. Give its start and end, or "
                'list all the words under "tokens".'
            )
        span = span | {"start": draft.words[first][0], "end": draft.words[last][1]}
    return fields.as_marks({"label": record.get("label"), **span}, draft.place)
