"""Find a checkpoint's own types in sentences that have lost their case.

Only those types are read from the restored sentence. Whatever evertag taught was fitted on text as it was written, and
is found there, so a type that was taught on lower-case text is not disturbed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.encoder.windows import Sentence, Splitter
from evertag.rescoring.decoding import Words
from evertag.tagging.finder import Finder
from evertag.text.spans import Spans


def adopted_types(finder: Finder) -> np.ndarray:
    """The positions of the types that the checkpoint came with. A student has none, since evertag trained them all."""
    if not finder.head_types or not finder.mends:
        return np.zeros(0, np.int64)
    if finder.span_layer is None:
        return np.arange(len(finder.head_types))
    return np.flatnonzero(finder.discriminant.adopted & ~finder.scorers.known)


@dataclass(frozen=True)
class Recased:
    """Those of some sentences whose case was restored.

    Attributes:
        rows: Where their words are among the words of all the sentences.
    """

    sentences: list[Sentence]
    rows: np.ndarray

    @classmethod
    def among(cls, sentences: Sequence[Sentence], splitter: Splitter) -> "Recased | None":
        restored = [splitter.restore_case(sentence) for sentence in sentences]
        is_changed = [new is not old for new, old in zip(restored, sentences, strict=True)]
        if not any(is_changed):
            return None
        rows = np.flatnonzero(np.repeat(is_changed, [len(sentence.words) for sentence in sentences]))
        return cls([sentence for sentence, changed in zip(restored, is_changed, strict=True) if changed], rows)

    def with_head(self, as_written: Words, restored: Words) -> Words:
        """All the words, with what the head says of the restored ones. Packs' states stay as they were."""
        logits = as_written.logits.copy()
        logits[self.rows] = restored.logits
        vectors = None
        if as_written.vectors is not None:
            vectors = as_written.vectors.copy()
            vectors[self.rows] = restored.vectors
        return replace(as_written, logits=logits, vectors=vectors)

    def merge(self, as_written: Spans, restored: Spans, adopted: np.ndarray, *, overlaps: bool) -> Spans:
        """The `adopted` types come from `restored` in these sentences, and give way to the others."""

        def is_replaced(spans: Spans) -> np.ndarray:
            return np.isin(spans.types, adopted) & np.isin(spans.firsts, self.rows)

        kept = as_written.select(~is_replaced(as_written))
        added = restored.select(is_replaced(restored))
        if not overlaps:
            added = added.clear_of(kept, max(self.rows[-1] + 1, kept.stops.max(initial=0)))
        return Spans.joined([kept, added]).in_order()
