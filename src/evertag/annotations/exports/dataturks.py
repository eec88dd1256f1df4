"""Dataturks' JSON lines: `content`, and under `annotation` points whose end is inclusive."""

from collections.abc import Iterable
from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import BROWSER_OR_PYTHON, Context, Draft
from evertag.files.json_values import Record


def is_dataturks(record: dict[str, Any]) -> bool:
    items = record.get("annotation")
    return isinstance(items, list) and any(isinstance(item, dict) and "points" in item for item in items)


def read_dataturks(records: Iterable[Record], name: str, context: Context) -> list[Draft]:
    drafts = []
    for value, place in records:
        record = fields.as_object(value, place)
        if record.get("annotation") is None:
            context.leave_out(place, "the text was not annotated")
            continue
        spans = [
            point | {"end": fields.as_offset(point.get("end"), place) + 1, "label": item.get("label")}
            for item in fields.as_objects(record["annotation"], "annotation", place)
            for point in fields.as_objects(item.get("points"), "points", place)
        ]
        text, marks = fields.as_text(record, "content", place), fields.all_marks(spans, "points", place)
        extra = fields.without(record, "content", "annotation")
        drafts.append(Draft(text, place, marks, extra=extra, units=BROWSER_OR_PYTHON, confirmed=True))
    return drafts
