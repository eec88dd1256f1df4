"""The order in which a type's sentences are asked about."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

from evertag.teaching.check import Check
from evertag.teaching.project_file.answer_table import Answer
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.questions import Question, best_first, count_words
from evertag.teaching.seeds import find_seed_questions, rules_of

_SEEDED_ANSWERS = 10  # the first questions come from the terms, since the model has too little to go by
_RANDOM_EVERY = 10  # so that a kind of mention that the model never suspects can still come up
_RECENT_ANSWERS = 500  # only their words count as asked, so that `next` does not slow down as answers gather


class Choice(NamedTuple):
    """The number of a sentence to show, and the reason for showing it."""

    sentence: int
    why: str


class QuestionOrder:
    """The queue of each type's unanswered sentences. It remembers where the terms match, which is slow to find."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._seeds: dict[int, list[Question]] = {}
        self._seeds_found_with: dict[int, object] = {}

    def choose(self, taught: TaughtType, doubts: Sequence[Question]) -> Iterator[Choice]:
        """Yield every unanswered sentence once. A check comes first, and skipped sentences last."""
        answers = self._records.answers.of(taught)
        skipped = self._records.answers.skipped(taught)
        taken = {answer.sentence for answer in answers}.union(skipped)

        # Each of the three is lazy, and goes on from where the last turn left it.
        for_check = self._choose_for_check(taught)
        informative = self._choose_informative(taught, answers, doubts, taken)
        at_random = (Choice(number, "random") for number, _ in self._records.sentences.shuffled())
        for turn in count(len(answers) + 1):
            if turn > _SEEDED_ANSWERS and turn % _RANDOM_EVERY == 0:
                choices = chain(for_check, at_random, informative)
            else:
                choices = chain(for_check, informative, at_random)
            choice = next((choice for choice in choices if choice.sentence not in taken), None)
            if choice is None:
                break
            taken.add(choice.sentence)
            yield choice

        for number in skipped:
            if self._records.answers.get(taught, number) is None:
                yield Choice(number, "skipped")

    def _choose_for_check(self, taught: TaughtType) -> Iterator[Choice]:
        check = Check.load(self._records.database, taught)
        if check:
            for item in check.items:
                yield Choice(item.sentence, "check")

    def _choose_informative(
        self, taught: TaughtType, answers: Sequence[Answer], doubts: Sequence[Question], taken: Collection[int]
    ) -> Iterator[Choice]:
        """Yield the terms' matches while the model has little to go by, and then what it doubts."""
        recent = [answer.sentence for answer in answers[-_RECENT_ANSWERS:]]
        asked = count_words(self._records.sentences.get(recent))
        is_early = len(answers) < _SEEDED_ANSWERS or not any(answer.marks for answer in answers)
        if is_early or not doubts:
            yield from _choose_untaken(self._seed_questions(taught), asked, taken)
        yield from _choose_untaken(doubts, asked, taken)

    def _seed_questions(self, taught: TaughtType) -> list[Question]:
        inputs = (rules_of(taught), len(self._records.sentences))
        if self._seeds_found_with.get(taught.id) != inputs:
            self._seeds[taught.id] = find_seed_questions(taught, self._records.sentences)
            self._seeds_found_with[taught.id] = inputs
        return self._seeds[taught.id]


def _choose_untaken(questions: Sequence[Question], asked: Counter[str], taken: Collection[int]) -> Iterator[Choice]:
    untaken = [question for question in questions if question.sentence not in taken]
    for question in best_first(untaken, asked):
        yield Choice(question.sentence, question.why)
