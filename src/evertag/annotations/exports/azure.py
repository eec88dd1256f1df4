"""The labels file of Azure's custom named-entity recognition, whose texts are files beside it."""

from collections.abc import Iterable
from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import Context, Draft, Mark
from evertag.files.json_values import Record


def is_azure(record: dict[str, Any]) -> bool:
    return isinstance(record.get("assets"), dict) and "documents" in record["assets"]


def read_azure(records: Iterable[Record], name: str, context: Context) -> list[Draft]:
    drafts = []
    for value, top in records:
        project = fields.as_object(value, top)
        unit = "code-points" if project.get("stringIndexType") == "UnicodeCodePoint" else "utf-16"
        listed = fields.as_objects(fields.as_object(project.get("assets"), top).get("documents"), "documents", top)
        for i, document in enumerate(listed, 1):
            place = f"{name}, document {i}"
            if regions := fields.as_objects(document.get("entities"), "entities", place):
                text = context.text_of(fields.as_text(document, "location", place), place)
                marks = [mark for region in regions for mark in fields.all_marks(region.get("labels"), "labels", place)]
                marks += _unlabelled(
                    regions, len(text.encode("utf-16-le")) // 2 if unit == "utf-16" else len(text), place
                )
                drafts.append(Draft(text, place, marks, extra=fields.without(document, "entities"), units=(unit,)))
            else:
                context.leave_out(place, "the document was not annotated")
        if {str(document.get("dataset")).lower() for document in listed} >= {"train", "test"}:
            message = 'holds both training and test documents, and all were read. Their key "dataset" tells them apart.'
            context.findings.warning("mixed-splits", name, message)
    return drafts


def _unlabelled(regions: list[dict[str, Any]], length: int, place: str) -> list[Mark]:
    """What lies outside the labelled regions is unknown."""
    stated = [(region.get("regionOffset", 0), region.get("regionLength", length)) for region in regions]
    gaps, reached = [], 0
    for start, size in [
        *sorted((fields.as_offset(a, place), fields.as_offset(b, place)) for a, b in stated),
        (length, 0),
    ]:
        if reached < min(start, length):
            gaps.append(Mark(reached, min(start, length), ""))
        reached = max(reached, start + size)
    return gaps
