"""Where a type begins: its terms and patterns, as rules and as the first sentences to ask about."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from evertag.rules.matching import Ruling
from evertag.rules.rule_set import Rules, split_name
from evertag.rules.terms import Terms
from evertag.rules.text import Text
from evertag.teaching.project_file.answer_table import Answer
from evertag.teaching.project_file.marks import marks_of
from evertag.teaching.project_file.sentence_table import SentenceTable
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.questions import Phrase, Question, fold_words
from evertag.text.documents import Document, Entity

_MOST_SEEDS = 300  # far more than are answered before the model takes over
_MOST_SEARCHED = 20_000  # sentences, since a person is waiting. The model finds the rest once it has an example.
_ENOUGH_MARKED = 10  # answers with a mention, after which the model knows more than the terms or the description


def needs_seeds(answers: Sequence[Answer]) -> bool:
    return sum(1 for answer in answers if answer.marks) < _ENOUGH_MARKED


def rules_of(taught: TaughtType, refuted: Collection[str] = ()) -> Rules:
    """A term is a rule until an answer refutes it. After that, context decides."""
    standing = {term: name for term, name in map(split_name, taught.terms) if term not in refuted}
    terms = tuple(dict.fromkeys([*taught.always, *standing]))
    names = tuple((term, name) for term, name in standing.items() if name)
    return Rules(terms=terms, patterns=taught.patterns, never=taught.never, names=names)


def find_refuted_terms(taught: TaughtType, answered: Sequence[Document]) -> frozenset[str]:
    """Find the terms that stand in an answered sentence without being marked exactly so."""
    given = [term for term, _ in map(split_name, taught.terms)]
    terms = Terms(given)
    unmarked = {string for sentence in answered for string in _find_unmarked(terms, sentence, taught.name)}
    if not unmarked:
        return frozenset()
    texts = [Text(string) for string in unmarked]
    return frozenset(term for term in given if _matches_any_whole(term, texts))


def find_seed_questions(taught: TaughtType, sentences: SentenceTable) -> list[Question]:
    """Find sentences that a pattern matches, or a term in any case."""
    rules = rules_of(taught)
    if not rules.terms and not rules.patterns:
        return []
    in_any_case = replace(rules, terms=tuple(term.lower() for term in rules.terms), names=())
    ruling = Ruling({taught.name: in_any_case})
    questions = []
    for number, text in islice(sentences.shuffled(), _MOST_SEARCHED):
        matches = ruling.apply(Document(text)).entities
        if matches:
            phrase = Phrase(fold_words(matches[0].text), worth=1.0)
            questions.append(Question(sentence=number, phrases=(phrase,), why="term"))
        if len(questions) == _MOST_SEEDS:
            break
    return questions


def terms_as_sentences(taught: TaughtType) -> list[Document]:
    """Each term as a sentence of its own, which gives something to fit on while no answer has a mention."""
    terms = rules_of(taught).terms[:_MOST_SEEDS]
    return [Document(term, (Entity(0, len(term), taught.name, term),), types=(taught.name,)) for term in terms]


def _find_unmarked(terms: Terms, sentence: Document, type_name: str) -> Iterator[str]:
    """Yield the matches that the answer does not confirm. One inside a longer, confirmed match is not held wrong."""
    matches = list(terms.find(Text(sentence.text)))
    confirmed = [mark for mark in marks_of(sentence.entities, type_name) if mark in matches]
    for start, end in matches:
        if not any(outer_start <= start and end <= outer_end for outer_start, outer_end in confirmed):
            yield sentence.text[start:end]


def _matches_any_whole(term: str, texts: Sequence[Text]) -> bool:
    matcher = Terms([term])
    return any((0, len(text.text)) in matcher.find(text) for text in texts)
