"""Which sentences to ask about: those with the most doubt about words that have not been asked about yet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest

from evertag.teaching.pool import Candidate
from evertag.teaching.project_file.sentence_table import Sentences
from evertag.text.documents import Document
from evertag.text.words import split_words

_MOST_LEADS = 1000
_SPANS_COUNTED = 3  # so that a long list does not win by its length
_FATIGUE = 1.0
_LEAN = 1.0


@dataclass(frozen=True)
class Lead:
    """A sentence that may be worth asking about: some of its spans, as words, each with its worth from 0 to 1."""

    sentence: int
    spans: tuple[tuple[tuple[str, ...], float], ...]
    why: str

    def worth(self, asked: Counter[str]) -> float:
        """A span counts for less the more often its rarest word has come up."""
        return sum(value / (1 + min(asked[word] for word in words)) ** _FATIGUE for words, value in self.spans)


def folded_words(text: str) -> tuple[str, ...]:
    return tuple(text[start:end].casefold() for start, end in split_words(text)) or (text,)


def words_asked(sentences: Iterable[Document]) -> Counter[str]:
    return Counter(word for sentence in sentences for word in set(folded_words(sentence.text)))


def _doubt(chance: float) -> float:
    return 4 * chance * max(1 - chance, 0) ** _LEAN


def leads_from(candidates: Mapping[int, Sequence[Candidate]], sentences: Sentences, *, rough: bool) -> list[Lead]:
    """A `rough` scorer has seen no real mention yet, so what is wanted of it is its best guess, not its doubt."""
    value = float if rough else _doubt
    best = {n: nlargest(_SPANS_COUNTED, ((value(p), a, b) for a, b, p in own)) for n, own in candidates.items()}
    numbers = nlargest(_MOST_LEADS, best, key=lambda n: sum(span[0] for span in best[n]))
    return [
        Lead(number, tuple((folded_words(one.text[a:b]), worth) for worth, a, b in best[number]), "doubt")
        for number, one in zip(numbers, sentences.get(numbers), strict=True)
    ]


def best_first(leads: Iterable[Lead], asked: Counter[str]) -> Iterator[Lead]:
    """Each lead that is taken makes its words count as asked, which keeps the next ones varied."""
    left, asked = list(leads), asked.copy()
    while left:
        best = left.pop(max(range(len(left)), key=lambda i: left[i].worth(asked)))
        asked.update({word for words, _ in best.spans for word in words})
        yield best
