"""Make up phrases that mention an adopted checkpoint's types, for when a step's own text has too few.

Such a checkpoint comes with no statistics. A type that the step's text hardly mentions would be neither distilled nor
replayed, and the new types would take it over.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evertag.encoder.pytorch.trunk import Trunk
from evertag.model.model import Model
from evertag.progress import Progress
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document, join_words

_CONTEXT = 3  # words on each side, which keeps a phrase cheap to encode
_SURE = 0.7  # the least score of an entity that is kept, so that the model's guesses are not rehearsed
_PHRASES_A_ROUND = 200  # The mentions are counted after each round, so that no more are made than are needed.
_MAX_ROUNDS = 5  # Some types never come up in random words.
_CONTEXT_DOCUMENTS = 200  # These give more contexts than the rounds can use.
_COMMON_PIECES = 30_000  # Vocabularies list the frequent pieces first.
_ANY_CASE_SHARE = 0.25  # of the names. The others are capitalised, as most entities are.
_NAME_LENGTHS = (1, 1, 2, 3)  # Half of the names have one word.
_RANK_OFFSETS = 30  # A word's chance falls as 1 / (rank + n_words / this), which favours the common ones.


@dataclass(frozen=True, kw_only=True)
class _Context:
    """The words on each side of a gap, and the new types that they are known to be free of."""

    left: list[str]
    right: list[str]
    types: tuple[str, ...]


def make_up_phrases(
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
    missing = dict(wanted)
    rng = np.random.default_rng(seed)
    contexts = _find_contexts(model, documents)
    if not contexts:
        contexts = [_Context(left=[], right=[], types=_new_types(model, documents[0]))]
    letters = {letter for document in documents for letter in document.text.lower()}
    words = _list_words(model, letters)
    capitalised = [word for word in words if word[0].isupper()] or words
    kept: list[Document] = []
    advance = progress("Making up phrases", _MAX_ROUNDS)
    for n_done in range(_MAX_ROUNDS):
        if not words or max(missing.values()) <= 0:
            advance(_MAX_ROUNDS - n_done)
            break
        phrases = []
        for index in rng.integers(len(contexts), size=_PHRASES_A_ROUND):
            context = contexts[index]
            vocabulary = words if rng.random() < _ANY_CASE_SHARE else capitalised
            text, offsets = join_words([*context.left, *_draw_name(vocabulary, rng), *context.right])
            phrases.append(Document(text, words=offsets, types=context.types))
        predictions = model.predictor(trunk).tag(phrases, Wanted(decoding="boundary", threshold=_SURE))
        for phrase, tagged in zip(phrases, predictions, strict=True):
            found = [entity.type for entity in tagged.entities if missing.get(entity.type, 0) > 0]
            if found:
                kept.append(phrase)
            for name in found:
                missing[name] -= 1
        advance(1)
    return kept


def _find_contexts(model: Model, documents: Sequence[Document]) -> list[_Context]:
    """The words around each longer word that is far from any annotation."""
    contexts = []
    for document in documents[:_CONTEXT_DOCUMENTS]:
        if document.unknown:
            continue
        types = _new_types(model, document)
        sentence = model.splitter.annotated(document)
        words = [document.text[start:end] for start, end in sentence.words]
        for i, word in enumerate(words):
            is_far = all(stop <= i - _CONTEXT or i + _CONTEXT < first for first, stop, _ in sentence.spans)
            is_long = len(word) > 3 or not word.isascii()
            if is_far and is_long and word.isalpha():
                left = words[max(0, i - _CONTEXT) : i]
                right = words[i + 1 : i + 1 + _CONTEXT]
                contexts.append(_Context(left=left, right=right, types=types))
    return contexts


def _new_types(model: Model, document: Document) -> tuple[str, ...]:
    return tuple(name for name in document.types or () if name not in model.manifest.types)


def _list_words(model: Model, letters: set[str]) -> list[str]:
    """The vocabulary's words that start with one of `letters`, and so are in the text's script, the commonest first."""
    n_pieces = min(len(model.checkpoint.tokenizer), _COMMON_PIECES)
    pieces = model.checkpoint.tokenizer.backend_tokenizer.decode_batch([[i] for i in range(n_pieces)])
    stripped = [piece.strip() for piece in pieces]
    words = [word for word in stripped if word.isalpha() and word[0].lower() in letters]
    return [word for word in words if len(word) > 2 or not word.isascii()]


def _draw_name(vocabulary: list[str], rng: np.random.Generator) -> list[str]:
    length = rng.choice(_NAME_LENGTHS)
    offset = len(vocabulary) / _RANK_OFFSETS
    ranks = offset * ((_RANK_OFFSETS + 1) ** rng.random(length) - 1)
    return [vocabulary[int(rank)] for rank in ranks]
