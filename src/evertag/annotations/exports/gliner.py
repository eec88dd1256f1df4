"""GLiNER's training JSON: words, and spans of words whose end is inclusive."""

from collections.abc import Iterable
from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import Context, Draft
from evertag.files.json_values import Record
from evertag.text.documents import join_words
from evertag.text.findings import count, quote

_OWN_KEYS = ("tokenized_text", "ner", "ner_labels")


def is_gliner(record: dict[str, Any]) -> bool:
    return "tokenized_text" in record and "entities" not in record


def read_gliner(records: Iterable[Record], name: str, context: Context) -> list[Draft]:
    drafts = []
    for value, place in records:
        record = fields.as_object(value, place)
        if (key := fields.words_key(record, "tokenized_text") or fields.words_key(record, context.text_column)) is None:
            raise fields.no_text(record, place)
        if record.get("ner") is None:
            message = 'has no annotations and was left out. If it holds no entity, say so with "ner": [].'
            context.findings.warning("unannotated", place, message)
            continue
        text, words = join_words(fields.as_words(record[key], place))
        extra = {other: item for other, item in record.items() if other not in (key, *_OWN_KEYS)}
        draft = Draft(text, place, words=words, extra=extra, units=())
        for mark in (m for span in fields.as_items(record["ner"], "ner", place) for m in fields.as_marks(span, place)):
            if 0 <= mark.start <= mark.end < len(words):
                mark.start, mark.end = words[mark.start][0], words[mark.end][1]
                draft.marks.append(mark)
            else:
                message = (
                    f"the {quote(mark.type)} span {mark.start}-{mark.end} is out of range: the record has "
                    f"{count(len(words), 'word')}. GLiNER spans count words from 0, and include the end."
                )
                context.findings.error("out-of-range", place, message)
        if judged := fields.as_items(record.get("ner_labels"), "ner_labels", place):
            draft.types = [str(name) for name in judged if str(name).strip()]
        drafts.append(draft)
    return drafts
