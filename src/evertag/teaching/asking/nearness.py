"""Nearness in meaning, by the companion's word vectors: of the text to a description, and of one sentence to others."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

import numpy as np

from evertag.encoder.windows import Sentence
from evertag.model.model import Model
from evertag.teaching.device_lock import taking_turns
from evertag.teaching.pool import Pool
from evertag.teaching.project_file.sentence_table import SentenceTable
from evertag.teaching.questions import MOST_QUESTIONS, Phrase, Question, count_words, fold_words
from evertag.text.documents import Document

_SENTENCES_AT_ONCE = 50  # so that their vectors stay in the processor's cache
_SENTENCES_FOR_MOMENTS = 200  # from which the vectors' mean and spread, and the words' frequencies, are taken
_COMMON_SHARE = 0.02  # a word of a description that is in this share of the sentences counts half
_TINY = 1e-6  # so that a constant dimension divides nothing by zero


class Meanings:
    """Word vectors that can be compared by their dot product: standardised on the project's text, and of length 1.

    They are the companion's, or the checkpoint's if there is no companion.
    """

    def __init__(self, model: Model, sentences: SentenceTable, pool: Pool) -> None:
        self._sentences = sentences
        self._questions: dict[str, tuple[Sequence[int], list[Question]]] = {}
        self._splitter = model.splitter
        self._pool = pool
        sample = pool.first(_SENTENCES_FOR_MOMENTS)
        vectors = self._read([self._splitter.annotated(sentence) for sentence in sample])
        self._centre = vectors.mean(axis=0)
        self._spread = vectors.std(axis=0) + _TINY
        self._shares = {word: n / len(sample) for word, n in count_words(sample).items()}

    def find_questions(self, description: str, numbers: Sequence[int]) -> list[Question]:
        """Ask about those of the sentences that have the words nearest to the description. The result is kept."""
        if description not in self._questions or self._questions[description][0] != numbers:
            self._questions[description] = (numbers, self._rank(description, numbers))
        return self._questions[description][1]

    def of_sentences(self, sentences: Sequence[Document]) -> np.ndarray:
        """`(n_sentences, width)`, each row of length 1."""
        return _normalise(np.stack([self._pool_words(words, vectors) for words, vectors in self._embed(sentences)]))

    def _rank(self, description: str, numbers: Sequence[int]) -> list[Question]:
        [target] = self.of_sentences([Document(description)])
        sentences = self._sentences.get(numbers)
        questions = []
        for number, (words, vectors) in zip(numbers, self._embed(sentences), strict=True):
            if words:
                nearness = vectors @ target
                nearest = int(nearness.argmax())
                phrase = Phrase(fold_words(words[nearest]), worth=max(float(nearness[nearest]), 0))
                questions.append(Question(sentence=number, phrases=(phrase,), why="description"))
        return nlargest(MOST_QUESTIONS, questions, key=lambda question: question.phrases[0].worth)

    def _pool_words(self, words: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        """Common words and punctuation say little about a meaning."""
        shares = np.array([self._shares.get(word.casefold(), 0) for word in words], np.float32)
        return _COMMON_SHARE / (_COMMON_SHARE + shares) @ vectors

    def _embed(self, sentences: Sequence[Document]) -> Iterator[tuple[list[str], np.ndarray]]:
        """Yield each sentence's words, and their `(n_words, width)` vectors."""
        for first in range(0, len(sentences), _SENTENCES_AT_ONCE):
            some = sentences[first : first + _SENTENCES_AT_ONCE]
            split = [self._splitter.annotated(sentence) for sentence in some]
            vectors = _normalise((self._read(split) - self._centre) / self._spread)
            row = 0
            for sentence, parts in zip(some, split, strict=True):
                words = [sentence.text[start:end] for start, end in parts.words]
                yield words, vectors[row : row + len(words)]
                row += len(words)

    @taking_turns()
    def _read(self, sentences: Sequence[Sentence]) -> np.ndarray:
        states = self._pool.encoders().states
        states.fill(sentences)
        vectors = states.pack_vectors(sentences)
        if states.companion:
            vectors = vectors[:, -states.companion.spec.name.n_dimensions :]
        return vectors.astype(np.float32)


def _normalise(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + _TINY)
