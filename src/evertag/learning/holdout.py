"""Set some sentences aside to judge a step by."""

import random
from collections import Counter
from collections.abc import Sequence

from evertag.data.documents import Document

_SHARE, FEWEST, _MOST = 0.1, 100, 500


def hold_out(sentences: Sequence[Document], share: float | None, seed: int) -> tuple[list[Document], list[Document]]:
    """Sentences to train on and to judge by. Repeats stay together, and no type loses most of its examples."""
    if share is None:
        wanted = 0 if len(sentences) < FEWEST else min(int(_SHARE * len(sentences)), _MOST)
    else:
        wanted = int(share * len(sentences))
    by_text: dict[str, list[Document]] = {}
    for sentence in sentences:
        by_text.setdefault(sentence.text, []).append(sentence)
    totals = Counter(entity.type for sentence in sentences for entity in sentence.entities)
    spare = {name: total * max(share or 0, 0.5) for name, total in totals.items()}
    held = set()
    for text in random.Random(seed).sample(list(by_text), len(by_text)):
        own = Counter(entity.type for sentence in by_text[text] for entity in sentence.entities)
        if len(by_text[text]) <= wanted and all(count <= spare[name] for name, count in own.items()):
            held.add(text)
            wanted -= len(by_text[text])
            spare |= {name: spare[name] - count for name, count in own.items()}
    return [s for s in sentences if s.text not in held], [s for s in sentences if s.text in held]
