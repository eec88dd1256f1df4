"""What the model finds in all the text, brought up to date a little at a time."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from evertag.model.model import Model
from evertag.teaching.pool import SENTENCES_AT_ONCE, Pool
from evertag.text.documents import Entity

_LEFT_OUT_AT_ONCE = 16  # sentences. They have to be encoded anew, and an answer waits for its refit meanwhile.


class Pass(NamedTuple):
    """How many sentences of one of the pool's lists a model has tagged."""

    model: Model | None = None
    numbers: Sequence[int] = ()
    n_done: int = 0

    def n_done_by(self, model: Model, numbers: Sequence[int]) -> int:
        """The pool starts a new list when what was made of the old one is out of date."""
        return self.n_done if model is self.model and numbers is self.numbers else 0


class FoundMentions:
    """The mentions of the taught types in each sentence.

    When the model changes, a pass over the text begins again. A sentence keeps the older finds until its turn comes.
    The sentences that the cache has no room for are slow to tag, so their pass goes on from where the last one stopped.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._lock = threading.Lock()
        # Each mention is kept with its type's id, which outlasts a change of name.
        self._by_sentence: dict[int, list[tuple[int, Entity]]] = {}
        self._of_encoded = Pass()
        self._of_left_out = Pass()
        self._next_left_out = 0

    def n_done(self, model: Model) -> int:
        """How many sentences have this model's finds."""
        pool = self._pool
        return self._of_encoded.n_done_by(model, pool.encoded) + self._of_left_out.n_done_by(model, pool.left_out)

    def advance(self, model: Model, type_ids: Mapping[str, int]) -> bool:
        """Tag one more batch for the types in `type_ids`. Return False if there was nothing to do."""
        with self._lock:
            return self._advance_encoded(model, type_ids) or self._advance_left_out(model, type_ids)

    def _advance_encoded(self, model: Model, type_ids: Mapping[str, int]) -> bool:
        encoded = self._pool.encoded
        n_done = self._of_encoded.n_done_by(model, encoded)
        numbers = encoded[n_done : n_done + SENTENCES_AT_ONCE]
        self._tag(model, type_ids, numbers)
        self._of_encoded = Pass(model, encoded, n_done + len(numbers))
        return bool(numbers)

    def _advance_left_out(self, model: Model, type_ids: Mapping[str, int]) -> bool:
        left_out = self._pool.left_out
        n_done = self._of_left_out.n_done_by(model, left_out)
        n_due = min(_LEFT_OUT_AT_ONCE, len(left_out) - n_done)
        numbers = [left_out[(self._next_left_out + step) % len(left_out)] for step in range(n_due)]
        self._tag(model, type_ids, numbers)
        self._next_left_out += n_due
        self._of_left_out = Pass(model, left_out, n_done + n_due)
        return bool(numbers)

    def _tag(self, model: Model, type_ids: Mapping[str, int], numbers: Sequence[int]) -> None:
        for number, tagged in zip(numbers, self._pool.tag_encoded(model, numbers), strict=True):
            mentions = [(type_ids[entity.type], entity) for entity in tagged.entities if entity.type in type_ids]
            if mentions:
                self._by_sentence[number] = mentions
            else:
                self._by_sentence.pop(number, None)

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
