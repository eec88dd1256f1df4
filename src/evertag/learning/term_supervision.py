"""Rules in a step: gathering them, giving them to a model, and letting terms mark plain text for a scorer."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from evertag.errors import warn
from evertag.model.lesson import Lesson
from evertag.rules.bounds import check_rules
from evertag.rules.matching import Ruling
from evertag.rules.rule_set import Rules
from evertag.text.documents import Document, Entity
from evertag.text.words import covering_words, words_of

if TYPE_CHECKING:
    from evertag.model.model import Model

_PLANTED, _CONTEXT = 100, 5  # phrases a type, and words on each side


def with_rules(model: "Model", rules: Mapping[str, Rules]) -> "Model":
    packs = [replace(pack := model.pack_of(name), rules=pack.rules + own) for name, own in rules.items()]
    for pack in packs:
        check_rules(pack.rules, pack.type)
    return model.with_packs(packs) if packs else model


def marked_by_terms(model: "Model", lesson: Lesson) -> list[Document]:
    """The unlabelled text with the matches of the types that this step gives terms. It stays annotated for no type,
    since a name that is not on a list may still be one. `model` has the rules. The head's types are not taught so."""
    listed = [name for name, own in lesson.rules.items() if own.terms and name not in model.network.types]
    if not listed or not lesson.unlabelled:
        return list(lesson.unlabelled)
    ruling = Ruling({name: model.pack_of(name).rules for name in listed})
    marked = [ruling.apply(text) for text in lesson.unlabelled]
    if absent := set(listed).difference(entity.type for text in marked for entity in text.entities):
        warn(
            f"No term of {', '.join(sorted(absent))} occurs in the unlabelled text, so that text teaches nothing about "
            "it. Give text that mentions some."
        )
    return marked


def planted(texts: Sequence[Document], rules: Mapping[str, Rules], seed: int) -> list[Document]:
    """Phrases from around the matches in plain text, with other terms of the type in their place.

    Most of a list never occurs in the text, and the few terms that do would teach a scorer those terms alone.
    """
    rng, phrases = random.Random(seed), []
    for name, own in rules.items():
        matches = [(text, e) for text in texts if not text.types for e in text.entities if e.type == name]
        seen = {entity.text.casefold() for _, entity in matches}
        unseen = [term for term in own.terms if term.casefold() not in seen] if matches else []
        for term in rng.sample(unseen, min(len(unseen), _PLANTED)):
            text, entity = rng.choice(matches)
            words = words_of(text)
            first, stop = covering_words(words, entity.start, entity.end)
            start, end = words[max(first - _CONTEXT, 0)][0], words[min(stop + _CONTEXT, len(words)) - 1][1]
            before, after = text.text[start : entity.start], text.text[entity.end : end]
            mention = Entity(len(before), len(before) + len(term), name, term)
            phrases.append(Document(before + term + after, (mention,), types=()))
    return phrases
