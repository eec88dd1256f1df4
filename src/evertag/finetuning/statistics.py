"""After training: the passes over a step's text that give the next model's memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from evertag.encoder.network import Network, to_numpy
from evertag.encoder.torch_backend import piece_budget
from evertag.encoder.windows import Packed, batches_by_length
from evertag.finetuning.examples import among, tags_of
from evertag.finetuning.material import TrainingData
from evertag.model.memory import Memory, WordStatistics
from evertag.progress import Progress
from evertag.rescoring.discriminant import prototype_strength, span_vectors
from evertag.rescoring.scorer_fitting import fit_scorers

_DRIFT_PRIOR = 200  # the identity map weighs as much as this many words


@dataclass(frozen=True)
class Recorder:
    material: TrainingData
    student: Network
    progress: Progress

    def memory(self) -> Memory:
        old, memory = self.material.model.manifest, self.material.model.memory
        memory = self._with_statistics(self._after_drift(memory) if self.material.drifts else memory)
        n_steps = 1 + sum(bool(earlier.get("types")) for earlier in old.steps)
        adopted = np.array([name in old.adopted for name in self.student.types])
        annotated = set(self.material.lesson.types).difference(old.adopted)
        taught = [i for i, name in enumerate(self.student.types) if name in annotated]
        scorers = fit_scorers(
            memory.scorers,
            self.material.examples,
            taught,
            self._vectors,
            seed=self.material.settings.seed,
            ranks=self.material.ranks,
            advance=self.progress("Fitting the span scorers", len(taught)),
        )
        discriminant = memory.spans.discriminant(prototype_strength(n_steps), adopted)
        return replace(memory, discriminant=discriminant, scorers=scorers)

    def _encode(self, windows: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The features and the trunk vectors of those windows' words."""
        chosen, trunk = [self.material.examples.windows[i] for i in windows], self.material.trunk
        at = np.cumsum([0, *(window.n_words for window in chosen)])
        features, vectors = np.empty((2, at[-1], self.student.head.in_features), np.float32)
        for batch in batches_by_length(chosen, budget=piece_budget(self.student.device)):
            with torch.no_grad():
                packed, output = trunk.run(
                    self.student, [chosen[i] for i in batch], hidden_layers=[self.material.span_layer]
                )
            rows = np.concatenate([np.arange(at[i], at[i + 1]) for i in batch])
            features[rows], vectors[rows] = (
                to_numpy(output.features),
                packed.word_means(to_numpy(output.hidden_states[0])),
            )
        return features, vectors

    def _vectors(self, sentences: Sequence[int]) -> np.ndarray:
        """`(n_words, width)` for the words of `sentences`."""
        examples, trunk, parts = self.material.examples, self.material.trunk, []
        for windows, _ in examples.chunks(sentences):
            if trunk.depth == self.material.span_layer:
                chosen = [examples.windows[i] for i in windows]
                parts.append(Packed.of(chosen).word_means(trunk.output(chosen)))
            else:
                parts.append(self._encode(windows)[1])
        return np.concatenate(parts)

    def _after_drift(self, memory: Memory) -> Memory:
        """Carry the span statistics and scorers over a step that trained the layers they were taken on.

        The old spans are gone, so affine maps between old and new word vectors are fitted on this step's words. The
        statistics are moved by the one, and the scorers look through the other.
        """
        assert self.material.teacher
        width = self.student.head.in_features
        gram = np.zeros((2 * width + 1, 2 * width + 1))
        for windows, _ in self.material.examples.chunks():
            before, after = self.material.teacher.vectors(windows), self._encode(windows)[1]
            both = np.concatenate([before, after, np.ones((len(before), 1))], axis=1)
            gram += both.T @ both
        gram, old, new = self.material.ranks.total(gram), np.arange(width), width + np.arange(width)
        spans, scorers = (
            memory.spans.moved(*affine_map(gram, old, new)),
            memory.scorers.through(*affine_map(gram, new, old)),
        )
        return replace(memory, spans=spans, scorers=scorers)

    def _with_statistics(self, memory: Memory) -> Memory:
        """Estimated entities are seen again through the student, which is the model that will be replayed into."""
        examples, ranks = self.material.examples, self.material.ranks
        entities = np.unique(np.concatenate([examples.spans, self.material.estimated]), axis=0)
        sentences = np.unique(examples.sentence_of(entities[:, 0])).tolist()
        advance = self.progress("Recording statistics", len(sentences))
        n_types, size = len(self.student.types), memory.spans.mean.shape[1]
        words = WordStatistics.of(np.zeros((0, self.student.head.in_features)), np.zeros(0, int), n_types)
        count, total, outer = np.zeros(n_types), np.zeros((n_types, size)), np.zeros((size, size))
        for windows, edges in examples.chunks(sentences):
            own, (features, vectors) = among(entities, examples.words_in(windows)), self._encode(windows)
            words += WordStatistics.of(features, tags_of(own, len(features)), n_types)
            spans = span_vectors(vectors, edges, own[:, 0], own[:, 1]).astype(np.float64)
            member = np.equal.outer(np.arange(n_types), own[:, 2]).astype(np.float64)
            count += member.sum(1)
            total += member @ spans
            outer += spans.T @ spans
            advance(len(edges) - 1)
        merged = memory.spans.plus(ranks.total(count), ranks.total(total), ranks.total(outer))
        return replace(memory, words=memory.words + ranks.totals(words), spans=merged)


def affine_map(gram: np.ndarray, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression towards the identity, from some columns to others. The last column is a constant 1."""
    given = gram[np.append(source, -1)]
    ridge = _DRIFT_PRIOR * np.median(np.diag(gram)[source]) / gram[-1, -1]
    system = given[:, np.append(source, -1)] + np.diag([*[ridge] * len(source), 0])
    change = np.linalg.solve(system, given[:, target] - given[:, source])
    return np.eye(len(source)) + change[:-1], change[-1]
