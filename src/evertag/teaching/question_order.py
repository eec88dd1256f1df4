"""The order in which sentences are asked about."""

from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from evertag.teaching.check import Check
from evertag.teaching.project_file.answer_table import ASKED_FOR_OTHER, Answer
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.questions import Question, best_first, count_words
from evertag.teaching.seeds import find_seed_questions, rules_of

_SEEDED_ANSWERS = 10  # the first questions come from the terms, since the model has too little to go by
_RANDOM_EVERY = 10  # so that a kind of mention that the model never suspects can still come up
_RECENT_ANSWERS = 500  # only their words count as asked, so that `next` does not slow down as answers gather


class Choice(NamedTuple):
    """The number of a sentence to show, the reason for showing it, and the type that the reason is about."""

    sentence: int
    why: str
    type_id: int | None = None


class QuestionOrder:
    """The queue of each type's unanswered sentences. It remembers where the terms match, which is slow to find."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._seeds: dict[int, list[Question]] = {}
        self._seeds_found_with: dict[int, object] = {}

    def choose(self, taught: TaughtType, doubts: Sequence[Question]) -> Iterator[Choice]:
        """Yield every sentence that awaits an answer for one type, once."""
        return self.choose_for_all({taught: doubts})

    def choose_for_all(
        self,
        doubts: Mapping[TaughtType, Sequence[Question]],
        disputed: Mapping[TaughtType, Sequence[int]] | None = None,
    ) -> Iterator[Choice]:
        """Yield every sentence that awaits an answer for any of the types, once.

        Checks come first, and then the answers of a language model that are `disputed`. After those the types take
        turns, and skipped sentences come last.
        """
        answers = {taught: self._records.answers.of(taught) for taught in doubts}
        skipped = {taught: self._records.answers.skipped(taught) for taught in doubts}
        awaited = [
            *(choice for taught in doubts for choice in self._choose_for_check(taught, answers[taught])),
            *(Choice(number, "disputed", one.id) for one, numbers in (disputed or {}).items() for number in numbers),
        ]
        put_off = {number for numbers in skipped.values() for number in numbers}

        turns = deque(self._choose_unanswered(one, answers[one], doubts[one], put_off) for one in doubts)
        n_asked = sum(_count_own_questions(of_one_type) for of_one_type in answers.values()) + len(put_off)
        turns.rotate(-n_asked)
        choices = chain(
            (choice for choice in awaited if choice.sentence not in put_off),
            _take_turns(turns),
            self._choose_skipped(skipped, awaited={choice.sentence for choice in awaited}),
        )
        given = set()
        for choice in choices:
            if choice.sentence not in given and self._records.sentences.has(choice.sentence):
                given.add(choice.sentence)
                yield choice

    def _choose_for_check(self, taught: TaughtType, answers: Sequence[Answer]) -> list[Choice]:
        """A check counts only a person's answers."""
        check = Check.load(self._records.database, taught)
        if check is None:
            return []
        answered = {answer.sentence for answer in answers if not answer.by}
        return [Choice(item.sentence, "check", taught.id) for item in check.items if item.sentence not in answered]

    def _choose_unanswered(
        self, taught: TaughtType, answers: Sequence[Answer], doubts: Sequence[Question], put_off: Collection[int]
    ) -> Iterator[Choice]:
        taken = {answer.sentence for answer in answers}.union(put_off)
        # Both are lazy, and go on from where the last turn left them.
        informative = self._choose_informative(taught, answers, doubts, taken)
        at_random = (Choice(number, "random") for number, _ in self._records.sentences.shuffled())
        for turn in count(_count_own_questions(answers) + 1):
            if turn > _SEEDED_ANSWERS and turn % _RANDOM_EVERY == 0:
                choices = chain(at_random, informative)
            else:
                choices = chain(informative, at_random)
            choice = next((choice for choice in choices if choice.sentence not in taken), None)
            if choice is None:
                return
            taken.add(choice.sentence)
            yield choice._replace(type_id=taught.id)

    def _choose_skipped(
        self, skipped: Mapping[TaughtType, Sequence[int]], *, awaited: Collection[int]
    ) -> Iterator[Choice]:
        """Those that were skipped longest ago come first."""
        for number in dict.fromkeys(chain(*skipped.values())):
            if number in awaited or any(self._records.answers.get(taught, number) is None for taught in skipped):
                yield Choice(number, "skipped")

    def _choose_informative(
        self, taught: TaughtType, answers: Sequence[Answer], doubts: Sequence[Question], taken: Collection[int]
    ) -> Iterator[Choice]:
        """Yield the terms' matches while the model has little to go by, and then what it doubts."""
        recent = [answer.sentence for answer in answers[-_RECENT_ANSWERS:]]
        asked = count_words(self._records.sentences.get(recent))
        is_early = _count_own_questions(answers) < _SEEDED_ANSWERS or not any(answer.marks for answer in answers)
        if is_early or not doubts:
            yield from _choose_untaken(self._seed_questions(taught), asked, taken)
        yield from _choose_untaken(doubts, asked, taken)

    def _seed_questions(self, taught: TaughtType) -> list[Question]:
        inputs = (rules_of(taught), self._records.sentences.revision)
        if self._seeds_found_with.get(taught.id) != inputs:
            self._seeds[taught.id] = find_seed_questions(taught, self._records.sentences)
            self._seeds_found_with[taught.id] = inputs
        return self._seeds[taught.id]


def _count_own_questions(answers: Sequence[Answer]) -> int:
    return sum(1 for answer in answers if answer.why != ASKED_FOR_OTHER)


def _take_turns(queues: deque[Iterator[Choice]]) -> Iterator[Choice]:
    while queues:
        queue = queues.popleft()
        choice = next(queue, None)
        if choice is not None:
            yield choice
            queues.append(queue)


def _choose_untaken(questions: Sequence[Question], asked: Counter[str], taken: Collection[int]) -> Iterator[Choice]:
    untaken = [question for question in questions if question.sentence not in taken]
    for question in best_first(untaken, asked):
        yield Choice(question.sentence, question.why)
