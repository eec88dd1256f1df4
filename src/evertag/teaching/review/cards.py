"""A sentence as it is put before a person, and the answer that comes back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from evertag.teaching.project_file.answer_table import ASKED_FOR_OTHER, Answer, AnsweredElsewhere
from evertag.teaching.project_file.marks import Marks, marks_of
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.question_order import Choice
from evertag.teaching.review.truth import overrule
from evertag.text.documents import Document, Entity
from evertag.text.words import words_of


def make_card(records: Records, types: Sequence[TaughtType], choice: Choice, tagged: Document) -> Document:
    """Make the document that `Project.show` describes, from the sentence as the model tagged it."""
    all_types = records.types.all()
    answers = {taught.name: answer for taught in all_types if (answer := records.answers.get(taught, choice.sentence))}
    entities = overrule(tagged.text, tagged.entities, answers)
    names = tuple(taught.name for taught in types)
    before, after = records.sentences.neighbours(choice.sentence)
    extra = {
        **tagged.extra,
        "why": choice.why,
        "about": next((taught.name for taught in all_types if taught.id == choice.type_id), None),
        **describe_answers(names, answers),
        "before": before,
        "after": after,
        "others": _to_dicts(entity for entity in entities if entity.type not in names),
        "guesses": _to_dicts(entity for entity in tagged.entities if entity.type in names),
    }
    shown = tuple(entity for entity in entities if entity.type in names)
    return replace(tagged, entities=shown, words=words_of(tagged), types=names, extra=extra)


def describe_answers(names: Sequence[str], answers: Mapping[str, Answer]) -> dict[str, object]:
    return {
        "answered": all(name in answers for name in names),
        "versions": {name: answers[name].version if name in answers else None for name in names},
        "by": {name: answers[name].by for name in names if name in answers and answers[name].by},
    }


def versions_of(document: Document) -> Mapping[str, str | None]:
    """By type, the version of the answer that a card was made with. Any other document has none."""
    versions = document.extra.get("versions")
    return versions if isinstance(versions, Mapping) else {}


def refuse_if_changed(
    records: Records, taught: TaughtType, number: int, *, card: Document, wanted: Marks | None
) -> None:
    """Refuse to replace a person's answer that the card did not show. `wanted` is `None` for a removal."""
    stored = records.answers.get(taught, number)
    if stored is None or stored.by is not None or stored.marks == wanted:
        return
    if stored.version != versions_of(card).get(taught.name):
        raise AnsweredElsewhere("This sentence's answer was changed elsewhere, and was kept as it is.")


def make_answer(taught: TaughtType, number: int, marks: Marks, *, card: Document) -> Answer:
    """The answer keeps what the card suggested, and why it was shown, from which the trend is told."""
    versions = versions_of(card)
    if taught.name not in versions:
        return Answer(sentence=number, marks=marks)
    suggested = marks_of(card.entities, taught.name) if versions[taught.name] is None else None
    why = card.extra.get("why") if card.extra.get("about") in (None, taught.name) else ASKED_FOR_OTHER
    return Answer(sentence=number, marks=marks, suggested=suggested, why=why)


def _to_dicts(entities: Iterable[Entity]) -> list[dict[str, object]]:
    return [entity.to_dict() for entity in entities]
