"""Which sentences are worth asking about: those with the most doubt about words that have not come up yet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import NamedTuple

from evertag.teaching.pool import Candidate
from evertag.teaching.project_file.sentence_table import SentenceTable
from evertag.text.documents import Document
from evertag.text.words import split_words

MOST_QUESTIONS = 1000
"""A ranking keeps no more, since all of them are weighed again for each sentence that is shown."""
_SPANS_COUNTED = 3  # so that a long list does not win by its length


class Phrase(NamedTuple):
    """A span that may be a mention: its case-folded words, and what an answer about it is worth, from 0 to 1."""

    words: tuple[str, ...]
    worth: float


@dataclass(frozen=True, kw_only=True)
class Question:
    """A sentence that may be worth asking about, for the sake of some of its phrases. `why` is shown with it."""

    sentence: int
    phrases: tuple[Phrase, ...]
    why: str

    def worth(self, asked: Counter[str]) -> float:
        """A phrase counts for less the more often its rarest word has come up."""
        return sum(phrase.worth / (1 + min(asked[word] for word in phrase.words)) for phrase in self.phrases)


def fold_words(text: str) -> tuple[str, ...]:
    words = tuple(text[start:end].casefold() for start, end in split_words(text))
    return words or (text,)


def count_words(sentences: Iterable[Document]) -> Counter[str]:
    """Count the sentences in which each case-folded word stands."""
    return Counter(word for sentence in sentences for word in set(fold_words(sentence.text)))


def choose_questions(
    candidates: Mapping[int, Sequence[Candidate]], sentences: SentenceTable, *, rough: bool
) -> list[Question]:
    """A `rough` scorer has seen no real mention yet, so what is wanted of it is its best guess, not its doubt."""
    best_spans = {number: _best_spans(spans, rough=rough) for number, spans in candidates.items()}
    totals = {number: sum(worth for worth, _, _ in spans) for number, spans in best_spans.items()}
    numbers = nlargest(MOST_QUESTIONS, totals, key=lambda number: totals[number])
    questions = []
    for number, sentence in zip(numbers, sentences.get(numbers), strict=True):
        phrases = [Phrase(fold_words(sentence.text[start:end]), worth) for worth, start, end in best_spans[number]]
        questions.append(Question(sentence=number, phrases=tuple(phrases), why="doubt"))
    return questions


def best_first(questions: Iterable[Question], asked: Counter[str]) -> Iterator[Question]:
    """Each question that is taken makes its words count as asked, which keeps the next ones varied."""
    remaining = list(questions)
    asked = asked.copy()
    while remaining:
        worths = [question.worth(asked) for question in remaining]
        best = remaining.pop(worths.index(max(worths)))
        asked.update({word for phrase in best.phrases for word in phrase.words})
        yield best


def _best_spans(candidates: Sequence[Candidate], *, rough: bool) -> list[tuple[float, int, int]]:
    """The worth, start and end of those that are worth most."""
    spans = []
    for start, end, probability in candidates:
        worth = float(probability) if rough else _doubt(probability)
        spans.append((worth, start, end))
    return nlargest(_SPANS_COUNTED, spans)


def _doubt(probability: float) -> float:
    """It is 1 at even odds, and 0 where the scorer is certain either way."""
    return 4 * probability * max(1 - probability, 0)
