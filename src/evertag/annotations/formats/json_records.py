"""Records of text or words with spans or tags: our JSONL, doccano, spaCy pairs, Hugging Face rows and their kin."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import BROWSER_OR_PYTHON, Context, Draft, plain_name
from evertag.annotations.tag_lists import resolve_tags
from evertag.errors import EvertagError
from evertag.files.json_values import Record
from evertag.text.documents import join_words
from evertag.text.findings import quote
from evertag.text.words import split_words

_SPAN_KEYS = ("entities", "spans", "ents", "label", "labels", "annotations", "annotation", "mentions", "ner")
_TAG_KEYS = ("nertags", "ner", "nerlabels", "tags", "labels", "label", "tag", "biotags", "bio", "iob", "entities")
_ANY_KEYS = tuple(dict.fromkeys(("entities", "nertags", *_SPAN_KEYS, *_TAG_KEYS)))
GUESSES = re.compile(r"suggest|predict|^preds?(\b|_)", re.IGNORECASE)
_BROWSER_UNITS = ("utf-16", "code-points", "graphemes")


def read_records(
    records: Iterable[Record], name: str, context: Context, tag_names: Mapping[str, Sequence[str]] | None = None
) -> list[Draft]:
    """`tag_names` has the names of numbered tags for each key, where the file stores them."""
    drafts, names = [], None
    used: set[str] = set()
    for value, place in records:
        record = as_record(value, place)
        key = _annotation_key(record, place, context)
        draft = text_draft(record, place, context, without=key)
        if key is None:
            message = 'has no annotations and was left out. If it holds no entity, say so with "entities": [].'
            if guesses := _span_keys(record):
                message = f"has only a model's guesses, and was left out. To read them, use --tag-column {guesses[0]}."
            context.findings.warning("unannotated", place, message)
            continue
        if context.tag_column is None:
            _note_rivals(record, key, used, place, context)
        if _are_tags(record[key]) and record[key]:
            _add_tags(draft, record, key, context)
            names = names or (tag_names or {}).get(key)
        else:
            draft.marks = fields.all_marks(record[key], key, place)
            draft.units = _units(record, key, context, is_pair=record is not value)
        add_scope(draft, draft.extra)
        drafts.append(draft)
    resolve_tags(drafts, name, context, names)
    return drafts


def as_record(value: Any, place: str) -> dict[str, Any]:
    """A spaCy pair as the object that it stands for."""
    if isinstance(value, list) and len(value) == 2 and isinstance(value[0], str):
        if isinstance(value[1], dict):
            return {"text": value[0], **value[1]}
        if isinstance(value[1], list):
            return {"text": value[0], "entities": value[1]}
    return fields.as_object(value, place)


def text_draft(
    record: Mapping[str, Any], place: str, context: Context, *, without: str | None = None, text_key: str | None = None
) -> Draft:
    """The record's text, its words if it gives them, and its other keys."""
    text_key = text_key or fields.text_key(record, context.text_column)
    words_key = fields.words_key(record, context.text_column)
    if text_key is not None and words_key is None:
        words_key = fields.words_key(record)
    words = None if words_key is None else fields.as_words(record[words_key], place)
    extra = {key: value for key, value in record.items() if key not in (text_key, words_key, without)}
    if text_key is None:
        if words is None:
            raise fields.no_text(record, place)
        text, offsets = join_words(words)
        return Draft(text, place, words=offsets, extra=extra, joined=True)
    draft = Draft(record[text_key], place, extra=extra)
    if words is not None:
        draft.words = fields.locate_words(draft.text, words)
        if draft.words is None and not (without and record[without] and _are_tags(record[without])):
            context.findings.warning("tokens-differ", place, "the tokens do not spell the text, and were not used.")
    return draft


def _annotation_key(record: Mapping[str, Any], place: str, context: Context) -> str | None:
    if context.tag_column:
        keys = fields.keys_named(record, [plain_name(context.tag_column)])
        for key in keys:
            fields.as_items(record[key], key, place)
        return next((key for key in keys if record[key] is not None), None)
    keys = fields.keys_named(record, _ANY_KEYS)
    if keys and plain_name(keys[0]) in ("entities", "nertags"):
        fields.as_items(record[keys[0]], keys[0], place)
        if record[keys[0]] is not None:
            return keys[0]
    words_key = fields.words_key(record)
    lists = [key for key in keys if isinstance(record[key], list)]
    spans = [key for key in lists if not _are_tags(record[key])]
    spans = spans or [key for key in _span_keys(record) if not GUESSES.search(key)]
    if len(spans) > 1 and any(record[key] != record[spans[0]] for key in spans):
        raise _two_keys(spans, place)
    # Beside raw text, a list of strings under "tags" or "label" classifies the whole document.
    tags = [key for key in lists if record[key] and (words_key or "O" in record[key])]
    empty = [key for key in lists if not record[key] and (words_key or plain_name(key) in _SPAN_KEYS)]
    return next(iter(spans + tags + empty), None)


