"""spaCy's IOB: a sentence on each line, as `word|tag` or `word|part of speech|tag`."""

from collections import Counter

from evertag.annotations.drafts import Context, Draft
from evertag.annotations.tag_lists import is_tag_like, resolve_tags
from evertag.errors import EvertagError
from evertag.files import limits
from evertag.files.characters import lines_of
from evertag.text.documents import join_words
from evertag.text.findings import quote

_SAMPLE = 4096


def is_iob(head: str) -> bool:
    """With one word on every line it is a table, parted by bars."""
    lines = [line.split() for line in head[:_SAMPLE].splitlines()]
    tagged = [sum("|" in item[1:] and is_tag_like(item.rpartition("|")[2]) for item in line) for line in lines]
    return max(tagged, default=0) > 1 and sum(tagged) >= 0.7 * sum(map(len, lines))


def read_iob(text: str, name: str, context: Context) -> list[Draft]:
    bars = Counter(item.count("|") for item in text[:_SAMPLE].split())
    n_bars = 2 if bars[2] > bars[1] else 1  # A word may hold bars of its own.
    drafts: list[Draft] = []
    for n, line in lines_of(text, name):
        items = [item.rsplit("|", n_bars) for item in line.rstrip("\x1a").split()]
        if wrong := next((item for item in items if len(item) <= n_bars or not item[0]), None):
            shape = "word|tag" if n_bars == 1 else "word|part of speech|tag"
            raise EvertagError(f"{name}, line {n}: {quote('|'.join(wrong))} is unlike the rest. Write it as {shape}.")
        if items:
            sentence, words = join_words([item[0] for item in items])
            drafts.append(Draft(sentence, f"{name}, line {n}", words=words, tags=[item[-1] for item in items]))
            limits.check(len(drafts), limits.MAX_RECORDS, "records", name)
    resolve_tags(drafts, name, context)
    return drafts
