"""Set some sentences aside to judge a step by."""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np

from evertag.model.lesson import Lesson
from evertag.packs.fitting.selection import N_FOLDS, assign_folds
from evertag.text.documents import Document

_USUAL_SHARE = 0.1
_FEWEST = 100  # sentences; a tenth of fewer would score nothing, and be missed in training
_MOST = 500  # sentences, which score a step well enough
_MOST_OF_A_TYPE = 0.5  # of its examples that may be held out, unless a larger share is asked for


def hold_out(sentences: Sequence[Document], share: float | None, seed: int) -> tuple[list[Document], list[Document]]:
    """Sentences to train on and to judge by. Repeats stay together, and no type loses most of its examples."""
    if share is not None:
        wanted = int(share * len(sentences))
    elif len(sentences) < _FEWEST:
        wanted = 0
    else:
        wanted = min(int(_USUAL_SHARE * len(sentences)), _MOST)
    by_text: dict[str, list[Document]] = {}
    for sentence in sentences:
        by_text.setdefault(sentence.text, []).append(sentence)
    spare = {name: n * max(share or 0, _MOST_OF_A_TYPE) for name, n in _count_types(sentences).items()}
    held = set()
    for text in random.Random(seed).sample(list(by_text), len(by_text)):
        needed = _count_types(by_text[text])
        if len(by_text[text]) <= wanted and all(n <= spare[name] for name, n in needed.items()):
            held.add(text)
            wanted -= len(by_text[text])
            spare |= {name: spare[name] - n for name, n in needed.items()}
    return [s for s in sentences if s.text not in held], [s for s in sentences if s.text in held]


def split_into_folds(lesson: Lesson, seed: int) -> list[tuple[list[Document], list[Document]]]:
    """For each fold, the sentences to train on and to judge by. There are none if a fold would be empty."""
    sentences = lesson.sentences
    counts = [_count_types([sentence]) for sentence in sentences]
    mentions = np.array([[of_sentence[name] for name in lesson.types] for of_sentence in counts])
    groups = np.array([lesson.sources.get(sentence.text, 0) for sentence in sentences])
    folds = assign_folds(groups, mentions, seed)
    splits = []
    for k in range(N_FOLDS):
        train = [sentence for sentence, fold in zip(sentences, folds, strict=True) if fold != k]
        held = [sentence for sentence, fold in zip(sentences, folds, strict=True) if fold == k]
        splits.append((train, held))
    return splits if all(train and held for train, held in splits) else []


def _count_types(sentences: Sequence[Document]) -> Counter[str]:
    return Counter(entity.type for sentence in sentences for entity in sentence.entities)
