"""Sentences as the arrays that packs are fitted on."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.states import States
from evertag.encoder.windows import Sentence, windows_of
from evertag.errors import warn
from evertag.model.model import Model
from evertag.packs.background import background
from evertag.packs.layout import Layout
from evertag.packs.sample import LazyRows, Sample, WordVectors
from evertag.packs.scorer import MAX_WORDS
from evertag.progress import Advance, Progress
from evertag.rescoring.decoding import Words
from evertag.tagging.predictor import edges_of
from evertag.text.documents import Document
from evertag.text.findings import count
from evertag.text.spans import Spans, sentence_of
from evertag.text.words import covering_words

_SENTENCES_AT_ONCE = 128  # that are read from the cache together
_HELD_WORDS = 16_000  # a sample up to this size is read once and held: 150 MB for two base-size encoders
_PLAIN_PART = 500  # sentences of plain text that are encoded before asking whether more are needed


@dataclass(frozen=True)
class Encoded:
    """Documents of one sentence each, as the splitter and as a fit see them."""

    documents: Sequence[Document]
    sentences: Sequence[Sentence]
    sample: Sample


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """Encodes sentences through `states`.

    Attributes:
        model: Its finder has every type that the sentences mention, and gives each its position.
        layout: Of the vectors that new scorers are to read.
    """

    model: Model
    states: States
    layout: Layout
    progress: Progress

    def encode_training(self, texts: Sequence[Document], sources: Mapping[str, int]) -> Encoded:
        """`texts` say what they are annotated for. The background is put after them."""
        documents = [*texts, *(Document(text, types=()) for text in background())]
        sentences = [self.model.splitter.annotated(document) for document in documents]
        self.states.fill_built_in(sentences[len(texts) :])
        advance = self.progress("Encoding", self.states.count_pieces(sentences))
        groups: dict[object, int] = {}
        group = [groups.setdefault(sources.get(document.text, document.text), len(groups)) for document in documents]
        is_background = np.arange(len(documents)) >= len(texts)
        return Encoded(
            documents, sentences, self._sample(documents, sentences, np.array(group), is_background, advance)
        )

    def encode_plain(self, texts: Sequence[Document]) -> Iterator[Sample]:
        """A part at a time, and only when it is asked for."""
        if not texts:
            return
        sentences = [self.model.splitter.annotated(text) for text in texts]
        advance = self.progress("Reading the plain text", self.states.count_pieces(sentences))
        for start in range(0, len(texts), _PLAIN_PART):
            part = slice(start, start + _PLAIN_PART)
            n = len(sentences[part])
            yield self._sample(texts[part], sentences[part], np.arange(n), np.zeros(n, bool), advance)

    def _sample(
        self,
        documents: Sequence[Document],
        sentences: Sequence[Sentence],
        groups: np.ndarray,
        is_background: np.ndarray,
        advance: Advance,
    ) -> Sample:
        self.states.fill(sentences, advance)
        edges = edges_of(sentences)
        logits = []
        head = []
        for start in range(0, len(sentences), _SENTENCES_AT_ONCE):
            words = head_words(self.model, self.states, sentences[start : start + _SENTENCES_AT_ONCE])
            logits.append(words.logits)
            head.append(self.model.finder.head(words, self.model.manifest.decoding).shifted(edges[start]))
        spans, covered = _read_annotations(documents, sentences, self.model.finder.types)
        return Sample(
            layout=self.layout,
            vectors=_word_rows(self.states.pack_vectors, sentences),
            features=_word_rows(lambda some: self.states.read(windows_of(some), HiddenLayers())[0], sentences),
            logits=np.concatenate(logits),
            edges=edges,
            spans=spans,
            head=Spans.joined(head),
            covered=covered,
            groups=groups,
            background=is_background,
        )


def head_words(model: Model, states: States, sentences: Sequence[Sentence]) -> Words:
    """What the checkpoint's head decodes from. For a correction, case is restored as it is in tagging."""
    predictor = model.predictor(states)
    words = predictor.words(sentences, HiddenLayers(model.manifest.span_layer))
    has_corrections = any(pack.corrects_head for pack in model.packs)
    return predictor.restore_case(sentences, words) if has_corrections else words


def _word_rows(read: Callable[[Sequence[Sentence]], np.ndarray], sentences: Sequence[Sentence]) -> WordVectors:
    """What `read` gives of all the sentences: at once if that is little, and otherwise as rows are asked for."""
    edges = edges_of(sentences)

    def read_rows(rows: np.ndarray) -> np.ndarray:
        owners = np.unique(sentence_of(edges, rows))
        parts = []
        for start in range(0, len(owners), _SENTENCES_AT_ONCE):
            some = owners[start : start + _SENTENCES_AT_ONCE]
            matrix = read([sentences[i] for i in some])
            wanted = np.isin(np.concatenate([np.arange(edges[i], edges[i + 1]) for i in some]), rows)
            parts.append(matrix if wanted.all() else matrix[wanted])
        return np.concatenate(parts)

    rows = LazyRows(read_rows, np.arange(edges[-1]))
    return rows[:] if len(rows) <= _HELD_WORDS else rows


def _read_annotations(
    documents: Sequence[Document], sentences: Sequence[Sentence], types: Sequence[str]
) -> tuple[Spans, np.ndarray]:
    """The entities, widened to whole words; and for each word and type, whether its absence there is known."""
    position = {name: i for i, name in enumerate(types)}
    edges = edges_of(sentences)
    marked = set()
    too_long = Counter[str]()
    covered = np.zeros((edges[-1], len(types)), bool)
    for document, sentence, at in zip(documents, sentences, edges.tolist(), strict=False):
        of_sentence = covered[at : at + len(sentence.words)]
        of_sentence[:, [position[name] for name in document.types or ()]] = True
        for start, end in document.unknown:
            of_sentence[slice(*covering_words(sentence.words, start, end))] = False
        for entity in document.entities:
            first, stop = covering_words(sentence.words, entity.start, entity.end)
            if first < stop:
                marked.add((at + first, at + stop, position[entity.type]))
            if stop - first > MAX_WORDS:
                too_long[entity.type] += 1
    for name, n in too_long.items():
        warn(
            f"{name} has {count(n, 'entity', 'entities')} of more than {MAX_WORDS} words, which a pack can neither "
            "learn nor find. Mark less, or use --method span-rescoring."
        )
    firsts, stops, positions = np.array(sorted(marked), np.int64).reshape(-1, 3).T
    return Spans(firsts, stops, positions, scores=np.ones(len(firsts))), covered
