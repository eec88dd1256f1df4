"""What the model finds in all the text, brought up to date a little at a time."""

import threading
from collections.abc import Mapping
from dataclasses import replace

from evertag.model.model import Model
from evertag.teaching.pool import SENTENCES_AT_ONCE, Pool
from evertag.text.documents import Entity


class FoundMentions:
    """The mentions of the taught types in each encoded sentence.

    When the model changes, a pass over the text begins again. A sentence keeps the older finds until its turn comes.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._lock = threading.Lock()
        # Each mention is kept with its type's id, which outlasts a change of name.
        self._by_sentence: dict[int, list[tuple[int, Entity]]] = {}
        self._model: Model | None = None
        self._encoded: list[int] = []
        self._n_done = 0

    def n_done(self, model: Model) -> int:
        """How many sentences have this model's finds."""
        # The pool starts a new list of encoded sentences when its cache is lost.
        is_same_pass = model is self._model and self._pool.encoded is self._encoded
        return self._n_done if is_same_pass else 0

    def advance(self, model: Model, type_ids: Mapping[str, int]) -> bool:
        """Tag one more batch for the types in `type_ids`. Return False if there was nothing to do."""
        with self._lock:
            start = self.n_done(model)
            encoded = self._pool.encoded
            numbers = encoded[start : start + SENTENCES_AT_ONCE]
            for number, tagged in zip(numbers, self._pool.tag_encoded(model, numbers), strict=True):
                mentions = [(type_ids[entity.type], entity) for entity in tagged.entities if entity.type in type_ids]
                if mentions:
                    self._by_sentence[number] = mentions
                else:
                    self._by_sentence.pop(number, None)
            # The count goes first, so that a reader never takes the last pass's count for this one's.
            self._n_done = start + len(numbers)
            self._model = model
            self._encoded = encoded
            return bool(numbers)

    def by_sentence(self, names: Mapping[int, str]) -> dict[int, list[Entity]]:
        """The mentions of the types in `names`, which gives each one's present name by its id."""
        found = {}
        for number, mentions in self._by_sentence.copy().items():  # another thread may be adding to it
            found[number] = [
                entity if entity.type == names[type_id] else replace(entity, type=names[type_id])
                for type_id, entity in mentions
                if type_id in names
            ]
        return found
