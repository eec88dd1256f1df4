"""Whether a hyphen at a line's end is the typesetter's, as in "amoxi-cillin", or the word's own, as in "Oslo-based"."""

import regex

_LETTER = r"[\p{Lu}\p{Ll}\d]"  # Scripts without capitals are seldom hyphenated.
_LINE_END = rf"[ \t]*+\n[ \t]*+(?=(?P<tail>{_LETTER}{{1,40}}))"
BREAK = regex.compile(rf"[-\u2010](?<=(?P<head>{_LETTER}{{1,40}}).){_LINE_END}")
"""A hyphen within a word, with the line end after it."""
LINE_END_AFTER_HYPHEN = regex.compile(rf"(?<={_LETTER}[-\u2010]){_LINE_END}")
# "pre- and post-war"
_CONJUNCTIONS = frozenset(("and", "or", "und", "oder"))
# What is commonly joined to a name, and is seldom a word's last syllables.
_COMPOUND_TAIL = regex.compile(
    r"born|bound|built|made|held|run|led|like|style|era|wide|area|class|type|only|free|speaking|language|winning"
    r"|\p{Ll}{3,}ed"
)
_SHORTEST_NAME = 4  # letters before such a tail. Os-born and Mo-hammed are one word each.
_NAME_PREFIXES = frozenset(("Mc", "Mac"))


def drop_typesetters_hyphen(match: regex.Match[str], *, other_way: bool = False) -> str:
    """What stands for a match of `BREAK`."""
    head = match["head"]
    tail = match["tail"]
    if not (head[-1].isalpha() and tail[0].isalpha()):
        return match[0]
    return match[0] if _is_compound(head, tail) != other_way else ""


def join_compound(match: regex.Match[str]) -> str:
    """What stands for a match of `LINE_END_AFTER_HYPHEN`."""
    return " " if match["tail"] in _CONJUNCTIONS else ""


def _is_compound(head: str, tail: str) -> bool:
    if tail in _CONJUNCTIONS:
        return True
    if len(head) == 1 or len(tail) == 1:  # no typesetter leaves one letter alone
        return True
    if head.isupper():
        return not tail.isupper()
    if tail[0].isupper():
        return head not in _NAME_PREFIXES
    return head[0].isupper() and len(head) >= _SHORTEST_NAME and _COMPOUND_TAIL.fullmatch(tail) is not None
