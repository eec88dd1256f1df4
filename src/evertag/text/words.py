"""Split text into words and sentences, by rules that need no model and no language setting."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Sequence

import regex

from evertag.text import spacing
from evertag.text.cleaning import CleanText, clean
from evertag.text.documents import Document, Span
from evertag.text.stops import Ending, ending_before

# Scripts written without spaces: every character is a word, so an entity can start and end anywhere.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_KATAKANA = r"\p{Katakana}ーｰﾞﾟ"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}{_KATAKANA}]]"
_NAME = rf"[{_LETTER}\p{{M}}]"
_EMAIL = rf"[{_LETTER}_](?:[{_NAME}_%+-]|[.'](?![.'])){{0,63}}+@(?:[{_NAME}-]{{1,63}}+\.){{1,8}}{_NAME}{{2,63}}+"
_IN_URL = rf"[{_NAME}/#@%&=+~$_-]"
# It ends before punctuation that nothing follows, and before a bracket that it did not open.
_URL = (
    r"(?:[A-Za-z][A-Za-z0-9+]{1,15}+://|(?i:www)\.)"
    rf"(?:[.:?!*]{{0,2}}+{_IN_URL}|,\d|\([{_IN_URL}.,]{{1,100}}+\)){{1,2000}}+"
)
_MARKS = r"[\p{GCB=Extend}\p{GCB=SpacingMark}\u200d]"
# Every repeat that can be given up is bounded, and \X is spelled out, since it looks back over a whole run of flags.
# Otherwise each word of a long run would read the rest of the run again.
_OTHER_WORDS = (
    rf"(?:[\p{{Lu}}\p{{Ll}}]\.){{2,10}}(?!{_LETTER})",  # U.S.
    rf"\d{{1,30}}+(?:[.,]\d{{1,30}}+){{1,10}}(?!{_LETTER})",  # 1,000.5
    rf"(?<={_LETTER})'(?:s|re|ve|ll|d|m|t)(?!{_LETTER})",
    rf"{_LETTER}[{_NAME}\u200c\u200d]*+",
    rf"[{_KATAKANA}][{_KATAKANA}\p{{M}}]*+",
    # Any other visible character. A flag or an emoji sequence is one.
    rf"(?:\p{{Regional_Indicator}}{{2}}|[^\s\p{{Cc}}\p{{Cf}}]){_MARKS}*+"
    rf"(?:(?<=\u200d)\p{{Extended_Pictographic}}{_MARKS}*+){{0,10}}+",
)
_WORD = regex.compile("|".join(_OTHER_WORDS), regex.V1)
_ADDRESS_OR_WORD = regex.compile("|".join([_URL, _EMAIL, *_OTHER_WORDS]), regex.V1)
_SIGN_OF_ADDRESS = regex.compile(r"@|://|(?i:www)\.")  # most texts have none, and are split faster for it
_LINK = regex.compile(
    rf"""(?<={_NAME}\.?)[-'.&](?={_NAME}|-)      # Hans-Peter, J.-P.
       | (?<=(?<!{_NAME})\p{{Lu}})\.             # D. Marsh
    """,
    regex.VERBOSE | regex.V1,
)
_LINKS = frozenset("-'.&")
_LONG_DASHES = frozenset("–—―")  # They stand between two names, as in Michelson–Morley.
_WHOLE_EMAIL = regex.compile(_EMAIL, regex.V1)

MAX_GIVEN_WORDS = 200
"""A record that gives its own words is one sentence up to this length."""
MAX_SENTENCE_WORDS = 2000
"""Text with no sentence end is cut at this length, which bounds the memory and the time that one sentence takes."""
MAX_SENTENCE_CHARACTERS = 12_000
"""The same bound, for text whose words are long."""
_DOUBTED_WORDS = 100  # Past this length even a doubtful end is taken.


def iter_words(text: str) -> Iterator[Span]:
    """The words of the cleaned view, as offsets into `text`. One that a line end broke covers that line end."""
    view = clean(text)
    return (view.original_span(*word) for word in iter_clean_words(view))


def iter_clean_words(view: CleanText) -> Iterator[Span]:
    """As offsets into `view.text`."""
    pattern = _ADDRESS_OR_WORD if _SIGN_OF_ADDRESS.search(view.text) else _WORD
    return (match.span() for match in pattern.finditer(view.text))


def split_words(text: str) -> tuple[Span, ...]:
    view = clean(text)
    return tuple(view.original_spans(tuple(iter_clean_words(view))))


def is_email(word: str) -> bool:
    return "@" in word and _WHOLE_EMAIL.fullmatch(word) is not None


def find_links(view: CleanText, words: Sequence[Span]) -> tuple[int, ...]:
    """Which of the words of `view.text` are punctuation that is written as a part of a name would be."""
    marks = (i for i, (start, end) in enumerate(words) if end - start == 1 and view.text[start] in _LINKS)
    return tuple(
        i
        for i in marks
        if _LINK.match(view.text, words[i][0])
        and view.original[slice(*view.original_span(*words[i]))] not in _LONG_DASHES
    )


def words_of(document: Document) -> tuple[Span, ...]:
    return document.words if document.words is not None else split_words(document.text)


def covering_words(words: Sequence[Span], start: int, end: int) -> Span:
    """The range of words that characters `start` to `end` touch. It is empty if they touch none."""
    first = bisect_right(words, start, key=lambda word: word[1])
    return first, max(first, bisect_left(words, end, key=lambda word: word[0]))


def split_sentences(
    document: Document, words: Sequence[Span], *, joined: Container[int] = (), eager: bool = False
) -> Iterator[Span]:
    """Ranges of `words` that cover them all. No sentence starts at a word index in `joined`.

    `eager` also cuts between items, and at stops that might be inside a name. That is safe once `joined` holds all
    the entities.
    """
    view = clean(document.text)
    given = document.words is not None
    return split_clean_sentences(view, view.clean_spans(words), given=given, joined=joined, eager=eager)


def split_clean_sentences(
    view: CleanText, words: Sequence[Span], *, given: bool, joined: Container[int] = (), eager: bool = False
) -> Iterator[Span]:
    """`split_sentences` for words that are offsets into `view.text`. `given` says that the record brought them."""
    text = view.text
    start = 0
    if not given or len(words) > MAX_GIVEN_WORDS:
        for i in range(1, len(words)):
            end = words[i - 1][1]
            is_short = i - start <= _DOUBTED_WORDS and words[i][0] - words[start][0] < MAX_SENTENCE_CHARACTERS // 2
            if is_short and text[end : words[i][0]] in ("", " ") and text[end - 1 : end].isalnum():
                continue  # Nearly every gap is like this, and no rule cuts there.
            if i not in joined and (_starts_sentence(text, words, start, i, eager) or _must_cut(text, words, start, i)):
                yield start, i
                start = i
    if words:
        yield start, len(words)


def _starts_sentence(text: str, words: Sequence[Span], start: int, i: int, eager: bool) -> bool:
    end, following = words[i - 1][1], words[i][0]
    if following - end > 1 and spacing.ends_paragraph(text[end:following]):
        return True
    ending = Ending.NONE if text[end - 1 : end].isalnum() else ending_before(text, words, i)
    if ending is Ending.SURE:
        return True
    # The items of a list stay together, as they are each other's context. `Splitter` keeps their entities apart.
    return (eager or i - start > _DOUBTED_WORDS) and (ending is Ending.DOUBTFUL or spacing.parts(text, end, following))


def _must_cut(text: str, words: Sequence[Span], start: int, i: int) -> bool:
    """Past half a limit, cut where an entity is least likely: at a line end, or between lower-case words."""
    share = max((i - start) / MAX_SENTENCE_WORDS, (words[i][0] - words[start][0]) / MAX_SENTENCE_CHARACTERS)
    if share < 0.5:
        return False
    pair = text[words[i - 1][0] : words[i][1]]
    return share >= 1 or "\n" in pair or pair.islower()
