"""The parts of a JSON record under their usual names: text, words and spans."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from evertag.annotations.drafts import Mark, plain_name
from evertag.errors import EvertagError
from evertag.text.documents import Span
from evertag.text.findings import quote

TEXT_KEYS = (
    *("text", "content", "sentence", "document", "data", "fulltext", "rawtext", "sourcetext", "body", "input"),
    "textcontent",
)
WORD_KEYS = ("tokens", "words", "tokenizedtext", "token", "text", "sentence")
_START_KEYS = (
    *("start", "startoffset", "startchar", "begin", "beginoffset", "charstart", "startidx", "startindex"),
    *("startpos", "startposition", "from", "offset"),
)
_END_KEYS = ("end", "endoffset", "endchar", "charend", "endidx", "endindex", "endpos", "endposition", "to", "stop")
_PAIR_KEYS = ("span", "offsets", "offset", "position", "range")
_TYPE_KEYS = ("label", "labels", "entitytype", "entitygroup", "type", "tag", "category", "class", "entity")
_SPAN_TEXT_KEYS = ("text", "mention", "surface", "spantext", "entitytext", "name")

REBUILT = "the tokens do not spell the text, so the text was rebuilt from them."

_plain = lru_cache(maxsize=1024)(plain_name)


def keys_named(record: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """The record's keys that are among `names`, whatever their case and punctuation, in the order of `names`."""
    keys = {_plain(key): key for key in reversed(list(record)) if not key.startswith("_")}
    return [name if name in record else keys[name] for name in names if name in keys]


def _value(record: Mapping[str, Any], names: Iterable[str]) -> Any:
    return next((record[key] for key in keys_named(record, names) if record[key] is not None), None)


def as_object(record: Any, place: str) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise EvertagError(f'{place}: {quote(record)} is not a record. Write an object: {{"text": "…", …}}')
    return record


def as_items(value: Any, key: str, place: str) -> list[Any]:
    if value is not None and not isinstance(value, list):
        raise EvertagError(f"{place}: {quote(key)} is {quote(value)}, not a list. Correct the record.")
    return value or []


def text_key(record: Mapping[str, Any], asked: str | None = None) -> str | None:
    names = [plain_name(asked)] if asked else TEXT_KEYS
    return next((key for key in keys_named(record, names) if isinstance(record[key], str)), None)


def words_key(record: Mapping[str, Any], asked: str | None = None) -> str | None:
    names = [plain_name(asked)] if asked else WORD_KEYS
    return next((key for key in keys_named(record, names) if isinstance(record[key], list)), None)


def no_text(record: Mapping[str, Any], place: str, remedy: str = "name its key with --text-column") -> EvertagError:
    if unfit := keys_named(record, ["text"]):
        return EvertagError(f"{place}: the text is {quote(record[unfit[0]])}, not a string. Correct or remove it.")
    keys = ", ".join(map(quote, list(record)[:12])) or "none"
    return EvertagError(f'{place}: the record has no text (its keys: {keys}). Add "text" or "tokens", or {remedy}.')


def as_words(tokens: Sequence[Any], place: str) -> list[str]:
    words = [token.get("text") if isinstance(token, dict) else token for token in tokens]
    for word in words:
        if not isinstance(word, str) and type(word) is not int:
            raise EvertagError(f"{place}: the token {quote(word)} is not a string. Give each token as a string.")
    return list(map(str, words))


def locate_words(text: str, words: Iterable[str]) -> tuple[Span, ...] | None:
    """The words' offsets, if they are the text apart from white space."""
    offsets, position = [], 0
    for word in map(str.strip, words):
        start = text.find(word, position)
        if start < 0 or not _is_invisible(text[position:start]):
            return None
        position = start + len(word)
        offsets.append((start, position))
    return tuple(offsets) if _is_invisible(text[position:]) else None


def _is_invisible(gap: str) -> bool:
    return gap in ("", " ") or not any(c.isprintable() and not c.isspace() for c in gap)


def visible_words(text: str, words: tuple[Span, ...]) -> tuple[Span, ...]:
    """Blank tokens, and white space at a token's edge, stay in the text but belong to no word."""
    if all((token := text[start:end]) and token == token.strip() for start, end in words):
        return words
    trimmed = (stripped(text, start, end) for start, end in words)
    return tuple((start, end) for start, end in trimmed if start < end)


def stripped(text: str, start: int, end: int) -> Span:
    inner = text[start:end]
    start += len(inner) - len(inner.lstrip())
    return start, start + len(inner.strip())


