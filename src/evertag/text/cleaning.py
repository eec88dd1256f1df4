"""The cleaned view of a text, which the model, terms and patterns all read, and the map back to the caller's offsets.

It undoes what typesetting, mail and the web do to words. Line ends, tabs and runs of spaces stay, since they show
where lists, cells and paragraphs are.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from html.entities import html5

import regex

from evertag.text import hyphenation
from evertag.text.documents import Span
from evertag.text.edits import Edits, substitute

# Printable ASCII is clean already, unless it has &, > or a hyphen at a line's end. Most text pays for this one search.
_SIGN_OF_WORK = re.compile(r"[^\t\n -%'-=?-~]|-[ \t]*\n")

# Text that was escaped twice has &amp;#39;.
_REFERENCE = regex.compile(
    r"&(?:amp;){0,3}(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|amp|lt|gt|quot|apos|nbsp);|&[A-Za-z0-9]{2,31};"
)
_INVISIBLE = regex.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]+")
_COLOUR_CODE = regex.compile(r"\x1b\[[0-9;]{0,40}+[mK]")  # Its last letter would join the next word of a log.
_LINE_END = regex.compile(r"\r{1,2}\n|\r|[\v\x85\u2028\u2029]")
_VARIANT = regex.compile(
    r"""[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]      # spaces
      | [\ufb00-\ufb06\u0132\u0133]                        # ligatures
      | [\uff10-\uff19\uff21-\uff3a\uff41-\uff5a]          # full-width digits and letters
    """,
    regex.VERBOSE,
)
_DECOMPOSED = regex.compile(r"\p{L}[\u0300-\u036f\u3099\u309a]{1,8}|[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?")
# Before a digit or a bracket, > is more likely "greater than" or a face.
_QUOTE_MARKS = regex.compile(r"(?m)^ {0,3}>(?: ?>){0,30}+(?: |$|(?=\p{L}))")
_SOFT_HYPHEN = regex.compile(r"\u00ad(?:[ \t]*+\n[ \t]*+(?=\p{L}))?")
_DASH = regex.compile(r"[\u2010-\u2015\u2212\ufe58\ufe63\uff0d]")
_APOSTROPHE = regex.compile(r"[\u2019\u02bc]")
_MARK = "[⁰¹²³⁴-⁹ᵃᵇᶜᵈᵉᶠ]"
# On a word of under three letters, the mark is a power or an isotope's mass: km², 10³, ¹⁴C.
_BESIDE_FOOTNOTE_MARK = regex.compile(
    rf"(?={_MARK})(?<=[\p{{Lu}}\p{{Ll}}\d]{{3}})|(?<={_MARK})(?=[\p{{Lu}}\p{{Ll}}]{{3}})"
)


@dataclass(frozen=True, slots=True)
class CleanText:
    """A text as the caller gave it, and as it is read.

    Attributes:
        edits: What each round of cleaning moved. With none, an offset is the same in both texts.
    """

    original: str
    text: str
    edits: tuple[Edits, ...] = ()

    def original_span(self, start: int, end: int) -> Span:
        """The characters that `text[start:end]` came from. What was dropped at either edge is left out."""
        for edits in reversed(self.edits):
            start, end = edits.backward(start, end)
        return start, end

    def clean_span(self, start: int, end: int) -> Span:
        """What became of `original[start:end]`. It is empty if all of that was dropped."""
        for edits in self.edits:
            start, end = edits.forward(start, end)
        return start, end

    def original_spans(self, spans: Sequence[Span]) -> Sequence[Span]:
        return tuple(self.original_span(*span) for span in spans) if self.edits else spans

    def clean_spans(self, spans: Sequence[Span]) -> Sequence[Span]:
        return tuple(self.clean_span(*span) for span in spans) if self.edits else spans


def clean(text: str, *, other_hyphens: bool = False) -> CleanText:
    """A hyphen at a line's end may be the word's own or the typesetter's. `other_hyphens` takes the less likely."""
    if not _SIGN_OF_WORK.search(text):
        return CleanText(text, text)
    rounds: list[tuple[regex.Pattern[str], Callable[[regex.Match[str]], str]]] = [
        (_REFERENCE, _decode_reference),
        (_INVISIBLE, lambda match: ""),
        (_COLOUR_CODE, lambda match: ""),
        (_LINE_END, lambda match: "\n\n" if match[0] == "\u2029" else "\n"),
        (_VARIANT, lambda match: " " if match[0].isspace() else unicodedata.normalize("NFKC", match[0])),
        (_DECOMPOSED, lambda match: unicodedata.normalize("NFC", match[0])),
        (_QUOTE_MARKS, lambda match: ""),
        (_SOFT_HYPHEN, lambda match: ""),
        (hyphenation.BREAK, partial(hyphenation.drop_typesetters_hyphen, other_way=other_hyphens)),
        (hyphenation.LINE_END_AFTER_HYPHEN, hyphenation.join_compound),
        (_DASH, lambda match: "-"),  # only now, since a dash at a line's end breaks no word
        (_APOSTROPHE, lambda match: "'"),
        (_BESIDE_FOOTNOTE_MARK, lambda match: " "),
    ]
    cleaned = text
    moves = []
    for pattern, replace in rounds:
        if pattern.search(cleaned):
            cleaned, edits = substitute(pattern, replace, cleaned)
            if edits:
                moves.append(edits)
    return CleanText(text, cleaned, tuple(moves))


def _decode_reference(match: regex.Match[str]) -> str:
    name = match[0][1:].removesuffix(";").rpartition(";")[2]
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html5.get(f"{name};", match[0])
