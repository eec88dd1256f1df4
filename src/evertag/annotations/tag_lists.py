"""A tag for each word, in any scheme and spelling, to marks. The scheme is judged from the whole file."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import regex

from evertag.annotations.drafts import Context, Draft, Mark
from evertag.errors import EvertagError
from evertag.text.findings import count, quote
from evertag.text.tags import split_tag, tags_to_spans

UNKNOWN_TAG = "-"
_PREFIXED = re.compile(r"[BIESLUM][-_].+")
_SUFFIXED = re.compile(r"(.+)[-_]([BIESLUM])")
_DASHES = "\\u2010-\\u2015\\u2212\\ufe63\\uff0d"  # What word processors and input methods make of a hyphen.
_TAG_LIKE = re.compile(rf"[OoBI]|[BIESLUMbi][-_{_DASHES}].+|.+[-_{_DASHES}][BI]")
_ODD_HYPHEN = re.compile(rf"(?<=^[BIESLUMbi]) *[-{_DASHES}] *(?=.)|(?<=.)[{_DASHES}](?=[BIESLU]$)")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")
_NUMBER = re.compile(r"-?[0-9]{1,9}(\.0)?")
_BLANKS = ("", "_")


def is_tag_like(cell: str) -> bool:
    return _TAG_LIKE.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def resolve_tags(drafts: Sequence[Draft], name: str, context: Context, names: Sequence[str] | None = None) -> None:
    """Give each draft that has tags its marks and unknown stretches. `names` are the file's own, for numbered tags."""
    characters = _join_characters(drafts, name, context)
    places: dict[Any, str] = {}
    for draft in drafts:
        for i, tag in enumerate(draft.tags or ()):
            if tag not in places:
                places[tag] = _place(draft, i, name)
    named = _name_numbers(places, context.tag_names or names)
    spelled = _spell({text: places[tag] for tag, text in reversed(named.items()) if text is not None}, context)
    meaning = {tag: None if text is None else spelled[text] for tag, text in named.items()}

    openers: Counter[str] = Counter()
    strays, unknown = [], []
    for draft in drafts:
        if draft.tags is None or draft.words is None:
            continue
        words, tags = draft.words, [meaning[tag] for tag in draft.tags]
        for first, stop, type_name in tags_to_spans([tag or "O" for tag in tags]):
            draft.marks.append(Mark(words[first][0], words[stop - 1][1], type_name))
            role = split_tag(tags[first] or "O")[0]
            openers[role] += 1
            if role in "IE":
                strays.append((draft, first, tags[first], type_name))
        for i in (i for i, tag in enumerate(tags) if tag is None):
            start = draft.unknown.pop()[0] if i and tags[i - 1] is None else words[i][0]
            draft.unknown.append((start, words[i][1]))
            unknown.append((draft, i))
        draft.tags, draft.units = None, ()
        if characters and " " in draft.text:
            draft.words = None

    if openers["B"] + openers["S"] > len(strays):  # In IO and IOB1, opening with I is the rule.
        for draft, i, tag, type_name in strays:
            message = f"{tag} continues no entity, so it starts one. If that is meant, write B-{type_name}."
            context.findings.warning("stray-tag", _place(draft, i, name), message)
    if unknown:
        message = f"{count(len(unknown), 'word')} without a tag, the first here. They stay unknown, and are not O."
        context.findings.warning("unknown-tags", _place(*unknown[0], name), message)


def _join_characters(drafts: Sequence[Draft], name: str, context: Context) -> bool:
    """Where the "words" are characters, spaces included, join them with nothing between them."""
    tagged = [draft for draft in drafts if draft.tags is not None]
    if not all(draft.joined and all(end - start <= 1 for start, end in draft.words or ()) for draft in tagged):
        return False
    rows = [[draft.text[start:end] or " " for start, end in draft.words or ()] for draft in tagged]
    if not any(" " in row[1:-1] or _UNSPACED.search(draft.text) for draft, row in zip(tagged, rows, strict=True)):
        return False
    for draft, row in zip(tagged, rows, strict=True):
        draft.text, draft.words = "".join(row), tuple(pairwise(range(len(row) + 1)))
    # Those rows held a space.
    context.findings[:] = [f for f in context.findings if f.kind != "empty-word" or not f.place.startswith(name)]
    return True


