"""JSON and JSONL to records, each with its line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from evertag.errors import EvertagError
from evertag.files import limits
from evertag.text.findings import Findings, quote

Record = tuple[Any, str]
"""A JSON value and its place."""

_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_OPENS_PAIR = re.compile(r'\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*[{\[]')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_STARTS_JSON = re.compile(r"""\s*(\{\s*(["'}]|$)|\[\s*(\{\s*["'}]|[\[(]\s*["'\[]|"[^"\n]*"\s*,|\]\s*$))""")


def looks_like_json(text: str) -> bool:
    """Stricter than a first bracket, which can also be a CoNLL file's first word or the start of a sentence."""
    return _STARTS_JSON.match(text) is not None and not re.match(r"\s*[\[{][ \t]+[OBI]", text)


def is_line_by_line(start: str) -> bool:
    """Whether a file that starts so is JSONL, and not an array or a value laid out over several lines."""
    first = start.lstrip().partition("\n")[0].partition("\r")[0].strip()
    return first[:1] in '{"' and (first.endswith(("}", '"')) or first == start.strip())


def json_records(text: str, name: str, findings: Findings, *, first_line: int = 1) -> Iterator[Record]:
    """The values of a JSONL file, or the items of a JSON array. A spaCy pair is one record, not an array of two."""
    line, counted = first_line, 0
    line_end = "\n" if "\n" in text else "\r"

    def place_at(position: int) -> str:
        nonlocal line, counted
        line += text.count(line_end, counted, position)
        counted = max(counted, position)
        return f"{name}, line {line}"

    def parse(start: int, place: str) -> tuple[Any, int]:
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            position = error.pos
            if "\n" in text[start:position] and text[position - 1 : position] in ("\n", ""):
                position = len(text[:position].rstrip())  # The line before was cut short.
            raise _not_json(place_at(position), error.msg, text, position) from None
        except RecursionError:
            raise _too_deep(place) from None
        except ValueError as error:
            raise EvertagError(f"{place}: {str(error).split(';')[0]}. Correct the record.") from None
        limits.check_record_size(end - start, place)
        if text.count("[", start, end) + text.count("{", start, end) > limits.MAX_NESTING:
            _check_nesting(value, place)
        if _SURROGATE_ESCAPE.search(text, start, end):
            value = _without_surrogates(value, place, findings)
        return value, _skip(text, end)

    position = _skip(text, 0)
    while position < len(text):
        if text[position] != "[" or _OPENS_PAIR.match(text, position):
            place = place_at(position)
            value, position = parse(position, place)
            yield value, place
            continue
        position, number, last_line = _skip(text, position + 1), 0, 0
        while not text.startswith("]", position):
            place, number = place_at(position), number + 1
            if line == last_line:
                place += f", record {number}"
            last_line = line
            value, position = parse(position, place)
            yield value, place
            if text.startswith(",", position):
                position = _skip(text, position + 1)
            elif not text.startswith("]", position):
                raise _not_json(place_at(position), "Expecting ',' or ']'", text, position)
        position = _skip(text, position + 1)


def _skip(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise ValueError(f"the key {quote(key)} occurs twice, with different values")
    return record


def _finite(digits: str) -> float | None:
    return None if (value := float(digits)) in (float("inf"), float("-inf")) else value


# pandas writes NaN for a missing value. It is not JSON, and must not reach our own output.
_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=lambda _: None, parse_float=_finite)


def _not_json(place: str, problem: str, text: str, position: int) -> EvertagError:
    where = f"at {quote(text[position : position + 20])}" if text[position : position + 99].strip() else "at the end"
    return EvertagError(
        f"{place}: is not valid JSON ({problem.removesuffix(' at').removesuffix(' starting')} {where}). "
        "Correct it or export the file again. JSON takes double quotes, and no comments."
    )


def _too_deep(place: str) -> EvertagError:
    return EvertagError(f"{place}: is nested deeper than the limit of {limits.MAX_NESTING} levels. Flatten the record.")


def _check_nesting(value: Any, place: str) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.MAX_NESTING):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return
    raise _too_deep(place)


def _without_surrogates(value: Any, place: str, findings: Findings) -> Any:
    """Half an emoji, left by cutting a text in JavaScript, can be neither tokenized nor printed."""
    mended, n = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
    if not n:
        return value
    findings.warning("broken-character", place, "half of a surrogate pair was replaced with U+FFFD.")
    return json.loads(mended)
