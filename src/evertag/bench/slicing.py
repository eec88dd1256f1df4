"""Share the training sentences out among the steps, and hide the labels that a step may not see."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from evertag.text.documents import Document
from evertag.text.words import covering_words, words_of

Steps = Sequence[Sequence[str]]
"""The types that each step adds."""


def quotas(n_sentences: int, steps: Steps) -> list[int]:
    n_types = sum(map(len, steps))
    return [n_sentences * len(types) // n_types for types in steps]


def greedy_slices(documents: Sequence[Document], steps: Steps, *, rarity: str, seed: int) -> list[list[int]]:
    """Each sentence goes to the step of its rarest type that has room, or else to any step with room.

    `rarity` counts a type's "mentions" or its "words". What is left when every step is full is dropped.
    """
    counts: Counter[str] = Counter()
    for document in documents:
        words = words_of(document)
        for entity in document.entities:
            first, stop = covering_words(words, entity.start, entity.end)
            counts[entity.type] += stop - first if rarity == "words" else 1
    step_of = {name: index for index, types in enumerate(steps) for name in types}
    room = quotas(len(documents), steps)
    rng = random.Random(seed)
    slices: list[list[int]] = [[] for _ in steps]
    for position, document in enumerate(documents):
        free = [index for index, left in enumerate(room) if left]
        if not free:
            break
        names = sorted({e.type for e in document.entities} & step_of.keys(), key=lambda name: (counts[name], name))
        wanted = [step_of[name] for name in names if room[step_of[name]]]
        chosen = wanted[0] if wanted else rng.choice(free)
        slices[chosen].append(position)
        room[chosen] -= 1
    return slices


def random_slices(n_sentences: int, steps: Steps, *, seed: int) -> list[list[int]]:
    """The same quotas, filled without looking at the labels."""
    shuffled = iter(random.Random(seed).sample(range(n_sentences), n_sentences))
    return [sorted(next(shuffled) for _ in range(quota)) for quota in quotas(n_sentences, steps)]


def masked(documents: Iterable[Document], types: Sequence[str]) -> list[Document]:
    """The documents as if annotated for `types` only: every other entity becomes O."""
    visible = set(types)
    annotated = tuple(types)
    return [replace(d, entities=tuple(e for e in d.entities if e.type in visible), types=annotated) for d in documents]
