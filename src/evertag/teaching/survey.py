"""What the model finds in all the text, brought up to date a little at a time."""

import threading
from collections.abc import Mapping

from evertag.model.model import Model
from evertag.teaching.pool import SENTENCES_AT_ONCE, Pool
from evertag.text.documents import Entity


class Survey:
    """A sentence keeps an older model's finds until its turn comes."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._lock = pool, threading.Lock()
        self._finds: dict[int, list[tuple[int, Entity]]] = {}
        self._of: tuple[Model | None, list[int]] = (None, [])
        self._n_done = 0

    def n_done(self, model: Model) -> int:
        """How many sentences have this model's finds."""
        return self._n_done if model is self._of[0] and self._pool.encoded is self._of[1] else 0

    def advance(self, model: Model, topics: Mapping[str, int]) -> bool:
        """False if there was nothing to do. `topics` gives the id of each type that is wanted."""
        with self._lock:
            start, encoded = self.n_done(model), self._pool.encoded
            numbers = encoded[start : start + SENTENCES_AT_ONCE]
            for number, tagged in zip(numbers, self._pool.tag_encoded(model, numbers), strict=True):
                if own := [(topics[e.type], e) for e in tagged.entities if e.type in topics]:
                    self._finds[number] = own
                else:
                    self._finds.pop(number, None)
            self._of, self._n_done = (model, encoded), start + len(numbers)
            return bool(numbers)

    def finds(self, topic: int) -> dict[int, list[Entity]]:
        """By sentence, in the order of the text."""
        every = sorted(self._finds.copy().items())
        return {number: found for number, own in every if (found := [entity for of, entity in own if of == topic])}
