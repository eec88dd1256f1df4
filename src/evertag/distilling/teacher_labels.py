"""What the teacher says of each word. It reads a part of the text at a time, and each part can be kept for a rerun."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.windows import Sentence
from evertag.errors import warn
from evertag.files.atomic import write_file
from evertag.model.model import Model
from evertag.packs.layout import layers_for
from evertag.progress import Workspace
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document
from evertag.text.spans import Spans

_PART = 400  # sentences, which is the most that an interruption loses
_HINT_WIDTH = 256  # directions of the teacher's states, which bounds the memory for each word
_MAX_HINT = 1e4  # Hints are clipped, so that they stay finite in float16.

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class TeacherLabels:
    """The teacher's entities and states for the words of all the sentences, end to end.

    Attributes:
        words: Their text. The empty word before a cell or a list's item is there too.
        edges: `(n_sentences + 1,)` the row where each sentence starts, and where the last ends.
        spans: The teacher's entities before its rules, in order. Types are positions in the student's head.
        hints: `(n_words, width)` the main directions of the teacher's states, in float16.
    """

    words: list[str]
    edges: np.ndarray
    spans: Spans
    hints: np.ndarray

    @classmethod
    def of(
        cls, teacher: Model, types: Sequence[str], texts: Sequence[Document], workspace: Workspace, key: str
    ) -> "TeacherLabels":
        advance = workspace.progress("The teacher tags the text", len(texts))
        words: list[str] = []
        lengths = [0]
        spans = []
        parts: list[Arrays] = []
        for start in range(0, len(texts), _PART):
            some = texts[start : start + _PART]
            sentences = [teacher.splitter.annotated(text) for text in some]
            path = workspace.checkpoints and workspace.checkpoints / f"{key}-{start}.safetensors"
            part = _load_part(path)
            if not part:
                part = _label_part(teacher, types, sentences, parts[0] if parts else {})
                if path:
                    write_file(path, save(part))
            parts.append(part)
            spans.append(Spans(part["firsts"], part["stops"], part["types"], part["scores"]).shifted(len(words)))
            words += (word for sentence in sentences for word in sentence.word_texts)
            lengths += (len(sentence.words) for sentence in sentences)
            advance(len(some))
        hints = np.concatenate([part["hints"] for part in parts])
        return cls(words=words, edges=np.cumsum(lengths), spans=Spans.joined(spans), hints=hints)

    @property
    def n_sentences(self) -> int:
        return len(self.edges) - 1

    def counts(self, n_types: int) -> np.ndarray:
        return np.bincount(self.spans.types, minlength=n_types)


def _load_part(path: Path | None) -> Arrays:
    try:
        return load_file(path) if path and path.exists() else {}
    except (OSError, SafetensorError) as error:
        warn(f"{path}: the checkpoint is damaged ({error}), so that part of the text is tagged again.")
        return {}


def _label_part(teacher: Model, types: Sequence[str], sentences: Sequence[Sentence], first: Arrays) -> Arrays:
    """Tag some sentences. All hints use the directions of the `first` part, which is empty if this is that part."""
    finder = teacher.finder
    hidden_layers = finder.hidden_layers()
    layers = layers_for(teacher.checkpoint.encoder.facts.n_layers)
    layer = layers[len(layers) // 2] if hidden_layers.span_layer is None else hidden_layers.span_layer
    predictor = teacher.predictor(precision="auto")
    words = predictor.words(sentences, HiddenLayers(layer, hidden_layers.pack_layers, hidden_layers.head))
    assert words.vectors is not None and words.item_starts is not None
    axes = {} if first else _find_axes(words.vectors)
    projection = first or axes
    hints = (words.vectors - projection["centre"]) @ projection["axes"]
    spans = predictor.find(sentences, words, [Wanted(decoding=teacher.manifest.decoding)])[0].in_order()
    positions = np.array([types.index(name) if name in types else -1 for name in finder.types])
    # No entity starts with the empty word before an item, as in `entities_of`.
    firsts = np.where(np.isin(spans.firsts + 1, words.item_starts), spans.firsts + 1, spans.firsts)
    found = Spans(firsts, spans.stops, positions[spans.types], spans.scores).select(firsts < spans.stops)
    return {**vars(found), "hints": hints.clip(-_MAX_HINT, _MAX_HINT).astype(np.float16), **axes}


def _find_axes(vectors: np.ndarray) -> Arrays:
    """Principal components, scaled to a mean variance of 1. They are half whitened, so that no few dominate."""
    centre = vectors.mean(0)
    variances, axes = np.linalg.eigh(np.cov((vectors - centre).T))
    sizes = np.sqrt(variances[-_HINT_WIDTH:].clip(1e-6))
    scaled = axes[:, -_HINT_WIDTH:] / np.sqrt(sizes * sizes.mean())
    return {"centre": centre, "axes": np.ascontiguousarray(scaled, np.float32)}
