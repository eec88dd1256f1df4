"""The answers of a person that are shown to a language model, so that it follows their conventions."""

from collections.abc import Callable, Sequence

import numpy as np

from evertag.teaching.asking.nearness import Meanings
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.text.documents import Document

N_EXAMPLES = 4
"""For each question. More would crowd a small model's context."""
_MOST_CANDIDATES = 1000  # of the latest answers, since each must be encoded


class Examples:
    """The sentences that a person has answered for all of some types. Any other would show mentions as left out.

    `meanings` is called only if there are more of them than a question carries.
    """

    def __init__(self, records: Records, types: Sequence[TaughtType], meanings: Callable[[], Meanings]) -> None:
        numbers = set.intersection(*(records.answers.answered_by_person(taught) for taught in types))
        texts = {sentence.text for sentence in records.sentences.get(sorted(numbers))}
        answered = [sentence for sentence in records.merge_answers(types) if sentence.text in texts]
        self.sentences = answered[-_MOST_CANDIDATES:]
        self._meanings = meanings
        self._vectors: np.ndarray | None = None

    def nearest(self, sentence: Document) -> list[Document]:
        """The nearest comes last, where a model heeds it most."""
        if len(self.sentences) <= N_EXAMPLES:
            return self.sentences
        meanings = self._meanings()
        if self._vectors is None:
            self._vectors = meanings.of_sentences(self.sentences)
        nearness = self._vectors @ meanings.of_sentences([sentence])[0]
        return [self.sentences[i] for i in np.argsort(nearness, kind="stable")[-N_EXAMPLES:]]