def _place(draft: Draft, i: int, name: str) -> str:
    return f"{name}, line {draft.lines[i]}" if draft.lines else draft.place


def _name_numbers(places: dict[Any, str], names: Sequence[str] | None) -> dict[Any, str | None]:
    texts = {tag: None if tag is None else _ODD_HYPHEN.sub("-", str(tag).strip()) for tag in places}
    given = {tag: text for tag, text in texts.items() if text is not None and text not in (*_BLANKS, UNKNOWN_TAG)}
    numbers = {tag: int(float(text)) for tag, text in given.items() if is_number(text)}
    if len(numbers) < len(given) and set(numbers.values()) <= {0}:
        return texts  # Among named tags, a zero is a mistyped O.
    for tag, number in numbers.items():
        if number < 0:
            texts[tag] = None
        elif not names:
            raise EvertagError(
                f"{places[tag]}: the tag {number} is a number, and the file does not say what the numbers mean. "
                "Give the data set's own names in order, starting with 0: --tag-names O,B-PER,I-PER"
            )
        elif number >= len(names):
            raise EvertagError(
                f"{places[tag]}: the tag {number} has no name, since the names cover 0 to {len(names) - 1}. "
                "Give them all with --tag-names."
            )
        else:
            texts[tag] = names[number].strip()
    return texts


def _spell(places: dict[str, str], context: Context) -> dict[str, str | None]:
    """Each tag as `tags_to_spans` reads it, or None for unknown."""
    outside = {tag for tag in places if tag in ("O", "o", "0")}
    spelled: dict[str, str | None] = dict.fromkeys(outside, "O")
    spelled[UNKNOWN_TAG] = None
    if "0" in outside:
        context.findings.warning("odd-tag", places["0"], "the tag 0 (zero) was read as O.")
    for blank in set(_BLANKS) & set(places):
        spelled[blank] = None if outside else "O"
        if not outside:
            context.findings.warning("odd-tag", places[blank], f"no tag is O, so the tag {blank!r} was read as O.")

    typed = [tag for tag in places if tag not in spelled]
    if typed and set(typed) <= set("BIESLU") and {"B", "I"} & set(typed):
        message = "the tags name no type, so it is called ENTITY. Name it with --rename ENTITY=NAME."
        context.findings.warning("odd-tag", places[typed[0]], message)
        return spelled | {tag: f"{tag}-ENTITY" for tag in typed}
    fixed = _with_prefixes(typed)
    has_prefixes = any(_PREFIXED.fullmatch(tag) and tag[0] in "BI" for tag in fixed.values())
    only_prefixes = all(_PREFIXED.fullmatch(tag) for tag in fixed.values())
    for tag, text in fixed.items():
        if re.fullmatch(r"[BIESLUM][-_]", text):
            raise EvertagError(f"{places[tag]}: the tag {quote(tag)} names no type. Write it as in B-PER.")
        if _PREFIXED.fullmatch(text) and (has_prefixes or only_prefixes):
            spelled[tag] = text[:2] + text[2:].strip()
        else:
            spelled[tag] = f"I-{text}"  # In an IO file, E-MAIL is a whole name.
            if has_prefixes:
                message = f"the tag {quote(tag)} has no prefix, unlike the others, and was read as a type of that name."
                context.findings.warning("odd-tag", places[tag], message)
    return spelled


def _with_prefixes(tags: Collection[str]) -> dict[str, str]:
    """Turn `PER-B` and `b-per` round where the file is written that way."""
    if not any(_PREFIXED.fullmatch(tag) for tag in tags):
        matches = [match for tag in tags if (match := _SUFFIXED.fullmatch(tag))]
        if len(matches) == len(tags) and any(match[2] == "B" for match in matches):
            return {match[0]: f"{match[2]}-{match[1]}" for match in matches}
    if any(tag[:2].upper() == "B-" for tag in tags) or all(tag[:2].upper() == "I-" for tag in tags):
        return {tag: tag[0].upper() + tag[1:] if re.match("[biesulm]-.", tag) else tag for tag in tags}
    return {tag: tag for tag in tags}
