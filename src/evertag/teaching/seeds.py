"""Where a type begins: its terms and patterns, as rules and as the first sentences to ask about."""

from collections.abc import Iterable, Sequence

from evertag.rules.matching import Ruling
from evertag.rules.rule_set import Rules
from evertag.rules.terms import Terms, Text
from evertag.teaching.choosing import Lead, folded_words
from evertag.teaching.project_file.answers import marks_of
from evertag.teaching.project_file.sentence_table import Sentences
from evertag.teaching.project_file.topics import Topic
from evertag.text.documents import Document, Entity

_MOST_LEADS = 300
_MOST_SEARCHED = 20_000  # sentences, since a person is waiting. The model finds the rest once it has an example.


def rules_of(topic: Topic, refuted: Iterable[str] = ()) -> Rules:
    """A term is a rule until an answer refutes it. After that, context decides."""
    dropped = set(refuted)
    terms = dict.fromkeys([*topic.always, *(term for term in topic.terms if term not in dropped)])
    return Rules(terms=tuple(terms), patterns=topic.patterns, never=topic.never)


def refuted_terms(topic: Topic, answered: Sequence[Document]) -> frozenset[str]:
    """Those that stand in an answered sentence without being marked exactly so."""
    terms, unmarked = Terms(topic.terms), set()
    for sentence in answered:
        marks, matches = marks_of(sentence.entities, topic.name), list(terms.find(Text(sentence.text)))
        won = [mark for mark in marks if mark in matches]  # as a longer term wins over one inside it
        unmarked |= {sentence.text[a:b] for a, b in matches if not any(start <= a and b <= end for start, end in won)}
    texts = [Text(string) for string in unmarked]

    def is_refuted(term: str) -> bool:
        own = Terms([term])
        return any((0, len(text.text)) in own.find(text) for text in texts)

    return frozenset(filter(is_refuted, topic.terms if texts else ()))


def seed_leads(topic: Topic, sentences: Sentences) -> list[Lead]:
    """Sentences that a term, in any case, or a pattern matches."""
    given = rules_of(topic)
    if not given.terms and not given.patterns:
        return []
    folded = Rules(terms=tuple(term.lower() for term in given.terms), patterns=given.patterns, never=given.never)
    ruling, leads = Ruling({topic.name: folded}), []
    for _, (number, text) in zip(range(_MOST_SEARCHED), sentences.shuffled(), strict=False):
        if matches := ruling.apply(Document(text)).entities:
            leads.append(Lead(number, ((folded_words(matches[0].text), 1.0),), "term"))
        if len(leads) == _MOST_LEADS:
            break
    return leads


def terms_as_sentences(topic: Topic) -> list[Document]:
    """Something to fit on while no answer has a mention."""
    terms = rules_of(topic).terms[:_MOST_LEADS]
    return [Document(term, (Entity(0, len(term), topic.name, term),), types=(topic.name,)) for term in terms]