def _span_keys(record: Mapping[str, Any]) -> list[str]:
    """The keys that hold spans, whatever they are called."""
    words_key = fields.words_key(record)
    lists = {key: value for key, value in record.items() if key != words_key and isinstance(value, list) and value}
    return [key for key, value in lists.items() if all(map(_is_typed_span, value))]


def _note_rivals(record: Mapping[str, Any], key: str, used: set[str], place: str, context: Context) -> None:
    """`used` gathers the keys that spans were taken from, so that one file does not mix two sets of them."""
    if record[key]:
        if rival := next((other for other in record if other != key and other in used and record[other] == []), None):
            raise _two_keys([rival, key], place)
        used.add(key)
    for other in _span_keys(fields.without(record, key)):
        if record[other] != record[key]:
            message = f"{quote(key)} was read, and not the spans under {quote(other)}. --tag-column chooses."
            context.findings.warning("other-spans", place, message)


def _two_keys(keys: Sequence[str], place: str) -> EvertagError:
    listed = " and ".join(map(quote, keys))
    return EvertagError(f"{place}: {listed} could each hold the spans. Choose one with --tag-column.")


def _is_typed_span(item: Any) -> bool:
    try:
        return fields.is_span(item) and bool(fields.as_marks(item, ""))
    except EvertagError:
        return False


def _are_tags(items: Sequence[Any]) -> bool:
    return all(item is None or type(item) in (str, int, float) for item in items)


def _add_tags(draft: Draft, record: Mapping[str, Any], key: str, context: Context) -> None:
    draft.tags = record[key]
    if draft.words is None and (words_key := fields.words_key(record)):
        # Tags belong to the tokens, so a text that says something else gives way.
        draft.text, draft.words = join_words(fields.as_words(record[words_key], draft.place))
        context.findings.warning("tokens-differ", draft.place, fields.REBUILT)
    elif draft.words is None:
        spaced = fields.locate_words(draft.text, draft.text.split()) or ()
        draft.words = spaced if len(spaced) == len(record[key]) else split_words(draft.text)
    if len(draft.words) != len(record[key]):
        raise EvertagError(
            f"{draft.place}: there are {len(draft.words)} words and {len(record[key])} tags under {quote(key)}. "
            'Give the words under "tokens", and one tag for each.'
        )


def _units(record: Mapping[str, Any], key: str, context: Context, *, is_pair: bool) -> tuple[str, ...]:
    first = record[key][0] if record[key] else None
    if context.format == "doccano":
        return _BROWSER_UNITS
    if is_pair:
        return BROWSER_OR_PYTHON  # Tools that annotate in a browser write pairs too.
    if context.format == "jsonl" or (key == "entities" and isinstance(first, dict) and "type" in first):
        return ("code-points",)
    is_doccano = (isinstance(first, dict) and "start_offset" in first) or (
        isinstance(first, list) and (key in ("label", "labels") or "cats" in record)
    )
    return _BROWSER_UNITS if is_doccano else BROWSER_OR_PYTHON


def add_scope(draft: Draft, keys: dict[str, Any]) -> None:
    """Our own keys `types` and `unknown`, which say what a record does not tell."""
    if (types := keys.pop("types", None)) is not None:
        if not isinstance(types, list) or not all(isinstance(name, str) and name.strip() for name in types):
            raise EvertagError(
                f'{draft.place}: "types" is {quote(types)}. List the types that the record is annotated for, '
                'as in ["DRUG"], or rename the key.'
            )
        draft.types = types
    for item in fields.as_items(keys.pop("unknown", None), "unknown", draft.place):
        ends = [fields.as_offset(end, draft.place) for end in item] if isinstance(item, list) else []
        if len(ends) != 2 or not 0 <= ends[0] <= ends[1] <= len(draft.text):
            raise EvertagError(
                f'{draft.place}: "unknown" holds {quote(item)}. Give [start, end], from 0 to {len(draft.text)}.'
            )
        draft.unknown.append((ends[0], ends[1]))
