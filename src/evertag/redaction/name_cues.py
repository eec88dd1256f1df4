"""The places that hold a person's name, whatever a model makes of it: greetings, sign-offs, labels and headers."""

from collections.abc import Iterator
from enum import Enum, auto

import regex

from evertag.redaction.lexicon import NOT_NAMES, PARTICLES, TITLES, is_common
from evertag.redaction.people import MAX_WORDS, WORD
from evertag.redaction.pieces import key_of
from evertag.text.documents import Span

_BETWEEN_WORDS = r"(?:,|(?<=\b\p{L})\.|(?<=\b(?:Mrs?|Ms|Dr))\.)?[ ](?!wrote:)"
_NAME = rf"(?P<name>{WORD}(?:{_BETWEEN_WORDS}{WORD}){{0,{MAX_WORDS}}}+)"
"""It may run on past the name."""
_WORD = regex.compile(WORD)
_GREETING = r"dear|hi|hello|hey|hallo|hej|bonjour|hola|good\ (?:morning|afternoon|evening)"
_SIGN_OFF = r"regards|sincerely|faithfully|wishes|thanks|thank\ you|cheers|best|yours|grüßen?|cordialement"
_NAME_LABEL = r"""(?:first|last|given|family|middle|maiden|full|customer|patient|contact|employee|client)\ ?name
    | surname | forename | signed | attn | (?:created|modified|written|signed)\ by | assigned\ to"""
_LOOSE_LABEL = r"name|first|last|from|to|b?cc|author|sender|recipient|owner|assignee|customer|patient|employee|contact"
_AFTER_TITLE = rf"\b(?:Mrs?|Ms|Mx|Dr|Prof|Miss|Herrn?|Frau|Mme|mrs?|dr)(?:\.[ ]?|[ ]){_NAME}"
_AFTER_NAME_LABEL = rf"\b(?i:(?:{_NAME_LABEL}):[ \t]*+|(?:my|his|her)\ (?:\w+\ )?name(?:\ is|'s)\ ){_NAME}"
_AFTER_GREETING = rf"(?:^|:\ )[ \t]*+(?i:{_GREETING}),?[ ]{_NAME}(?=[ ]?(?:[,:;!.-]|$))"
_AFTER_SIGN_OFF = rf"\b(?i:{_SIGN_OFF})(?:[,.!]?[ \t]*+\n\s{{0,9}}+-{{0,2}}[ ]?|,[ ]){_NAME}\.?[ \t]*+$"
_AFTER_LOOSE_LABEL = rf"""^[ \t]*+(?i:{_LOOSE_LABEL}):[ \t]*+"?{_NAME}(?="?[ \t]*+(?:$|[<\[(;]))"""
_BEFORE_ADDRESS_OR_QUOTE = rf"""(?:^|[:;,>]\ ?)"?{_NAME}"?\ ?(?:<[^\s<>@]{{1,64}}+@|wrote:)"""
_AS_FIRST_LINE = rf"\A{_NAME}[:,][ \t]*+$"


class _CommonWords(Enum):
    """Whether common words alone, such as "Will Brown", make a name in some place."""

    NEVER = auto()
    IF_NOTHING_FOLLOWS = auto()
    ALWAYS = auto()


_CUES = {
    regex.compile(source, regex.VERBOSE | regex.MULTILINE): common_words
    for source, common_words in (
        (_AFTER_TITLE, _CommonWords.ALWAYS),
        (_AFTER_NAME_LABEL, _CommonWords.ALWAYS),
        (_AFTER_GREETING, _CommonWords.IF_NOTHING_FOLLOWS),
        (_AFTER_SIGN_OFF, _CommonWords.IF_NOTHING_FOLLOWS),
        (_AFTER_LOOSE_LABEL, _CommonWords.NEVER),
        (_BEFORE_ADDRESS_OR_QUOTE, _CommonWords.NEVER),
        (_AS_FIRST_LINE, _CommonWords.NEVER),
    )
}
_SIGN_OF_CUE = regex.compile(r"\p{L}[,:.\s]")


def find_cued_names(text: str) -> Iterator[Span]:
    if not _SIGN_OF_CUE.search(text):
        return
    for cue, common_words in _CUES.items():
        for match in cue.finditer(text, overlapped=True):
            words = _take_name(text, *match.span("name"))
            keys = [key for word in words if len(key := key_of(word[0])) > 1]
            if not keys:
                continue
            admits_common = common_words is _CommonWords.ALWAYS
            if common_words is _CommonWords.IF_NOTHING_FOLLOWS:
                admits_common = words[-1].end() == match.end("name")
            if admits_common or not all(map(is_common, keys)):
                yield words[0].start(), words[-1].end()


def _take_name(text: str, start: int, end: int) -> list[regex.Match[str]]:
    """The words at the start of a stretch that can be a name."""
    taken: list[regex.Match[str]] = []
    for word in _WORD.finditer(text, start, end):
        key = key_of(word[0])
        is_lower = word[0].islower()
        is_last = word.end() == end
        if (key in PARTICLES and is_lower) or (key in TITLES and not taken):
            continue
        if taken and "," in text[taken[-1].end() : word.start()] and (len(taken) > 1 or not is_last):
            break  # Only a surname stands before a comma.
        if taken and is_lower and not taken[0][0].islower():
            break
        is_initial = len(key) == 1 and word[0].isupper() and text.startswith(".", word.end())
        is_short_name = word[0][0].isupper() and (
            key in PARTICLES or (taken and is_last and len(key) == 2)
        )  # Le Van An
        is_ordinary = key in NOT_NAMES or (is_lower and is_common(key))
        if is_ordinary and not is_initial and not is_short_name:
            break
        taken.append(word)
    return taken
