"""Give a step's rules to a model, and let its terms mark plain text for a scorer to learn from."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evertag.errors import warn
from evertag.model.lesson import Lesson
from evertag.model.model import Model
from evertag.rules.bounds import check_rules
from evertag.rules.matching import Ruling
from evertag.rules.rule_set import Rules
from evertag.text.documents import Document, Entity
from evertag.text.words import covering_words, words_of

_PHRASES = 100  # a type; they cost little to encode, and are enough to show a list's variety
_CONTEXT = 5  # words on each side of a term in such a phrase


def add_rules(model: Model, rules: Mapping[str, Rules]) -> Model:
    packs = []
    for name, added in rules.items():
        pack = model.pack_of(name)
        packs.append(replace(pack, rules=pack.rules + added))
        check_rules(packs[-1].rules, name)
    return model.with_packs(packs) if packs else model


def types_taught_by_terms(model: Model, lesson: Lesson) -> list[str]:
    """Those that the step gives terms, if it has plain text. The head's own types are not taught so."""
    if not lesson.unlabelled:
        return []
    return [name for name, rules in lesson.rules.items() if rules.terms and name not in model.checkpoint.types]


def mark_terms(model: Model, lesson: Lesson) -> list[Document]:
    """The unlabelled text with the matches of those types. `model` has the rules.

    The text stays annotated for no type, since a name that is not on a list may still be one.
    """
    types = types_taught_by_terms(model, lesson)
    if not types:
        return list(lesson.unlabelled)
    ruling = Ruling({name: model.pack_of(name).rules for name in types})
    marked = [ruling.apply(text) for text in lesson.unlabelled]
    if absent := set(types).difference(entity.type for text in marked for entity in text.entities):
        warn(
            f"No term of {', '.join(sorted(absent))} occurs in the unlabelled text, so that text teaches nothing about "
            "it. Give text that mentions some."
        )
    return marked


def substitute_terms(texts: Sequence[Document], rules: Mapping[str, Rules], seed: int) -> list[Document]:
    """Phrases from around the matches in plain text, with other terms of the type in their place.

    Most of a list never occurs in the text, and the few terms that do would teach a scorer those terms alone.
    """
    rng = random.Random(seed)
    phrases = []
    for name, of_type in rules.items():
        matches = [(text, e) for text in texts if not text.types for e in text.entities if e.type == name]
        if not matches:
            continue
        seen = {entity.text.casefold() for _, entity in matches}
        unseen = [term for term in of_type.terms if term.casefold() not in seen]
        for term in rng.sample(unseen, min(len(unseen), _PHRASES)):
            phrases.append(_make_phrase(*rng.choice(matches), term))
    return phrases


def _make_phrase(text: Document, match: Entity, term: str) -> Document:
    words = words_of(text)
    first, stop = covering_words(words, match.start, match.end)
    context = words[max(first - _CONTEXT, 0) : stop + _CONTEXT]
    before = text.text[context[0][0] : match.start]
    after = text.text[match.end : context[-1][1]]
    mention = Entity(len(before), len(before) + len(term), match.type, term)
    return Document(before + term + after, (mention,), types=())
