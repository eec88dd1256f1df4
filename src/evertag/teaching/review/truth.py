"""What a project holds to be so: the answer where there is one, and the model's guess everywhere else."""

from collections.abc import Iterable, Mapping, Sequence

from evertag.teaching.found_mentions import FoundMentions
from evertag.teaching.project_file.answer_table import Answer
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.text.documents import Entity


def overrule(text: str, guesses: Iterable[Entity], answers: Mapping[str, Answer]) -> list[Entity]:
    """The answers' mentions, and the guesses of other types that do not overlap one. `answers` is by type."""
    answered = [
        Entity(start, end, name, text[start:end], source=answer.by or "answer")
        for name, answer in answers.items()
        for start, end in answer.marks
    ]
    standing = [
        guess
        for guess in guesses
        if guess.type not in answers and not any(guess.start < one.end and one.start < guess.end for one in answered)
    ]
    return sorted([*answered, *standing], key=lambda entity: (entity.start, -entity.end))


def find_mentions(records: Records, found: FoundMentions, wanted: Sequence[TaughtType]) -> dict[int, list[Entity]]:
    """The mentions of the wanted types by sentence, in the order of the text."""
    types = records.types.all()
    by_sentence = found.by_sentence({taught.id: taught.name for taught in types})
    answers = records.answers.by_sentence(types)
    for number, sentence in zip(answers, records.sentences.get(list(answers)), strict=True):
        by_sentence[number] = overrule(sentence.text, by_sentence.get(number, ()), answers[number])

    names = {taught.name for taught in wanted}
    mentions = {}
    for number in records.sentences.existing(by_sentence):
        entities = [entity for entity in by_sentence[number] if entity.type in names]
        if entities:
            mentions[number] = entities
    return mentions


def string_of(entity: Entity) -> str:
    """The entity's text as a rule would have it."""
    return " ".join(entity.text.split())
