"""A lesson's sentences as the arrays that packs are fitted on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evertag.data.documents import Document
from evertag.data.findings import count
from evertag.data.words import covering_words, words_of
from evertag.encoder.backend import Taps
from evertag.encoder.states import States
from evertag.encoder.windows import Sentence
from evertag.errors import warn
from evertag.packs.background import background
from evertag.packs.fitting import Sample, choose_sentences, word_budget
from evertag.packs.scorer import MAX_WORDS
from evertag.packs.spans import Spans
from evertag.progress import Progress
from evertag.storage.model import Model
from evertag.tagging.decoding import Words
from evertag.tagging.predictor import edges_of, links_of


@dataclass(frozen=True)
class Encoded:
    """`sample` is of `documents`, which end with the background."""

    documents: Sequence[Document]
    sentences: Sequence[Sentence]
    sample: Sample


def affordable(texts: Sequence[Document], n_dimensions: int, seed: int) -> list[Document]:
    """As many sentences as one fit has room for. A rare type keeps all of its own."""
    lengths, mentioned = [len(words_of(text)) for text in texts], [{e.type for e in text.entities} for text in texts]
    return [texts[i] for i in choose_sentences(lengths, mentioned, budget=word_budget(n_dimensions), seed=seed)]


def encoded(
    model: Model,
    texts: Sequence[Document],
    types: Sequence[str],
    sources: Mapping[str, int],
    states: States,
    progress: Progress,
) -> Encoded:
    """`texts` are sentences that say what they are annotated for. `types` gives each type its position."""
    documents = [*texts, *(Document(text, types=()) for text in background())]
    sentences = [model.splitter.annotated(document) for document in documents]
    windows = [window for sentence in sentences for window in sentence.windows]
    states.fill(windows, progress("Encoding", sum(len(window.ids) for window in windows)))

    features, vectors = states.read(windows, Taps(pack_layers=states.taps.pack_layers))
    edges, logits, layer = edges_of(sentences), model.network.logits_of(features), model.manifest.span_layer
    trunk = None if layer is None else states.read(windows, Taps(layer))[1].astype(np.float32)
    head = model.finder.head(Words(logits, trunk, edges, links=links_of(sentences)), model.manifest.decoding)
    spans, covered = _annotations(documents, sentences, {name: i for i, name in enumerate(types)})
    groups: dict[object, int] = {}
    group = [groups.setdefault(sources.get(document.text, document.text), len(groups)) for document in documents]
    ordinary = np.arange(len(documents)) >= len(texts)
    sample = Sample(vectors, features, logits, edges, spans, head, covered, np.array(group), ordinary)
    return Encoded(documents, sentences, sample)


def _annotations(
    documents: Sequence[Document], sentences: Sequence[Sentence], position: Mapping[str, int]
) -> tuple[Spans, np.ndarray]:
    """The entities, widened to whole words; and for each word and type, whether its absence there is known."""
    edges, marked, too_long = edges_of(sentences), set(), Counter[str]()
    covered = np.zeros((edges[-1], len(position)), bool)
    for document, sentence, at in zip(documents, sentences, edges.tolist(), strict=False):
        own = covered[at : at + len(sentence.words)]
        own[:, [position[name] for name in document.types or ()]] = True
        for start, end in document.unknown:
            own[slice(*covering_words(sentence.words, start, end))] = False
        for entity in document.entities:
            first, stop = covering_words(sentence.words, entity.start, entity.end)
            if first < stop:
                marked.add((at + first, at + stop, position[entity.type]))
                too_long.update([entity.type] * (stop - first > MAX_WORDS))
    for name, n in too_long.items():
        warn(
            f"{name} has {count(n, 'entity', 'entities')} of more than {MAX_WORDS} words, which a pack can neither "
            "learn nor find. Mark less, or use --method span-rescoring."
        )
    firsts, stops, kinds = np.array(sorted(marked), np.int64).reshape(-1, 3).T
    return Spans(firsts, stops, kinds, np.ones(len(firsts))), covered