def is_span(item: Any) -> bool:
    if isinstance(item, dict):
        return _ends(item) is not None
    return isinstance(item, list) and len(item) >= 3 and [type(v) is int for v in item[:3]] == [True, True, False]


def _ends(item: Mapping[str, Any]) -> tuple[Any, Any] | None:
    start, end = _value(item, _START_KEYS), _value(item, _END_KEYS)
    if start is not None and end is not None:
        return start, end
    pair = _value(item, _PAIR_KEYS)
    if isinstance(pair, list) and len(pair) == 1:
        pair = pair[0]
    if isinstance(pair, list) and len(pair) == 2:
        return pair[0], pair[1]
    if (first := _whole(start)) is not None and (length := _whole(_value(item, ["length"]))) is not None:
        return first, first + length
    return None


def as_marks(item: Any, place: str) -> list[Mark]:
    """A span as an object or as `[start, end, type]`. It gives a mark for each type it has."""
    if isinstance(item, dict) and (ends := _ends(item)):
        types, text = _value(item, _TYPE_KEYS), _value(item, _SPAN_TEXT_KEYS)
        if isinstance(item.get("type"), str) and item["type"].lower() not in ("entity", "span", "labels"):
            types = item["type"] if "label" not in item else types
    elif isinstance(item, list) and len(item) in (3, 4):
        ends, types, text = (item[0], item[1]), item[2], None
    else:
        raise EvertagError(
            f'{place}: {quote(item)} is not a span. Write {{"start": 10, "end": 20, "type": "DRUG"}} or '
            '[10, 20, "DRUG"]; if the spans are under another key, name it with --tag-column.'
        )
    start, end = as_offset(ends[0], place), as_offset(ends[1], place)
    text = text if isinstance(text, str) and text else None
    marks = []
    for name in (types or [""]) if isinstance(types, list) else [types]:
        if type(name) is not int and not (isinstance(name, str) and (name.strip() or types == [])):
            raise EvertagError(f'{place}: the span {start}-{end} has no type name. Give it one, as in "type": "DRUG".')
        marks.append(Mark(start, end, str(name), text, numbered=type(name) is int))
    return marks


def all_marks(items: Any, key: str, place: str) -> list[Mark]:
    return [mark for item in as_items(items, key, place) for mark in as_marks(item, place)]


def as_objects(items: Any, key: str, place: str) -> list[dict[str, Any]]:
    return [as_object(item, place) for item in as_items(items, key, place)]


def as_text(record: Mapping[str, Any], key: str, place: str, *, address_key: str = "") -> str:
    """The text of a tool's record, which may hold its address instead."""
    if isinstance(text := record.get(key), str):
        return text
    if address_key in record:
        raise EvertagError(
            f"{place}: holds an address, {quote(record[address_key])}, in place of its text, and evertag fetches "
            f"nothing. Put the text itself under {quote(key)}."
        )
    raise EvertagError(f"{place}: the text, {quote(key)}, is {quote(text)} and not a string. Correct or remove it.")


def without(record: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}


def one_of(keys: Sequence[str], asked: str | None, noun: str, place: str) -> str:
    """The one key that holds the spans, or the one that --tag-column names."""
    chosen = [key for key in keys if asked is None or plain_name(key) == plain_name(asked)]
    if len(chosen) != 1:
        listed = ", ".join(map(quote, keys)) or "none"
        raise EvertagError(f"{place}: needs one {noun} that marks spans, and has {listed}. Choose with --tag-column.")
    return chosen[0]


def rows_of(value: Any) -> Any:
    """`datasets` can store a list of spans as an object of lists, one for each field."""
    is_lists = isinstance(value, dict) and all(isinstance(item, list) for item in value.values())
    if is_lists and "start" in value and len({len(item) for item in value.values()}) == 1:
        return [dict(zip(value, span, strict=True)) for span in zip(*value.values(), strict=True)]
    return value


def as_offset(value: Any, place: str) -> int:
    if (number := _whole(value)) is None:
        raise EvertagError(f"{place}: the offset {quote(value)} is not a whole number. Correct the span.")
    return number


def _whole(value: Any) -> int | None:
    """Also as a spreadsheet writes it: "12", "12.0" or "1.2E+01"."""
    if isinstance(value, str) and re.fullmatch(r"\s*-?\d{1,15}(\.\d{1,15})?(E\+\d\d?)?\s*", value, re.IGNORECASE):
        value = float(unicodedata.normalize("NFKC", value).strip())
    return int(value) if type(value) is int or (type(value) is float and value.is_integer()) else None
