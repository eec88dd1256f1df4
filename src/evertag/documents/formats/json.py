"""JSON and JSONL. Every string, key and long number is a passage, and a list of tokens is one.

The main passages are under the keys that the option `text_columns` names, or else under a record's usual key for text.
Only the characters that are replaced change, so spacing, numbers and escapes stay as they were written.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, groupby
from typing import Any, BinaryIO

from evertag.annotations import fields
from evertag.annotations.drafts import plain_name
from evertag.documents.formats import plain
from evertag.documents.passages import Edits, File, Hint, Passage, Place, Record, Replacement, replace_spans
from evertag.errors import EvertagError
from evertag.files.characters import Saved, split_lines
from evertag.files.json_values import is_line_by_line, json_records
from evertag.files.sources import gather
from evertag.text.findings import Findings, quote

_MIN_DIGITS = 6
"""A shorter number is an offset, a count or a year. A longer one may be a telephone's or an account's."""
_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?|(?P<number>-?\d[\d.eE+-]*+)|[\[\]{}]')
_ESCAPED_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONG_NUMBER = re.compile(rf"-?\d{{{_MIN_DIGITS},}}(\.0+)?")
_TOKEN_KEYS = ("tokens", "words", "tokenizedtext", "token")


@dataclass(slots=True, eq=False)
class _Container:
    """An object or an array.

    Attributes:
        key: The key that it lies under.
        last_key: In an object, the key of the next value.
        keys: An object's keys, old and new, and how often each has been asked for.
    """

    parent: "_Container | None"
    is_object: bool
    key: str
    depth: int
    last_key: str = ""
    keys: Counter[str] = field(default_factory=Counter)

    def claim_key(self, wanted: str) -> str:
        """Two names with one marker must stay two keys, or a parser would drop a value."""
        key = wanted
        while key in self.keys:
            self.keys[wanted] += 1
            key = f"{wanted}_{self.keys[wanted]}"
        self.keys[key] = 1
        return key

    def find_tokens(self) -> "_Container | None":
        """The list of tokens that the next value is a word of. A token is a string, or an object with a `text`."""
        array = self.parent if self.last_key == "text" else self
        is_tokens = array is not None and not array.is_object and plain_name(array.key) in _TOKEN_KEYS
        return array if is_tokens else None


@dataclass(frozen=True, slots=True)
class _Literal:
    """A string or a number, and where it lies in the text."""

    text: str
    start: int
    raw: str
    container: _Container
    key: str
    is_key: bool = False
    tokens: _Container | None = None


_Stored = tuple[Passage, list[_Literal]]
"""A passage, and the literals that spell it."""


def read(file: File) -> Iterator[Record]:
    unseen = {plain_name(key): key for key in file.options.get("text_columns") or ()}
    for text, line in _read_stretches(file, Saved()):
        for place, stored in _find_records(text, line, file):
            passages = [passage for passage, _ in stored]
            for passage in passages if unseen else ():
                unseen.pop(plain_name(passage.label), None)
            yield Record(place, passages)
    if unseen:
        keys = " or ".join(map(quote, unseen.values()))
        raise EvertagError(f"{file.place}: no record has text under {keys}. Correct --text-column.")


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    saved = Saved()

    def edit_stretch(text: str, line: int) -> str:
        stored = (one for _, record in _find_records(text, line, file) for one in record)
        changes = (change for passage, literals in stored for change in _edit_literals(passage, literals, edits))
        return replace_spans(text, sorted(changes))

    plain.write_pieces((edit_stretch(text, line) for text, line in _read_stretches(file, saved)), saved, file, out)


def read_back(file: File) -> Iterator[Passage]:
    """The values as the json module parses them."""
    name = str(file.place)
    for text, line in _read_stretches(file, Saved()):
        for value, where in json_records(text, name, Findings(), first_line=line):
            place = file.place.within(where.removeprefix(f"{name}, "))
            yield from (Passage(string, place) for string in _walk(value))


def _walk(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _walk(item)
    elif isinstance(value, list):
        for item in value:
            yield from _walk(item)
    elif isinstance(value, str) or _LONG_NUMBER.fullmatch(str(value)):
        yield str(value)


def _read_stretches(file: File, saved: Saved) -> Iterator[tuple[str, int]]:
    """Each line of JSONL with its number, or else the whole file."""
    name = str(file.place)
    pieces = plain.read_pieces(file, saved)
    start = next(pieces, "")
    pieces = chain([start], pieces)
    if is_line_by_line(start):
        yield from ((text, line) for line, text in enumerate(split_lines(pieces, name, keep_ends=True), 1))
    else:
        yield gather((piece.encode() for piece in pieces), name).decode(), 1


def _find_records(text: str, line: int, file: File) -> Iterator[tuple[Place, list[_Stored]]]:
    for _ in json_records(text, str(file.place), Findings(), first_line=line):
        pass  # This refuses what is not JSON, which the scan takes for granted.
    counted = 0
    for literals in _scan_records(text):
        line += text.count("\n", counted, literals[0].start)
        counted = literals[0].start
        place = file.place.within(f"line {line}")
        yield place, _make_passages(literals, place, file.options.get("text_columns") or ())


def _scan_records(text: str) -> Iterator[list[_Literal]]:
    """The literals of each value at the top, or of each item of an array at the top."""
    inside = _Container(None, is_object=False, key="", depth=0)
    literals: list[_Literal] = []
    for token in _TOKEN.finditer(text):
        key = inside.last_key if inside.is_object else inside.key
        if token["string"]:
            string = _SURROGATE.sub("\ufffd", json.loads(token["string"]))
            if token["colon"]:
                inside.last_key = string
                inside.keys[string] = 1
                literals.append(_Literal(string, token.start(), token["string"], inside, "", is_key=True))
            else:
                literals.append(_Literal(string, token.start(), token[0], inside, key, tokens=inside.find_tokens()))
        elif token["number"]:
            if _LONG_NUMBER.fullmatch(token[0]):
                literals.append(_Literal(token[0], token.start(), token[0], inside, key))
        elif token[0] in "[{":
            inside = _Container(inside, is_object=token[0] == "{", key=key, depth=inside.depth + 1)
        else:
            inside = inside.parent or inside
        if literals and inside.depth <= 1 and not inside.is_object:
            yield literals
            literals = []


def _make_passages(literals: Sequence[_Literal], place: Place, asked: Sequence[str]) -> list[_Stored]:
    words = (literal for literal in literals if literal.tokens)
    groups = [[literal] for literal in literals if not literal.tokens and literal.text.strip()]
    groups += [list(group) for _, group in groupby(words, key=lambda literal: literal.tokens)]
    main = _choose_main([group[0] for group in groups if not group[0].is_key], asked)
    stored = []
    for group in groups:
        first = group[0]
        text = " ".join(literal.text for literal in group)
        if first.is_key:
            hint = plain.hint_for_label(text)
        else:
            hint = Hint.PROSE if first.start in main else plain.hint_for_value(text)
        stored.append((Passage(text, place, hint, main=first.start in main, label=_label(first)), group))
    return stored


def _label(literal: _Literal) -> str:
    return literal.tokens.key if literal.tokens else literal.key


def _choose_main(values: Sequence[_Literal], asked: Sequence[str]) -> set[int]:
    """The starts of the values that are the record's text."""
    if asked:
        wanted = set(map(plain_name, asked))
        return {value.start for value in values if plain_name(_label(value)) in wanted}
    usual = [value for value in values if plain_name(_label(value)) in ("", *fields.TEXT_KEYS, *_TOKEN_KEYS)]
    if usual:
        return {min(usual, key=lambda value: value.container.depth).start}
    return {value.start for value in values if plain.hint_for_value(value.text) is Hint.PROSE}


