"""The passages of a header field, and the field written again with replacements in them."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from email.charset import Charset
from email.errors import HeaderParseError
from email.header import Header, decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value, quote
from typing import NamedTuple

from evertag.documents.formats.eml.mime import Field, decode_header_bytes
from evertag.documents.formats.links import RESERVED_DOMAIN, make_pseudonym, strip_brackets
from evertag.documents.formats.markup.source import widen_charset
from evertag.documents.passages import Edits, Hint, Passage, Place, Replacement, replace_spans

FORMAT_FIELDS = frozenset(("mime-version", "content-transfer-encoding", "content-length", "date", "resent-date"))
PARAMETER_FIELDS = frozenset(("content-type", "content-disposition"))
_FORMAT_PARAMETERS = re.compile(r"boundary|charset|format|delsp|type|protocol|micalg|method|size|.*-(?:date|type)")
_ADDRESS_FIELD = re.compile(r"(?:resent-|x-(?:original-)?)?(?:from|sender|to|cc|bcc)|.*(?:reply|notification)-to")
_IDENTIFIER_FIELDS = frozenset(("message-id", "resent-message-id", "in-reply-to", "references", "content-id"))
_PROSE_FIELDS = frozenset(("subject", "thread-topic", "comments", "keywords", "organization", "content-description"))

_ENCODED_WORD = r"=\?[^?\s]++\?[BbQq]\?[^?]*+\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?:\s*+{_ENCODED_WORD})*+")
_ATOM = r'[^\s<>,;:"()@]'
_ADDRESS = re.compile(
    rf'"(?:[^"\\]|\\.)*+"?|{_ENCODED_WORD}'
    rf"|(?P<whole><(?P<angled>[^<>]*+)>|(?<!{_ATOM})(?P<bare>{_ATOM}++@{_ATOM}++))(?:\s*+\((?P<comment>[^()]*+)\))?"
)
_IDENTIFIER = re.compile(r"(?<=<)[^<>]++(?=>)|[^<>\s]++")
_LINE_BREAKS = re.compile(r"[\0\r\n\v\f\x1c-\x1e\x85\u2028\u2029]")
# With the field's name, a line should have at most 78 characters.
_LINE_WIDTH = 60
_ENCODED_DATA = re.compile(r"[A-Za-z0-9+/]{60}")


class _Piece(NamedTuple):
    """A span of a field's value, its passage, and the function that spells it anew."""

    start: int
    end: int
    passage: Passage
    spell: Callable[[str, Sequence[Replacement]], str]


def decode_words(value: str) -> str:
    """A value with its encoded words, such as =?utf-8?q?Nystr=C3=B6m?=, spelled out."""
    return _LINE_BREAKS.sub(" ", _ENCODED_WORDS.sub(_decode_run, value))


def _decode_run(run: re.Match[str]) -> str:
    try:
        words = decode_header(run[0])
    except HeaderParseError:
        return run[0]
    return "".join(word if isinstance(word, str) else _decode_bytes(word, charset) for word, charset in words)


def _decode_bytes(word: bytes, charset: str | None) -> str:
    try:
        return word.decode(widen_charset((charset or "").partition("*")[0]) or "utf-8")
    except (UnicodeError, LookupError):
        return decode_header_bytes(word)


def read_parameters(headers: Message, name: str) -> dict[str, str]:
    """The parameters of a field, decoded. The first is the field's own value, such as "text/plain"."""
    return {key: decode_words(collapse_rfc2231_value(value)) for key, value in headers.get_params([], name)}


def select_content(parameters: dict[str, str]) -> dict[str, str]:
    """Those that can hold somebody's words, as a file name does."""
    return {key: value for key, value in parameters.items() if value and not _FORMAT_PARAMETERS.fullmatch(key)}


def read_field(field: Field, place: Place) -> list[Passage]:
    if field.name.lower() in PARAMETER_FIELDS:
        return list(_find_parameter_passages(field, place).values())
    return [piece.passage for piece in _find_pieces(field, place)]


def rewrite_field(field: Field, place: Place, edits: Edits) -> str | None:
    """The field's new value, folded with LF, or None if it does not change."""
    if field.name.lower() in PARAMETER_FIELDS:
        return _rewrite_parameters(field, place, edits)
    changes = [
        Replacement(piece.start, piece.end, piece.spell(piece.passage.text, replacements))
        for piece in _find_pieces(field, place)
        if (replacements := edits.replacements(piece.passage))
    ]
    return _fold(replace_spans(field.value, changes)) if changes else None


