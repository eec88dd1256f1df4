"""Where a person reviews: sentences are chosen and put before them, and their answers are stored."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from evertag.teaching.engine import Engine
from evertag.teaching.project_file.marks import check_marks_by_type
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.question_order import Choice, QuestionOrder
from evertag.teaching.review.cards import describe_answers, make_answer, make_card, refuse_if_changed, versions_of
from evertag.teaching.review.disputes import Disputes
from evertag.teaching.review.truth import overrule
from evertag.text.documents import Document, Entity


class Desk:
    """The review of a project, for any of its types at once.

    If it `waits`, it catches up with the answers before it shows a sentence. Otherwise a worker calls `step`.
    """

    def __init__(self, records: Records, engine: Engine, *, waits: bool) -> None:
        self.disputes = Disputes(records, engine.pool)
        self._records = records
        self._engine = engine
        self._waits = waits
        self._order = QuestionOrder(records)

    def step(self) -> bool:
        """Do a little of what is due, and return False if nothing was."""
        did_work = self._engine.step()
        self.disputes.update(self._engine.model())
        return did_work

    def next(self, types: Sequence[TaughtType], n: int) -> list[Document]:
        choices = self._catch_up_and_choose(types, n) if self._waits else self._choose(types, n)
        return self._make_cards(types, choices)

    def show(self, types: Sequence[TaughtType], number: int) -> Document:
        if self._waits:
            self._engine.update_model()
        [card] = self._make_cards(types, [Choice(number, "asked")])
        return card

    def list_answers(self, types: Sequence[TaughtType]) -> list[Document]:
        """Each answered sentence, whose `extra` says who answered, in which versions, and whether it is disputed."""
        by_sentence = self._records.answers.by_sentence(types)
        sentences = self._records.sentences.get(list(by_sentence))
        disputed = {number for taught in types for number in self.disputes.of(taught)}
        listed = []
        for (number, answers), sentence in zip(by_sentence.items(), sentences, strict=True):
            extra = {**sentence.extra, **describe_answers(list(answers), answers), "disputed": number in disputed}
            entities = tuple(overrule(sentence.text, (), answers))
            listed.append(replace(sentence, entities=entities, types=tuple(answers), extra=extra))
        return listed

    def types_shown(self, document: Document) -> list[str] | None:
        """The types that a card was made for. A type that was added since has not been read for."""
        return list(versions_of(document)) or None

    def answer(
        self,
        types: Sequence[TaughtType],
        card: Document,
        entities: Sequence[Entity],
        change: str,
        *,
        if_unchanged: bool,
    ) -> None:
        """The caller holds the transaction, so that the types' answers are stored together or not at all."""
        names = [taught.name for taught in types]
        marks = check_marks_by_type(card.text, names, entities)
        if self._records.sentences.find(card.text) is None and not versions_of(card):
            annotated = replace(card, entities=tuple(entities), types=tuple(names))
            self._records.add_answers([annotated], change, replacing=True)
            return
        number = self._records.number_of(card)  # a card's text may have been removed, and must not come back
        for taught in types:
            if if_unchanged:
                refuse_if_changed(self._records, taught, number, card=card, wanted=marks[taught.name])
            self._records.answers.put(taught, make_answer(taught, number, marks[taught.name], card=card), change)

    def remove_answer(self, types: Sequence[TaughtType], card: Document, change: str, *, if_unchanged: bool) -> None:
        number = self._records.number_of(card)
        for taught in types:
            if if_unchanged:
                refuse_if_changed(self._records, taught, number, card=card, wanted=None)
            self._records.answers.remove(taught, number, change)

    def _choose(self, types: Sequence[TaughtType], n: int) -> list[Choice]:
        doubts = {taught: self._engine.questions(taught) for taught in types}
        disputed = {taught: self.disputes.of(taught) for taught in types}
        return list(islice(self._order.choose_for_all(doubts, disputed), n))

    def _catch_up_and_choose(self, types: Sequence[TaughtType], n: int) -> list[Choice]:
        if not any(self._records.answers.answered(taught) for taught in types):
            # The terms' matches need no ranking, so the first questions need not wait for the text to be encoded.
            choices = list(islice(self._order.choose_for_all(dict.fromkeys(types, ())), n))
            if choices and all(choice.why == "term" for choice in choices):
                self._engine.update_model()
                return choices
        for taught in types:
            self._engine.update_ranking(taught)
        self.disputes.update(self._engine.model())
        return self._choose(types, n)

    def _make_cards(self, types: Sequence[TaughtType], choices: Sequence[Choice]) -> list[Document]:
        sentences = self._records.sentences.get([choice.sentence for choice in choices])
        unlearned = [one for one in types if not self._engine.has_fit(one) and self._records.answers.answered(one)]
        tagged = self._engine.pool.tag(self._engine.model(), sentences)
        cards = [make_card(self._records, types, *pair) for pair in zip(choices, tagged, strict=True)]
        return [replace(card, extra={**card.extra, "unlearned": [one.name for one in unlearned]}) for card in cards]