def _edit_literals(passage: Passage, literals: Sequence[_Literal], edits: Edits) -> Iterator[Replacement]:
    """Every token that a replacement touches gets its text, so that lists of tags beside them still line up."""
    if not (replacements := edits.replacements(passage)):
        return
    starts = list(accumulate((len(literal.text) + 1 for literal in literals), initial=0))
    shares: dict[int, list[Replacement]] = {}
    for start, end, new in replacements:
        for i in range(bisect_right(starts, start) - 1, bisect_left(starts, end)):
            share = Replacement(max(start - starts[i], 0), min(end - starts[i], len(literals[i].text)), new)
            if share.start < share.end:
                shares.setdefault(i, []).append(share)
    for i, share_of_literal in shares.items():
        literal = literals[i]
        yield Replacement(literal.start, literal.start + len(literal.raw), _respell(literal, share_of_literal))


def _respell(literal: _Literal, replacements: Iterable[Replacement]) -> str:
    def dump(text: str) -> str:
        return json.dumps(text, ensure_ascii=literal.raw.isascii())

    if literal.is_key:
        return dump(literal.container.claim_key(replace_spans(literal.text, replacements)))
    if not literal.raw.startswith('"'):
        return dump(replace_spans(literal.text, replacements))
    starts = [character.start() for character in _ESCAPED_CHARACTER.finditer(literal.raw, pos=1)]
    escaped = (Replacement(starts[start], starts[end], dump(new)[1:-1]) for start, end, new in replacements)
    return replace_spans(literal.raw, escaped)
