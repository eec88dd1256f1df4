"""After training: the passes over a step's text that give the next model's memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from evertag.encoder.pytorch.network import Network, to_numpy
from evertag.encoder.pytorch.trunk import piece_budget
from evertag.encoder.windows import Packed, batches_by_length
from evertag.finetuning.training_data import TrainingData
from evertag.model.memory import Memory, WordStatistics
from evertag.progress import Progress
from evertag.rescoring.annotated_words import spans_among, tags_of
from evertag.rescoring.discriminant import prototype_strength, span_vectors
from evertag.rescoring.scorer_fitting import fit_scorers

_DRIFT_PRIOR = 200  # The identity map weighs as much as this many words, so that a short text cannot skew the map.


@dataclass(frozen=True)
class Recorder:
    """The maker of a trained student's memory: word statistics, span statistics, prototypes and span scorers."""

    data: TrainingData
    student: Network
    progress: Progress

    def record(self) -> Memory:
        data = self.data
        manifest = data.model.manifest
        memory = data.model.memory
        if data.drifts:
            memory = self._follow_drift(memory)
        memory = self._add_statistics(memory)

        annotated = set(data.lesson.types).difference(manifest.adopted)
        taught = [i for i, name in enumerate(self.student.types) if name in annotated]
        scorers = fit_scorers(
            memory.scorers,
            data.examples,
            taught,
            self._read_vectors,
            seed=data.settings.seed,
            total=data.ranks.total,
            advance=self.progress("Fitting the span scorers", len(taught)),
        )

        earlier_steps = [step for step in manifest.steps if step.get("types")]
        adopted = np.array([name in manifest.adopted for name in self.student.types])
        discriminant = memory.spans.discriminant(prototype_strength(len(earlier_steps) + 1), adopted)
        return replace(memory, discriminant=discriminant, scorers=scorers)

    def _encode(self, windows: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The features and the trunk vectors of those windows' words."""
        data = self.data
        chosen = [data.examples.windows[i] for i in windows]
        edges = np.cumsum([0, *(window.n_words for window in chosen)])
        features = np.empty((edges[-1], self.student.head.in_features), np.float32)
        vectors = np.empty_like(features)
        for batch in batches_by_length(chosen, budget=piece_budget(self.student.device)):
            batch_windows = [chosen[i] for i in batch]
            with torch.no_grad():
                packed, output = data.trunk.run(self.student, batch_windows, hidden_layers=[data.span_layer])
            rows = np.concatenate([np.arange(edges[i], edges[i + 1]) for i in batch])
            features[rows] = to_numpy(output.features)
            vectors[rows] = packed.word_means(to_numpy(output.hidden_states[0]))
        return features, vectors

    def _read_vectors(self, sentences: Sequence[int]) -> np.ndarray:
        """`(n_words, width)` trunk vectors of the words of `sentences`, from the cache if it holds that layer."""
        data = self.data
        parts = []
        for windows, _ in data.examples.chunks(sentences):
            if data.trunk.depth == data.span_layer:
                chosen = [data.examples.windows[i] for i in windows]
                vectors = Packed.of(chosen).word_means(data.trunk.output(chosen))
            else:
                _, vectors = self._encode(windows)
            parts.append(vectors)
        return np.concatenate(parts)

    def _follow_drift(self, memory: Memory) -> Memory:
        """Carry the span statistics and scorers over a step that trained the layers they were taken on.

        The old spans are gone, so affine maps between old and new word vectors are fitted on this step's words. The
        statistics are moved by the one, and the scorers look through the other.
        """
        assert self.data.teacher
        width = self.student.head.in_features
        gram = np.zeros((2 * width + 1, 2 * width + 1))
        for windows, _ in self.data.examples.chunks():
            before = self.data.teacher.vectors(windows)
            _, after = self._encode(windows)
            both = np.concatenate([before, after, np.ones((len(before), 1))], axis=1)
            gram += both.T @ both
        gram = self.data.ranks.total(gram)
        old_columns = np.arange(width)
        new_columns = width + old_columns
        spans = memory.spans.moved(*affine_map(gram, source=old_columns, target=new_columns))
        scorers = memory.scorers.through(*affine_map(gram, source=new_columns, target=old_columns))
        return replace(memory, spans=spans, scorers=scorers)

    def _add_statistics(self, memory: Memory) -> Memory:
        """Add this step's entities. Estimated ones are encoded again by the student, which replay will feed."""
        examples = self.data.examples
        ranks = self.data.ranks
        entities = np.unique(np.concatenate([examples.spans, self.data.estimated]), axis=0)
        sentences = np.unique(examples.sentence_of(entities[:, 0])).tolist()
        advance = self.progress("Recording statistics", len(sentences))
        n_types = len(self.student.types)
        n_dimensions = memory.spans.mean.shape[1]
        words = WordStatistics.of(np.zeros((0, self.student.head.in_features)), np.zeros(0, int), n_types)
        count = np.zeros(n_types)
        total = np.zeros((n_types, n_dimensions))
        outer = np.zeros((n_dimensions, n_dimensions))
        for windows, edges in examples.chunks(sentences):
            in_chunk = spans_among(entities, examples.words_in(windows))
            firsts, stops, types = in_chunk.T
            features, vectors = self._encode(windows)
            words += WordStatistics.of(features, tags_of(in_chunk, len(features)), n_types)
            spans = span_vectors(vectors, edges, firsts, stops).astype(np.float64)
            membership = np.equal.outer(np.arange(n_types), types).astype(np.float64)
            count += membership.sum(1)
            total += membership @ spans
            outer += spans.T @ spans
            advance(len(edges) - 1)
        merged = memory.spans.plus(count=ranks.total(count), total=ranks.total(total), outer=ranks.total(outer))
        return replace(memory, words=memory.words + ranks.totals(words), spans=merged)


def affine_map(gram: np.ndarray, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and shift of a ridge regression towards the identity, from some columns to others.

    `gram` is the Gram matrix of data whose last column is a constant 1.
    """
    inputs = np.append(source, -1)
    rows = gram[inputs]
    n_words = gram[-1, -1]
    ridge = _DRIFT_PRIOR * np.median(np.diag(gram)[source]) / n_words
    penalties = np.append(np.full(len(source), ridge), 0)  # The shift is not penalised.
    change = np.linalg.solve(rows[:, inputs] + np.diag(penalties), rows[:, target] - rows[:, source])
    return np.eye(len(source)) + change[:-1], change[-1]
