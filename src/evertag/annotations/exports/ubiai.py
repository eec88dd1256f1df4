"""UBIAI's JSON for relations: `document`, and the entities under `tokens`."""

from collections.abc import Iterable
from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import BROWSER_OR_PYTHON, Context, Draft
from evertag.files.json_values import Record


def is_ubiai(record: dict[str, Any]) -> bool:
    items = record.get("tokens")
    if "document" not in record or not isinstance(items, list):
        return False
    return any(isinstance(item, dict) and "entityLabel" in item for item in items) or (
        not items and "relations" in record
    )


def read_ubiai(records: Iterable[Record], name: str, context: Context) -> list[Draft]:
    drafts = []
    for value, place in records:
        record = fields.as_object(value, place)
        if record.get("tokens") is None:
            context.leave_out(place, "the document was not annotated")
            continue
        spans = [
            {key: item.get(key) for key in ("start", "end", "text")} | {"label": item.get("entityLabel")}
            for item in fields.as_objects(record["tokens"], "tokens", place)
        ]
        text, marks = fields.as_text(record, "document", place), fields.all_marks(spans, "tokens", place)
        extra = fields.without(record, "document", "tokens")
        drafts.append(Draft(text, place, marks, extra=extra, units=BROWSER_OR_PYTHON))
    return drafts
