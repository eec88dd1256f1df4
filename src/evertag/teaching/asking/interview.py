"""The loop of `teach`, with a language model in the person's place: choose sentences, ask, refit, and choose again."""

import threading
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from evertag import arguments
from evertag.errors import EvertagError, warn
from evertag.progress import Advance, Progress, silent
from evertag.teaching.asking.aligning import align
from evertag.teaching.asking.client import Connection, LanguageModel
from evertag.teaching.asking.examples import N_EXAMPLES, Examples
from evertag.teaching.asking.question_log import QuestionLog
from evertag.teaching.asking.replies import Flaw, Reply, UnusableReply
from evertag.teaching.asking.request import Request
from evertag.teaching.asking.rounds import choose_round, size_round
from evertag.teaching.asking.tally import Tally
from evertag.teaching.project_file.answer_table import Answer, name_change
from evertag.teaching.project_file.marks import marks_of
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.questions import Question
from evertag.teaching.seeds import find_seed_questions, needs_seeds
from evertag.text.documents import Document, Entity
from evertag.text.findings import count

if TYPE_CHECKING:
    from evertag.teaching.engine import Engine

MAX_QUESTIONS = 200
"""The default, by which a pack has most of what a model can teach it."""
_AT_ONCE = 4  # requests, which is as many as llama.cpp serves together by default
_POLL_SECONDS = 0.2  # between looks at whether to stop
_GRACE_SECONDS = 2  # for replies that are on their way when the run is stopped, since they have been paid for
_SENTENCES_FOR_LENGTH = 500  # from which the notice takes their usual length


class _Sent(NamedTuple):
    """A question that awaits its reply."""

    number: int
    sentence: Document
    why: str


