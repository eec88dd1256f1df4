"""Find, in sentences that have lost their case, the types that were learned from text which had it.

Those are the checkpoint's own types, and packs that were taught on ordinary text. All else is found in the text as it
was written, so a type that was taught on lower-case text is not disturbed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.encoder.windows import Sentence, Splitter
from evertag.rescoring.decoding import Words
from evertag.tagging.finder import Finder
from evertag.text.spans import Spans

_MOST_CASELESS = 0.05  # of the sentences of ordinary text, which has headings and the like


def is_in_ordinary_case(sentences: Sequence[Sentence], splitter: Splitter) -> bool:
    """Whether restoring case would leave them much as they are, so that a pack fitted on them can read its results."""
    n_changed = sum(splitter.restore_case(sentence) is not sentence for sentence in sentences)
    return n_changed <= _MOST_CASELESS * len(sentences)


@dataclass(frozen=True)
class CasedTypes:
    """The positions of the types that are found in restored case.

    Attributes:
        adopted: Those that the checkpoint came with. Their corrections read the restored head, and unrestored states.
        taught: Those of packs that were taught on ordinary text.
        are_all: Nothing needs the text as it was written.
    """

    adopted: list[int]
    taught: list[int]
    are_all: bool

    @classmethod
    def of(cls, finder: Finder) -> "CasedTypes":
        is_student = not finder.mends  # evertag trained all of its head, on text as it was written
        if is_student or not finder.head_types:
            adopted = []
        elif finder.span_layer is None:
            adopted = list(range(len(finder.head_types)))
        else:
            adopted = np.flatnonzero(finder.discriminant.adopted & ~finder.scorers.known).tolist()
        learned = [pack for pack in finder.packs if pack.scorer]
        taught = [finder.types.index(pack.type) for pack in learned if pack.expects_case and not pack.corrects_head]
        return cls(adopted, taught, are_all=0 < len(adopted) + len(taught) == len(finder.head_types) + len(learned))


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

    def with_head(self, words: Words, restored: Words) -> Words:
        """All the `words`, with what the head says of the restored ones."""
        vectors = words.vectors
        if vectors is not None and restored.vectors is not None:
            vectors = self._overwrite(vectors, restored.vectors)
        return replace(words, logits=self._overwrite(words.logits, restored.logits), vectors=vectors)

    def with_states(self, words: Words, restored: Words) -> Words:
        """All the `words`, with what packs read of the restored ones."""
        assert words.states is not None and restored.states is not None
        return replace(words, states=self._overwrite(words.states, restored.states))

    def place(self, spans: Spans) -> Spans:
        """From spans of these sentences alone to spans of all the sentences."""
        return spans.shifted(self.rows[spans.firsts] - spans.firsts)

    def merge(self, as_written: Spans, restored: Sequence[tuple[Spans, list[int]]], *, overlaps: bool) -> Spans:
        """In these sentences, each of `restored` gives the types listed with it, and gives way to what came before."""
        merged = as_written.select(~self._has(as_written, [position for _, types in restored for position in types]))
        for spans, types in restored:
            added = spans.select(self._has(spans, types))
            if not overlaps:
                added = added.clear_of(merged, max(self.rows[-1] + 1, merged.stops.max(initial=0)))
            merged = Spans.joined([merged, added])
        return merged.in_order()

    def _has(self, spans: Spans, types: list[int]) -> np.ndarray:
        return np.isin(spans.types, types) & np.isin(spans.firsts, self.rows)

    def _overwrite(self, whole: np.ndarray, part: np.ndarray) -> np.ndarray:
        changed = whole.copy()
        changed[self.rows] = part
        return changed
