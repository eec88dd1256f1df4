"""Read a pattern's source, where RE2 alone would take it for something other than its writer meant."""

import re
from dataclasses import dataclass

GROUP = "entity"
"""The name of the group that marks the part to take."""

_TOKEN = re.compile(
    r"""\\Q.*?(?:\\E|$)                                # quoted text
      | \\[pPx]\{[^}]*\} | \\[pP]. | \\.               # an escape
      | \[\^?\]?(?:\[:\w+:\]|\\.|[^]\\])*\]            # a class
      | \(\?P?<\w+> | \(\?[a-zA-Z-]*[:)]               # the start of a group
      | \{\d*,?\d*\}                                   # a repeat
      | .
    """,
    re.VERBOSE | re.DOTALL,
)
_UP_TO = re.compile(r"\{,\d+\}")
_CAPTURE = re.compile(r"\(|\(\?P?<\w+>")
_FLAGS = re.compile(r"\(\?[a-zA-Z-]*\)")
_REPEATS = ("*", "+", "?", "{")
_WILDCARD = re.compile(r"\.|\\[DW]|\[\^.*", re.DOTALL)
# What can match more than one letter or digit, and so is a part of a value and not of its label.
_VARIABLE = re.compile(r"\.|\\[dwSDpP].*|\[\^.*|\[.*(?:\w-\w|\\[dwSp]|\[:).*", re.DOTALL)


@dataclass
class _Group:
    """The tokens that open and close a group."""

    opening: int
    closing: int = 0
    has_alternatives: bool = False


def spell_out_repeats(source: str) -> str:
    """Python reads `{,5}` as a repeat, and RE2 as four characters to match."""
    return "".join("{0" + token[1:] if _UP_TO.fullmatch(token) else token for token in _TOKEN.findall(source))


def may_wrap(source: str) -> bool:
    """Whether it has a space that a line end could stand for, and no wildcard that needs the line end to stop it."""
    tokens = _TOKEN.findall(source)
    return any(" " in token or r"\s" in token for token in tokens) and not any(map(_WILDCARD.fullmatch, tokens))


def name_the_group(source: str) -> str:
    r"""In `MRN: (\d+)` the brackets can only be there to mark the part to take, so they get the name that says so.

    Brackets that hold alternatives or are repeated have a job already. So may those of `(\d{3})-\d{4}`, where more
    than a label lies outside them. Such patterns come back as they are.
    """
    tokens = _TOKEN.findall(source)
    idle = [
        group
        for group in _find_outer_groups(tokens)
        if _CAPTURE.fullmatch(tokens[group.opening])
        and not group.has_alternatives
        and not "".join(tokens[group.closing + 1 : group.closing + 2]).startswith(_REPEATS)
    ]
    if len(idle) != 1 or f"<{GROUP}>" in source:
        return source
    before = tokens[: idle[0].opening]
    inside_and_after = tokens[idle[0].opening + 1 :]
    outside = [*before, *tokens[idle[0].closing + 1 :]]
    is_variable = any(map(_VARIABLE.fullmatch, tokens[idle[0].opening : idle[0].closing]))
    if not is_variable or any(map(_VARIABLE.fullmatch, outside)):
        return source
    return "".join([*before, f"(?P<{GROUP}>", *inside_and_after])


def _find_outer_groups(tokens: list[str]) -> list[_Group]:
    outer = []
    unclosed: list[_Group] = []
    for i, token in enumerate(tokens):
        if token.startswith("(") and not _FLAGS.fullmatch(token):
            unclosed.append(_Group(i))
        elif token == "|" and unclosed:
            unclosed[-1].has_alternatives = True
        elif token == ")" and unclosed:
            group = unclosed.pop()
            group.closing = i
            if not unclosed:
                outer.append(group)
    return outer
