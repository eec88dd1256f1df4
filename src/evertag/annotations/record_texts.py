"""The text of a JSON record, whichever tool wrote it, for tagging."""

from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import Context, plain_name
from evertag.annotations.exports.argilla import argilla_fields, is_argilla
from evertag.annotations.exports.label_studio import task_text_key
from evertag.annotations.exports.sagemaker import is_sagemaker
from evertag.annotations.exports.ubiai import is_ubiai
from evertag.annotations.formats.json_records import as_record, text_draft
from evertag.text.documents import Document


def record_document(value: Any, place: str, context: Context) -> tuple[Document, str | None]:
    """A document without entities, and the key that its text was under, if it was under one."""
    record: dict[str, Any] = {"text": value} if value is None or isinstance(value, str) else as_record(value, place)
    asked = context.text_column
    if is_argilla(record):
        record = argilla_fields(record)
    elif is_ubiai(record):
        record = fields.without(record, "tokens")  # They are its entities.
    elif is_sagemaker(record):
        asked = asked or "source"
    key = fields.text_key(record, asked)
    if key is None and fields.words_key(record, asked) is None:
        named = fields.keys_named(record, [plain_name(asked)] if asked else (*fields.TEXT_KEYS, *fields.WORD_KEYS))
        if isinstance(record.get("data"), dict):  # A Label Studio task.
            record = ({"id": record["id"]} if "id" in record else {}) | record["data"]
            named = fields.keys_named(record, [plain_name(asked or "text")])
            key = named[0] if named and record[named[0]] is None else task_text_key(record, place, asked)
        elif named and record[named[0]] is None:
            key = named[0]
        else:
            raise fields.no_text(record, place)
    if key is not None and record[key] is None:
        context.findings.warning("no-text", place, "the text is null, so its result is empty.")
        record = record | {key: ""}
    draft = text_draft(record, place, context, text_key=key)
    draft.extra.pop("entities", None)
    if "tokens" in record:
        draft.extra["tokens"] = record["tokens"]  # As given, even where some are empty and so are not words.
    words = None if draft.words is None else fields.visible_words(draft.text, draft.words)
    return Document(draft.text, words=words, extra=draft.extra, place=place), key if isinstance(value, dict) else None
