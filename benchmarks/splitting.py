"""What evertag's own splitting of text costs: in accuracy on WikiGold, and in time on texts built to be slow.

Parts: wikigold, growth. `--name wikigold-0.1` stores the first under another name, for a run with an older evertag.
"""

import re
import textwrap
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

from common import NER, ROOT, Results, parser

import evertag
from evertag import Document
from evertag.text.sentences import into_sentences

PARAGRAPH, COLUMNS = 10, 72  # sentences; characters
NO_SPACE = re.compile(r" (?=(?:[.,;:!?)%]|'s|n't)(?: |$))|(?<=[($]) ")

SIZE, ROUNDS = 8_000, 3  # characters of the smaller text
SLOW = {
    "initials": ("A.", "Ab"),
    "spaced initials": ("A. ", ""),
    "flags": ("🇳🇴", ""),
    "joined emoji": ("👩\u200d", ""),
    "combining marks": ("\u0301", ""),
    "digits and stops": ("1.", "1a"),
    "Thai digits": ("๑", ""),
    "hyphens": ("Oslo-", ""),
    "nearly addresses": ("a.b@c-", ""),
    "nearly URLs": ("http://(", ""),
    "closing quotes": ('."', ""),
    "one word": ("a", ""),
    "no sentence end": ("Oslo ", ""),
    "short sentences": ("so! So ", ""),
    "short lines": ("Oslo\n", ""),
    "cells": ("a\t", ""),
    "white space": (" \t", "a"),
}


def running_text(sentences: Sequence[Document]) -> Document:
    """One paragraph, with no spaces where a writer would put none."""
    text, entities = "", []
    for sentence in sentences:
        gone = [match.start() for match in NO_SPACE.finditer(sentence.text)]
        for entity in sentence.entities:
            start, end = (len(text) + at - sum(i < at for i in gone) for at in (entity.start, entity.end))
            entities.append(replace(entity, start=start, end=end))
        text += NO_SPACE.sub("", sentence.text) + " "
    return Document(text.rstrip(), tuple(entities), types=sentences[0].types)


def wrapped(document: Document) -> Document:
    lines = textwrap.wrap(document.text, COLUMNS, break_long_words=False, break_on_hyphens=False)
    assert " ".join(lines) == document.text
    return replace(document, text="\n".join(lines))


def wikigold() -> dict[str, Any]:
    tagger, sentences = evertag.load(NER), evertag.read(options.data / "wikigold" / "all.conll")
    paragraphs = [running_text(sentences[i : i + PARAGRAPH]) for i in range(0, len(sentences), PARAGRAPH)]
    forms = {
        "tokens": sentences,
        "sentence_strings": [replace(sentence, words=None) for sentence in sentences],
        "paragraphs": paragraphs,
        "wrapped_paragraphs": [wrapped(paragraph) for paragraph in paragraphs],
    }
    return {"micro_f1": {name: round(tagger.evaluate(form).micro_f1, 2) for name, form in forms.items()}}


def cpu_seconds(work: Callable[[], Any], repeats: int) -> float:
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) / repeats


def growth() -> dict[str, Any]:
    """The model is tiny, so that evertag's own costs show. Both sizes get equal work, in turns, and so equal noise."""
    tagger = evertag.load(ROOT / "tests" / "stored" / "v1-adopted" / "export")
    stages: dict[str, Callable[[str], Any]] = {
        "split": lambda text: list(into_sentences([Document(text)])),
        "tag": tagger.tag,
    }
    texts: dict[str, Any] = {}
    for name, (unit, tail) in SLOW.items():
        small, large = (unit * (n // len(unit)) + tail for n in (SIZE, 10 * SIZE))
        for stage, work in stages.items():
            work(small)
            rounds = [
                (cpu_seconds(partial(work, small), 10), cpu_seconds(partial(work, large), 1)) for _ in range(ROUNDS)
            ]
            ratios = [round(long / short, 1) for short, long in rounds]
            seconds = round(median(long for _, long in rounds), 4)
            texts.setdefault(name, {})[stage] = {"seconds": seconds, "ratio": median(ratios), "ratios": ratios}
    return {"characters": [SIZE, 10 * SIZE], "texts": texts}


arguments = parser(__doc__)
arguments.add_argument("--name", default="wikigold", help="the name of the accuracy part")
options = arguments.parse_args()
results = Results("splitting", options.only)
results.part(options.name, wikigold)
results.part("growth", growth)
