"""Judge whether an encoder's vocabulary suits a text, against that of an encoder which is known to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evertag.encoder.windows import Splitter, windows_of
from evertag.text.documents import Document

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
"""A small encoder for text that an English vocabulary does not fit."""
# Beyond either of these, the text is taken not to be in the encoder's language.
_MORE_UNKNOWN = 0.02  # as a share of the pieces
_MORE_PIECES = 1.4  # times as many
_SENTENCES_TRIED = 500


@dataclass(frozen=True)
class VocabularyFit:
    """How many times the reference's pieces a text takes, and the share of them that are unknown."""

    ratio: float
    unknown: float
    fits: bool


def compare_vocabularies(candidate: Splitter, reference: Splitter, sentences: Sequence[Document]) -> VocabularyFit:
    if not sentences:
        return VocabularyFit(ratio=1, unknown=0, fits=True)
    some = sentences[:: len(sentences) // _SENTENCES_TRIED + 1]
    n_pieces, unknown = _count_pieces(candidate, some)
    usual_pieces, usual_unknown = _count_pieces(reference, some)
    ratio = n_pieces / usual_pieces
    return VocabularyFit(ratio, unknown, fits=unknown <= usual_unknown + _MORE_UNKNOWN and ratio <= _MORE_PIECES)


def _count_pieces(splitter: Splitter, sentences: Sequence[Document]) -> tuple[int, float]:
    ids = np.concatenate([window.ids for window in windows_of(map(splitter.annotated, sentences))])
    return len(ids), float(np.mean(ids == splitter.unknown_id))
