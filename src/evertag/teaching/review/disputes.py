"""The answers of a language model that the packs disagree with, even after learning from them."""

from evertag.model.model import Model
from evertag.teaching.pool import Pool
from evertag.teaching.project_file.marks import marks_of
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType

_MOST_JUDGED = 2000  # the latest answers of a type, since all of them are tagged again after each refit


class Disputes:
    """By type, the sentences whose answer is a language model's and is not what the model finds there."""

    def __init__(self, records: Records, pool: Pool) -> None:
        self._records = records
        self._pool = pool
        self._judged_by: Model | None = None
        self._sentences: dict[int, list[int]] = {}

    def of(self, taught: TaughtType) -> list[int]:
        """Those of the last update that no person has answered since. It never waits."""
        disputed = self._sentences.get(taught.id, [])
        answers = [self._records.answers.get(taught, number) for number in disputed]
        return [answer.sentence for answer in answers if answer and answer.by]

    def update(self, model: Model) -> None:
        if model is self._judged_by:
            return
        by_type = {}
        for taught in self._records.types.all():
            by_type[taught] = [answer for answer in self._records.answers.of(taught) if answer.by][-_MOST_JUDGED:]
        numbers = sorted({answer.sentence for answers in by_type.values() for answer in answers})
        tagged = self._pool.tag(model, self._records.sentences.get(numbers)) if numbers else []
        guesses = {number: sentence.entities for number, sentence in zip(numbers, tagged, strict=True)}
        self._sentences = {
            taught.id: [one.sentence for one in answers if one.marks != marks_of(guesses[one.sentence], taught.name)]
            for taught, answers in by_type.items()
        }
        self._judged_by = model