class Interview:
    """One run of questions to a language model about a project's described types. Making one sends nothing.

    Args:
        types: Their names. By default, all that have a description.
        max_questions: It includes those that earlier runs put to this model with these descriptions.
    """

    def __init__(
        self,
        records: Records,
        engine: "Engine",
        model: LanguageModel,
        *,
        types: Iterable[str] | None = None,
        max_questions: int = MAX_QUESTIONS,
    ) -> None:
        self._records = records
        self._engine = engine
        self._model = model
        self._types = _find_described(records, types)
        self._descriptions = {taught.name: taught.description for taught in self._types}
        self._max_questions = arguments.whole("max_questions", max_questions, least=1)
        if not len(records.sentences):
            raise EvertagError("There is no text to ask about. Add some like that which you will tag.")
        self._log = QuestionLog(records.database, model.name, self._types)
        self._examples = Examples(records, self._types, engine.meanings)
        self._tally = Tally(model)
        self._sent: set[int] = set()
        self._unusable: list[int] = []

    @property
    def n_asked(self) -> int:
        """The sentences that the model has replied to, in all runs so far."""
        return len(set.intersection(*(self._log.of(taught) for taught in self._types)))

    def notice(self) -> str:
        """Say how much text `run` would send, and where."""
        n_due = self._count_due()
        earlier = f" It has replied to {count(self.n_asked, 'sentence')} already." if self.n_asked else ""
        if not n_due:
            return f"Nothing will be sent to {self._model.name}.{earlier}"
        lengths = [len(text) for _, text in islice(self._records.sentences.shuffled(), _SENTENCES_FOR_LENGTH)]
        n_characters = round(n_due * sum(lengths) / len(lengths))
        notice = (
            f"{n_due:,} of {count(len(self._records.sentences), 'sentence')}, about {n_characters:,} characters, "
            f"will be sent to {self._model.name} at {self._model.url}."
        )
        if n_examples := len(self._examples.sentences):
            notice += f" Each goes with {min(n_examples, N_EXAMPLES)} of the {n_examples:,} that you have answered."
        if n_outdated := len(self._find_outdated()):
            notice += f" The first replace {count(n_outdated, 'answer')} from another model or description."
        return notice + earlier

    def run(self, progress: Progress = silent, stop: threading.Event | None = None) -> dict[str, Any]:
        """Ask until the questions are used up or `stop` is set. Each answer is on disk as soon as it has come."""
        stop = stop or threading.Event()
        n_due = self._count_due()
        if n_due:
            with self._model.connect() as connection:
                self._ask_in_rounds(connection, n_due, progress, stop)
        if self._sent and not self._tally.n_answered and not stop.is_set():
            self._refuse_to_end_empty()
        self._log_unusable()
        if failures := self._tally.describe_failures():
            warn(failures)
        return self._tally.to_dict()

    def _ask_in_rounds(self, connection: Connection, n_due: int, progress: Progress, stop: threading.Event) -> None:
        # A few come before the text is encoded, which takes minutes, so that a wrong address or key shows at once.
        first = self._choose(min(_AT_ONCE, n_due), ranked=False)
        self._ask(connection, first, progress(f"Trying {self._model.name}", len(first)), stop)
        n_left = n_due - len(first)
        if not n_left:
            return

        has_choice = self._count_unsettled() > n_left + len(self._find_outdated())
        if has_choice:
            self._engine.encode_enough_to_rank(progress, stop)
        advance = progress(f"Asking {self._model.name}", n_left)
        while n_left and not stop.is_set():
            size = min(size_round(len(self._find_settled())), n_left)
            chosen = self._choose(size, ranked=has_choice)
            if not chosen:
                break
            self._ask(connection, chosen, advance, stop)
            n_left -= len(chosen)

    def _choose(self, size: int, *, ranked: bool) -> dict[int, str]:
        """Outdated answers come first, since they would mislead the fit that ranks the rest."""
        if outdated := self._find_outdated():
            return dict.fromkeys(outdated[:size], "outdated")
        rankings = self._rank() if ranked else [()]
        return choose_round(self._records, rankings, self._find_settled(), size)

    def _rank(self) -> list[Sequence[Question]]:
        self._engine.rank_together(self._types)
        rankings: list[Sequence[Question]] = []
        for taught in self._types:
            questions = list(self._engine.questions(taught))
            if needs_seeds(self._records.answers.of(taught)):
                questions += find_seed_questions(taught, self._records.sentences)
            rankings.append(questions)
        return rankings

    def _ask(self, connection: Connection, chosen: Mapping[int, str], advance: Advance, stop: threading.Event) -> None:
        sentences = self._records.sentences.get(list(chosen))
        waiting = deque(_Sent(number, one, chosen[number]) for number, one in zip(chosen, sentences, strict=True))
        under_way: dict[Future[Reply], _Sent] = {}
        try:
            while (waiting or under_way) and not stop.is_set():
                while waiting and len(under_way) < _AT_ONCE:
                    sent = waiting.popleft()
                    under_way[connection.send(self._write_request(sent.sentence))] = sent
                    self._sent.add(sent.number)
                for future in wait(under_way, _POLL_SECONDS, FIRST_COMPLETED).done:
                    self._receive(future, under_way[future])
                    del under_way[future]
                    advance(1)
                self._tally.check()
        finally:
            for future in wait(under_way, _GRACE_SECONDS).done:
                with suppress(EvertagError):  # the error that ended the run is the one to tell
                    self._receive(future, under_way[future])

    def _write_request(self, sentence: Document) -> Request:
        return Request(sentence=sentence, descriptions=self._descriptions, examples=self._examples.nearest(sentence))

    def _receive(self, future: Future[Reply], sent: _Sent) -> None:
        try:
            mentions = future.result().mentions(sent.sentence.text, self._descriptions)
            entities = align(mentions, sent.sentence)
        except UnusableReply as failure:
            self._tally.add_failure(failure)
            if failure.flaw is not Flaw.MISSING:
                self._unusable.append(sent.number)
        else:
            self._store(sent, entities)
            self._tally.add_answer()

    def _store(self, sent: _Sent, entities: Sequence[Entity]) -> None:
        change = name_change()
        with self._records.database.writing():
            self._check_types_remain()
            if self._records.sentences.has(sent.number):
                for taught in self._types:
                    marks = marks_of(entities, taught.name)
                    answer = Answer(sentence=sent.number, marks=marks, why=sent.why, by=self._model.name)
                    self._records.answers.put(taught, answer, change)
                self._log.add(sent.number)
            self._log_unusable()

    def _log_unusable(self) -> None:
        """This waits for a usable reply, which shows that the fault was the sentences' and not the server's."""
        if not self._unusable:
            return
        with self._records.database.writing():
            outdated = {taught: self._find_outdated_of(taught) for taught in self._types}
            for number in filter(self._records.sentences.has, self._unusable):
                for taught in self._types:
                    if number in outdated[taught]:
                        self._records.answers.remove(taught, number)
                self._log.add(number)
        self._unusable.clear()

    def _refuse_to_end_empty(self) -> None:
        if not self.n_asked:
            raise self._tally.explain_failures()

    def _check_types_remain(self) -> None:
        """Another tab or process may remove one."""
        remaining = {taught.id for taught in self._records.types.all()}
        for taught in self._types:
            if taught.id not in remaining:
                raise EvertagError(f"{taught.name} was removed while it was being asked about. Ask again without it.")

    def _count_due(self) -> int:
        return max(0, min(self._max_questions - self.n_asked, self._count_unsettled()))

    def _count_unsettled(self) -> int:
        return len(self._records.sentences) - len(self._find_settled())

    def _find_settled(self) -> set[int]:
        """The sentences that need no question: this run has sent them, or each type has had its reply or a person's."""
        by_type = (self._log.of(taught) | self._records.answers.answered_by_person(taught) for taught in self._types)
        return set.intersection(*by_type) | self._sent

    def _find_outdated(self) -> list[int]:
        return sorted(set.union(*map(self._find_outdated_of, self._types)) - self._sent)

    def _find_outdated_of(self, taught: TaughtType) -> set[int]:
        """The sentences whose answer is from another model, or to another description."""
        by_models = self._records.answers.answered(taught) - self._records.answers.answered_by_person(taught)
        return by_models - self._log.of(taught)


def _find_described(records: Records, names: Iterable[str] | None) -> list[TaughtType]:
    if names is None:
        types = [taught for taught in records.types.all() if taught.description]
    else:
        types = list(dict.fromkeys(records.types.get(name) for name in arguments.strings("types", names)))
    if not types:
        raise EvertagError("No type has a description, so there is nothing to ask. Describe one in a few words.")
    for taught in types:
        if not taught.description:
            raise EvertagError(f"{taught.name} has no description to ask with. Describe it in a few words.")
    return types