def holds_encoded_data(field: Field) -> bool:
    """A signature, a key, a portrait or a filter's notes. They can spell a name, and a changed message voids them."""
    name = field.name.lower()
    if name in _IDENTIFIER_FIELDS | _PROSE_FIELDS or name.startswith("content-") or _ADDRESS_FIELD.fullmatch(name):
        return False
    return bool(_ENCODED_DATA.search(decode_words(field.value)))


def _parse_parameters(field: Field) -> dict[str, str]:
    headers = Message()
    headers[field.name] = field.value
    return read_parameters(headers, field.name)


def _find_parameter_passages(field: Field, place: Place) -> dict[str, Passage]:
    values = select_content(_parse_parameters(field))
    return {key: Passage(value, place.within(field.name), Hint.STRING, label="file") for key, value in values.items()}


def _rewrite_parameters(field: Field, place: Place, edits: Edits) -> str | None:
    changed = {
        key: replace_spans(passage.text, replacements)
        for key, passage in _find_parameter_passages(field, place).items()
        if (replacements := edits.replacements(passage))
    }
    if not changed:
        return None
    value, *keys = parameters = _parse_parameters(field) | changed
    headers = Message()
    headers[field.name] = value
    for key in keys:
        headers.set_param(key, parameters[key], field.name, charset=None if parameters[key].isascii() else "utf-8")
    return _fold(headers[field.name])


def _find_pieces(field: Field, place: Place) -> Iterator[_Piece]:
    name = field.name.lower()
    place = place.within(field.name)
    if name in FORMAT_FIELDS or not field.value:
        return
    if _ADDRESS_FIELD.fullmatch(name):
        yield from _find_address_pieces(field.value, place, name)
    elif name in _IDENTIFIER_FIELDS:
        for match in _IDENTIFIER.finditer(field.value):
            passage = Passage(match[0], place, Hint.STRING, label=name)
            yield _Piece(*match.span(), passage, lambda text, replacements: make_pseudonym(text))
    else:
        hint = Hint.PROSE if name in _PROSE_FIELDS else Hint.STRING
        passage = Passage(decode_words(field.value), place, hint, main=name == "subject", label=name)
        yield _Piece(0, len(field.value), passage, _spell_words)


def _find_address_pieces(value: str, place: Place, label: str) -> Iterator[_Piece]:
    """Whatever stands between two addresses is a name. So `Berg, Anna <...>` is read right without its quotes."""
    position = 0
    for match in _ADDRESS.finditer(value):
        if not match["whole"]:
            continue
        yield from _find_name(value, position, match.start(), place, label, _spell_name)
        span = match.span("bare" if match["bare"] else "angled")
        yield _Piece(*span, Passage(decode_words(value[slice(*span)]), place, Hint.STRING, label=label), _spell_address)
        if match["comment"]:
            yield from _find_name(value, *match.span("comment"), place, label, _spell_words)
        position = match.end()
    yield from _find_name(value, position, len(value), place, label, _spell_name)


def _find_name(
    value: str, start: int, end: int, place: Place, label: str, spell: Callable[[str, Sequence[Replacement]], str]
) -> Iterator[_Piece]:
    raw = value[start:end].strip(" \t,;")
    text = decode_words(raw.replace('\\"', "'").replace('"', "")).strip(" '")
    if text:
        start = value.index(raw, start)
        # A colon ends the name of a group, such as "undisclosed-recipients:;".
        hint = Hint.STRING if "@" in text or text.endswith(":") else Hint.NAME
        yield _Piece(start, start + len(raw), Passage(text, place, hint, label=label), spell)


def _spell_words(text: str, replacements: Sequence[Replacement]) -> str:
    edited = replace_spans(text, replacements)
    return edited if edited.isascii() else Header(edited, Charset("utf-8")).encode().replace("\n", "")


def _spell_name(text: str, replacements: Sequence[Replacement]) -> str:
    edited = replace_spans(text, replacements)
    return f'"{quote(edited)}"' if edited.isascii() else _spell_words(text, replacements)


def _spell_address(text: str, replacements: Sequence[Replacement]) -> str:
    edited = replace_spans(text, strip_brackets(replacements))
    return edited if "@" in edited else f"{edited}@{RESERVED_DOMAIN}"


def _fold(value: str) -> str:
    return "\n ".join(textwrap.wrap(value, _LINE_WIDTH, break_long_words=False, break_on_hyphens=False))
