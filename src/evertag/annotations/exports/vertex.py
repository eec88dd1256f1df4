"""Vertex AI's JSON lines for entity extraction."""

from collections.abc import Iterable
from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import BROWSER_OR_PYTHON, Context, Draft
from evertag.files.json_values import Record

_SPANS = "textSegmentAnnotations"


def is_vertex(record: dict[str, Any]) -> bool:
    return _SPANS in record


def read_vertex(records: Iterable[Record], name: str, context: Context) -> list[Draft]:
    drafts = []
    for value, place in records:
        record = fields.as_object(value, place)
        if record.get(_SPANS) is None:
            context.leave_out(place, "the text was not annotated")
            continue
        spans = []
        for item in fields.as_objects(record[_SPANS], _SPANS, place):
            ends = fields.as_object(item.get("textSegment", item), place)
            # Google's JSON leaves out a field whose value is 0.
            spans.append([ends.get("startOffset", 0), ends.get("endOffset"), item.get("displayName")])
        text = fields.as_text(record, "textContent", place, address_key="textGcsUri")
        marks, extra = fields.all_marks(spans, _SPANS, place), fields.without(record, "textContent", _SPANS)
        drafts.append(Draft(text, place, marks, extra=extra, units=BROWSER_OR_PYTHON))
    return drafts
