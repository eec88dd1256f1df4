"""Choose the sentences that the teacher will read, from a text of any size."""

import hashlib
import heapq
from collections.abc import Iterable
from dataclasses import dataclass

from evertag.errors import EvertagError
from evertag.text.documents import Document
from evertag.text.findings import count
from evertag.text.sentences import into_sentences

_FEWEST = 20  # sentences. With fewer, hardly any could be held out.
_HELD_OUT_SHARE = 0.1  # of the sentences, on which the student is compared with the teacher
_MOST_HELD_OUT = 1000  # More would only make the comparison slower.


@dataclass(frozen=True)
class TextSample:
    """Distinct sentences in a random order, out of `n_given`, which counts repeats."""

    training: list[Document]
    held_out: list[Document]
    n_given: int

    @classmethod
    def of(cls, texts: Iterable[Document], *, most: int, seed: int) -> "TextSample":
        """Those with the lowest hashes. So the order of the text does not matter, and only they are kept in memory."""
        kept: dict[bytes, Document] = {}
        room = most + _MOST_HELD_OUT
        n_given = 0
        for sentence in into_sentences(Document(text.text, words=text.words) for text in texts):
            words = " ".join(sentence.text.split())
            if words:
                n_given += 1
                kept.setdefault(hashlib.sha256(f"{seed} {words}".encode(errors="replace")).digest(), sentence)
            if len(kept) > 2 * room:
                kept = {key: kept[key] for key in heapq.nsmallest(room, kept)}
        if len(kept) < _FEWEST:
            raise EvertagError(
                f"The text has {count(len(kept), 'distinct sentence')}, and a student needs thousands. Give more of "
                "the text that you will tag."
            )
        chosen = [kept[key] for key in sorted(kept)]
        n_held = min(round(_HELD_OUT_SHARE * len(chosen)), _MOST_HELD_OUT)
        return cls(training=chosen[n_held:][:most], held_out=chosen[:n_held], n_given=n_given)
