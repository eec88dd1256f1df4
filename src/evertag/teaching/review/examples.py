"""A type's examples as a person types them, and how often each stands in the text."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice

from evertag.rules.matching import Ruling
from evertag.rules.rule_set import Rules, split_name
from evertag.teaching.project_file.sentence_table import SentenceTable
from evertag.text.cleaning import clean
from evertag.text.documents import Document

_MOST_SEARCHED = 20_000  # sentences, since a person is waiting
_MOST_COUNTED = 30  # examples. A longer list was pasted from elsewhere, and nobody reads its counts.
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
# A comma between digits belongs to a number or a chemical's name.
_EXAMPLE = re.compile(r'\s*["“][^"“”]+["”]|(?:[^,;\t，；、،]|(?<=\d),(?=\d))+')


def split_examples(typed: str, sentences: SentenceTable, *, whole: Collection[str] = ()) -> list[str]:
    """Split at line ends and commas. A line stays whole if it is in quotes, in `whole`, or in the text as it is."""
    lines = [" ".join(line.replace("\t", ",").split()) for line in typed.splitlines()]
    listing = [line for line in lines if len(_split_line(line)) > 1 and line not in whole]
    in_text = count_examples(listing, sentences)
    examples = []
    for line in lines:
        if line in whole or in_text.get(line):
            examples.append(line)
        else:
            examples += _split_line(line)
    return list(dict.fromkeys(examples))


def count_examples(examples: Sequence[str], sentences: SentenceTable) -> dict[str, int]:
    """In how many sentences each of the first examples stands, in any case, as the first questions look for it."""
    counted = examples[:_MOST_COUNTED]
    if not counted:
        return {}
    terms = {example: clean(split_name(example)[0]).text.lower() for example in counted}
    rulings = {example: Ruling({"example": Rules(terms=(term,))}) for example, term in terms.items()}
    # Matching is slow, so a sentence must first have an example's longest run of plain letters.
    clues = {example: max(re.findall("[a-z]+", term), key=len, default="") for example, term in terms.items()}
    counts = Counter[str]()
    for _, text in islice(sentences.shuffled(), _MOST_SEARCHED):
        folded = clean(text).text.lower()
        for example, ruling in rulings.items():
            if clues[example] in folded and ruling.apply(Document(text)).entities:
                counts[example] += 1
    return {example: counts[example] for example in counted}


def _split_line(line: str) -> list[str]:
    parts = [part.strip() for part in _EXAMPLE.findall(line)]
    return [quoted[1] if (quoted := _QUOTED.fullmatch(part)) else part for part in parts if part]
