"""Make up phrases that mention an adopted checkpoint's types, for when a step's own text has too few.

Such a checkpoint comes with no statistics. A type that the step's text hardly mentions would be neither distilled nor
replayed, and the new types would take it over.
"""

from collections.abc import Sequence

import numpy as np

from evertag.encoder.torch_backend import Trunk
from evertag.model.model import Model
from evertag.progress import Progress
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document, join_words

_CONTEXT = 3  # words on each side
_SURE = 0.7  # the least score of an entity that is kept
_ROUND, _ROUNDS = 200, 5
_COMMON = 30_000  # pieces; vocabularies list the frequent ones first


def made_up_phrases(
    model: Model,
    trunk: Trunk,
    documents: Sequence[Document],
    wanted: dict[str, int],
    seed: Sequence[int],
    progress: Progress,
) -> list[Document]:
    """Phrases in which `model` finds about `wanted` entities of each type. They are annotated as having no entity.

    Each is a few unmarked words of `documents`, around one to three random words from the model's vocabulary.
    """
    wanted, rng = dict(wanted), np.random.default_rng(seed)
    contexts = _contexts(model, documents) or [([], [], _new_types(model, documents[0]))]
    words = _vocabulary(model, {letter for document in documents for letter in document.text.lower()})
    kept: list[Document] = []
    advance = progress("Making up phrases", _ROUNDS)
    for done in range(_ROUNDS):
        if not words or max(wanted.values()) <= 0:
            advance(_ROUNDS - done)
            break
        phrases = []
        for which in rng.integers(len(contexts), size=_ROUND):
            left, right, types = contexts[which]
            text, offsets = join_words([*left, *_name(words, rng), *right])
            phrases.append(Document(text, words=offsets, types=types))
        sure = model.predictor(trunk).tag(phrases, Wanted(decoding="boundary", threshold=_SURE))
        for phrase, tagged in zip(phrases, sure, strict=True):
            if found := [entity.type for entity in tagged.entities if wanted.get(entity.type, 0) > 0]:
                kept.append(phrase)
                wanted |= {name: wanted[name] - found.count(name) for name in found}
        advance(1)
    return kept


def _contexts(model: Model, documents: Sequence[Document]) -> list[tuple[list[str], list[str], tuple[str, ...]]]:
    """The words around each longer word that is far from any annotation, and the new types that they are free of."""
    found = []
    for document in documents[:_ROUND]:
        types = _new_types(model, document)
        if not document.unknown:
            sentence = model.splitter.annotated(document)
            words = [document.text[start:end] for start, end in sentence.words]
            for i, word in enumerate(words):
                clear = all(stop <= i - _CONTEXT or i + _CONTEXT < first for first, stop, _ in sentence.spans)
                if clear and word.isalpha() and (len(word) > 3 or not word.isascii()):
                    found.append((words[max(0, i - _CONTEXT) : i], words[i + 1 : i + 1 + _CONTEXT], types))
    return found


def _new_types(model: Model, document: Document) -> tuple[str, ...]:
    return tuple(name for name in document.types or () if name not in model.manifest.types)


def _vocabulary(model: Model, letters: set[str]) -> list[list[str]]:
    """Words in the text's own script, the commonest first: all of them, and again those with a capital."""
    pieces = model.tokenizer.backend_tokenizer.decode_batch([[i] for i in range(min(len(model.tokenizer), _COMMON))])
    words = [word for piece in pieces if (word := piece.strip()).isalpha() and word[0].lower() in letters]
    words = [word for word in words if len(word) > 2 or not word.isascii()]
    return [own for own in (words, [word for word in words if word[0].isupper()]) if own]


def _name(vocabulary: list[list[str]], rng: np.random.Generator) -> list[str]:
    words = vocabulary[0 if rng.random() < 0.25 else -1]
    offset = len(words) / 30  # a word's chance falls as 1 / (offset + its rank)
    ranks = offset * (31 ** rng.random(rng.choice([1, 1, 2, 3])) - 1)
    return [words[int(rank)] for rank in ranks]
