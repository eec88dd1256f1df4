"""Argilla's exports, flat or nested. Only people's responses are read: a suggestion is a model's guess."""

import re
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import BROWSER_OR_PYTHON, Context, Draft
from evertag.annotations.exports.label_studio import task_text_key
from evertag.files.json_values import Record

_BOOKKEEPING = ("id", "status", "_server_id", "external_id", "metadata", "inserted_at", "updated_at")
Response = tuple[Any, Any]
"""A value and its status."""


def is_argilla(record: dict[str, Any]) -> bool:
    if isinstance(record.get("fields"), dict) and isinstance(record.get("responses"), dict):
        return True
    return "entities" not in record and any(
        key.endswith((".responses", ".suggestion", "-suggestion")) for key in record
    )


def read_argilla(records: Iterable[Record], name: str, context: Context) -> list[Draft]:
    answered = [
        (record := fields.as_object(value, place), _responses(record, place), place) for value, place in records
    ]
    values = [
        (question, value)
        for _, by_question, _ in answered
        for question, given in by_question.items()
        for value, _ in given
    ]
    questions = [question for question, value in values if isinstance(value, list) and any(map(fields.is_span, value))]
    if not questions:
        context.findings.warning("unannotated", name, "no response marks a span, and suggestions are not read.")
        return []
    asked = context.tag_column and context.tag_column.removesuffix(".responses")
    question = fields.one_of(list(dict.fromkeys(questions)), asked, "question", name)
    drafts = []
    for record, by_question, place in answered:
        given = by_question.get(question, [])
        submitted = [value for value, status in given if status in ("submitted", None) and value is not None]
        if not submitted:
            context.leave_out(place, "the record has no submitted response")
            continue
        first, *others = (fields.all_marks(value, question, place) for value in submitted)
        if any(
            {(m.start, m.end, m.type) for m in marks} != {(m.start, m.end, m.type) for m in first} for marks in others
        ):
            message = f"the record has {len(submitted)} responses that differ; the first was used."
            context.findings.warning("several-annotations", place, message)
        if record.get("status") == "pending" and all(status is None for _, status in given):
            message = "the record is pending, so its response may be a draft. Export with flatten=True to tell."
            context.findings.warning("unvisited", place, message)
        record_fields = argilla_fields(record)
        key = task_text_key(fields.without(record_fields, *_BOOKKEEPING), place, context.text_column)
        extra = fields.without(record_fields, key)
        drafts.append(Draft(record_fields[key], place, first, extra=extra, units=BROWSER_OR_PYTHON, confirmed=True))
    return drafts


def argilla_fields(record: dict[str, Any]) -> dict[str, Any]:
    """The record's id and fields, without the answers."""
    if isinstance(record.get("fields"), dict):
        return ({"id": record["id"]} if "id" in record else {}) | record["fields"]
    return {
        key: value
        for key, value in record.items()
        if not re.search(r"[.-](responses|suggestion)\b", key) and f"{key}-suggestion" not in record
    }


def _responses(record: dict[str, Any], place: str) -> dict[str, list[Response]]:
    """By question. Argilla 2 nests them, or lists values and statuses apart; Argilla 1 has a key for each question."""
    nested = record.get("responses")
    if not isinstance(nested, dict):
        nested = {key: value for key, value in record.items() if f"{key}-suggestion" in record}
    found = {
        question: [
            (fields.rows_of(one.get("value")), one.get("status")) for one in fields.as_objects(given, question, place)
        ]
        for question, given in nested.items()
    }
    for key in (key for key in record if key.endswith(".responses")):
        values = map(fields.rows_of, fields.as_items(record[key], key, place))
        statuses = fields.as_items(record.get(f"{key}.status"), f"{key}.status", place)
        found[key.removesuffix(".responses")] = list(zip_longest(values, statuses))
    return found
