"""Choose the sentences of one round of questions for a language model."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, cycle

from evertag.teaching.project_file.records import Records
from evertag.teaching.questions import Question, best_first, count_words

_SMALLEST_ROUND = 10
_GROWTH = 0.25  # a round's size over the questions before it. Each round costs a refit, and later ones change less.
_RANDOM_EVERY = 10  # so that a kind of mention that the pack never suspects can still come up


def size_round(n_asked: int) -> int:
    return max(_SMALLEST_ROUND, int(_GROWTH * n_asked))


def choose_round(
    records: Records, rankings: Sequence[Sequence[Question]], settled: Collection[int], size: int
) -> dict[int, str]:
    """Why each sentence is to be asked about, by its number. The types take turns, each with its ranking."""
    asked_words = count_words(records.sentences.get(sorted(settled)))
    at_random = _choose_at_random(records)
    by_type = []
    for ranking in rankings:
        questions = best_first((question for question in ranking if question.sentence not in settled), asked_words)
        by_type.append((question.sentence, question.why) for question in questions)

    chosen: dict[int, str] = {}
    # The turns go on from the last round, which may have had fewer sentences than there are types.
    first = len(settled) % len(by_type)
    turns = cycle(by_type[first:] + by_type[:first])
    for position in range(len(settled) + 1, len(settled) + size + 1):
        choices = at_random if position % _RANDOM_EVERY == 0 else chain(next(turns), at_random)
        for number, why in choices:
            if number not in settled and number not in chosen:
                chosen[number] = why
                break
    return chosen


def _choose_at_random(records: Records) -> Iterator[tuple[int, str]]:
    for number, _ in records.sentences.shuffled():
        yield number, "random"
