"""What a model keeps of its training data: sums and means by type, and no text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from evertag.rescoring.discriminant import Discriminant, SpanStatistics
from evertag.rescoring.span_scorers import Scorers


@dataclass(frozen=True)
class WordStatistics:
    """Sums over the features `f` of the words of each B and I tag, with `u = f / |f|`. Row `i` is tag `i + 1`.

    They are sums so that more examples, or another process's share, simply add. Equations are POF's.
    """

    count: np.ndarray  # Eq. 2
    unit: np.ndarray
    unit_square: np.ndarray
    length: np.ndarray
    length_square: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, tags: np.ndarray, n_types: int) -> "WordStatistics":
        """From `(n_words, width)` features and their tags. Words tagged O are left out."""
        features = features[tags > 0].astype(np.float64)
        rows = tags[tags > 0] - 1
        member = np.equal.outer(np.arange(2 * n_types), rows).astype(np.float64)
        length = np.linalg.norm(features, axis=1)
        unit = features / np.maximum(length, 1e-12)[:, None]
        return cls(member.sum(1), member @ unit, member @ unit**2, member @ length, member @ length**2)

    def __add__(self, other: "WordStatistics") -> "WordStatistics":
        """`other` may have more types."""
        sums = {name: array.copy() for name, array in arrays(other).items()}
        for name, array in arrays(self).items():
            sums[name][: len(array)] += array
        return WordStatistics(**sums)

    def select(self, types: Sequence[int]) -> "WordStatistics":
        rows = [2 * i + role for i in types for role in (0, 1)]
        return WordStatistics(**{name: array[rows] for name, array in arrays(self).items()})

    def _mean(self, total: np.ndarray) -> np.ndarray:
        return (total.T / np.maximum(self.count, 1)).T

    @property
    def mean_unit(self) -> np.ndarray:
        return self._mean(self.unit)

    @property
    def direction(self) -> np.ndarray:
        """Eq. 3."""
        return self.unit / np.maximum(np.linalg.norm(self.unit, axis=1, keepdims=True), 1e-12)

    @property
    def direction_spread(self) -> np.ndarray:
        """Eq. 4, about the unit vector of Eq. 3 and not about the plain mean."""
        mu = self.direction
        return np.sqrt(np.maximum(self._mean(self.unit_square) - 2 * mu * self.mean_unit + mu**2, 0))

    @property
    def mean_length(self) -> np.ndarray:
        """Eq. 5, of the raw feature: as printed, on the normalised one, it would always be 1."""
        return self._mean(self.length)

    @property
    def length_spread(self) -> np.ndarray:
        """Eq. 6."""
        return np.sqrt(np.maximum(self._mean(self.length_square) - self.mean_length**2, 0))


def arrays(record: Any) -> dict[str, np.ndarray]:
    return {part.name: getattr(record, part.name) for part in fields(record)}


@dataclass(frozen=True)
class Memory:
    """The contents of `memory.safetensors`.

    The discriminant follows from `spans`. It is stored so that loading is quick and a saved model keeps its answers.
    `extra` holds whatever methods asked to remember.
    """

    words: WordStatistics
    spans: SpanStatistics
    discriminant: Discriminant
    scorers: Scorers
    extra: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def empty(cls, n_types: int, width: int) -> "Memory":
        spans = SpanStatistics.empty(n_types, width)
        words = WordStatistics.of(np.zeros((0, width)), np.zeros(0, int), n_types)
        return cls(words, spans, spans.discriminant(0, np.ones(n_types, bool)), Scorers.empty(n_types, width))

    @property
    def decoder(self) -> tuple[Discriminant, Scorers]:
        """What tagging needs."""
        return self.discriminant, self.scorers.lifted(self.spans.count)

    def select(self, types: Sequence[int]) -> "Memory":
        discriminant = Discriminant(**{name: array[list(types)] for name, array in arrays(self.discriminant).items()})
        words = self.words.select(types)
        spans = self.spans.select(types)
        scorers = self.scorers.select(types)
        return Memory(words, spans, discriminant, scorers, self.extra)

    def groups(self) -> dict[str, dict[str, np.ndarray]]:
        records = {name: arrays(record) for name, record in arrays(self).items() if name != "extra"}
        return {**records, "extra": dict(self.extra)}

    def to_bytes(self) -> bytes:
        return pack(self.groups())

    @classmethod
    def of(cls, groups: Mapping[str, Mapping[str, np.ndarray]]) -> "Memory":
        return cls(
            WordStatistics(**groups["words"]),
            SpanStatistics(**groups["spans"]),
            Discriminant(**groups["discriminant"]),
            Scorers(**groups["scorers"]),
            groups.get("extra", {}),
        )

    @classmethod
    def load(cls, path: Path) -> "Memory":
        return cls.of(unpack(path))


def pack(groups: Mapping[str, Mapping[str, np.ndarray]]) -> bytes:
    """A safetensors file whose arrays are named `group.name`."""
    return save({f"{g}.{name}": np.ascontiguousarray(a) for g, parts in groups.items() for name, a in parts.items()})


def unpack(path: Path) -> dict[str, dict[str, np.ndarray]]:
    groups: dict[str, dict[str, np.ndarray]] = {}
    for key, array in load_file(path).items():
        group, name = key.split(".", 1)
        groups.setdefault(group, {})[name] = array
    return groups
