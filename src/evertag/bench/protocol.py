"""FG-a-PG-b: turn a corpus into steps, each with its types, its training slice and what it is scored on."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from evertag.bench.corpus import Corpus
from evertag.bench.presets import FEW_NERD
from evertag.bench.slicing import greedy_slices, masked, random_slices
from evertag.errors import EvertagError, warn
from evertag.text.documents import Document

ORDERS = ("alphabetical", "shuffled")


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How a corpus is cut into steps, and what is scored.

    Attributes:
        first, per_step: The number of types at step 1 and at each later step. The last step takes what is left.
        order: "alphabetical", "shuffled", or the types themselves; those not listed become O. By default
            alphabetical, except that Few-NERD's 66 types take their usual order.
        slicing: "greedy" or "random".
        rarity: Greedy slicing ranks types by their "mentions" or, by default for Few-NERD, their "words".
        drop_empty: Leave out dev and test sentences that have no entity of the types being scored.
        split: What is scored, "test" or "dev".
        max_train, max_eval: Use a random sample of this many training sentences, and of dev and test sentences.
        data_seed: For the shuffled order, the slices and the samples, which every training seed shares.
    """

    first: int
    per_step: int
    order: str | Sequence[str] | None = None
    slicing: str = "greedy"
    rarity: str | None = None
    drop_empty: bool = False
    split: str = "test"
    max_train: int | None = None
    max_eval: int | None = None
    data_seed: int = 1

    def __post_init__(self) -> None:
        for name in ("first", "per_step", "max_train", "max_eval"):
            number = getattr(self, name)
            if number is not None and number < 1:
                raise EvertagError(f"--{name.replace('_', '-')} is {number}. Give 1 or more.")
        known: dict[str, tuple[str, ...]] = {
            "slicing": ("greedy", "random"),
            "rarity": ("mentions", "words"),
            "split": ("test", "dev"),
        }
        if isinstance(self.order, str):
            known["order"] = ORDERS
        for name, choices in known.items():
            if getattr(self, name) not in (None, *choices):
                raise EvertagError(f"--{name} is {getattr(self, name)!r}. Choose one of: {', '.join(choices)}.")


@dataclass(frozen=True)
class Task:
    """A protocol applied to a corpus. Steps are numbered from 0, and the documents held here have all their labels."""

    protocol: Protocol
    steps: Sequence[tuple[str, ...]]
    slices: Sequence[Sequence[Document]]
    dev: Sequence[Document]
    scored: Sequence[Document]

    @property
    def types(self) -> tuple[str, ...]:
        return self.seen(len(self.steps) - 1)

    def seen(self, step: int) -> tuple[str, ...]:
        return tuple(name for types in self.steps[: step + 1] for name in types)

    def training(self, step: int) -> list[Document]:
        return masked(self.slices[step], self.steps[step])

    def union(self) -> list[Document]:
        """Every slice with every type's labels, for joint training."""
        return masked((document for part in self.slices for document in part), self.types)

    def validation(self, types: Sequence[str]) -> list[Document]:
        return [d for d in masked(self.dev, types) if d.entities or not self.protocol.drop_empty]

    def gold(self, step: int) -> dict[int, Document]:
        """The sentences that count after `step`, by their position in `scored`."""
        visible = enumerate(masked(self.scored, self.seen(step)))
        return {position: d for position, d in visible if d.entities or not self.protocol.drop_empty}

    def on_dev(self) -> "Task":
        return replace(self, protocol=replace(self.protocol, split="dev"), scored=self.dev)

    def count_old_mentions(self, step: int) -> int:
        """How often the step's training text mentions earlier steps' types, which are not labelled there."""
        old = self.seen(step - 1)
        return sum(entity.type in old for document in self.slices[step] for entity in document.entities)

    def describe(self) -> dict[str, Any]:
        facts = {name: value for name, value in asdict(self.protocol).items() if name != "order"}
        return {
            **facts,
            "slices": [len(part) for part in self.slices],
            "old_mentions": [self.count_old_mentions(step) for step in range(len(self.steps))],
            "steps": [list(types) for types in self.steps],
        }


def make_task(corpus: Corpus, protocol: Protocol) -> Task:
    found = {entity.type for document in corpus.train for entity in document.entities}
    order = _type_order(found, protocol, corpus.name)
    if protocol.first >= len(order):
        raise EvertagError(
            f"{corpus.name}: there are {len(order)} types, and --first {protocol.first} leaves none for a second "
            "step. Give a smaller --first."
        )
    starts = range(protocol.first, len(order), protocol.per_step)
    steps = [order[: protocol.first], *(order[start : start + protocol.per_step] for start in starts)]
    rarity = protocol.rarity or ("words" if found == set(FEW_NERD) else "mentions")
    train = _sample(corpus.train, protocol.max_train, protocol.data_seed)
    if protocol.slicing == "greedy":
        slices = greedy_slices(train, steps, rarity=rarity, seed=protocol.data_seed)
    else:
        slices = random_slices(len(train), steps, seed=protocol.data_seed)
    if not all(slices):
        raise EvertagError(
            f"{corpus.name}: {len(train)} training sentences leave some of the {len(steps)} steps with none. "
            "Use more sentences or fewer steps."
        )
    dev, test = (_sample(split, protocol.max_eval, protocol.data_seed) for split in (corpus.dev, corpus.test))
    scored = dev if protocol.split == "dev" else test
    if not scored:
        raise EvertagError(f"{corpus.name}: there are no {protocol.split} sentences to score. Add that file.")
    ignored = sorted({*found, *(e.type for d in scored for e in d.entities)}.difference(order))
    if ignored:
        warn(f"{corpus.name}: no step teaches these types, so they count as O: {', '.join(ignored)}.")
    return Task(replace(protocol, rarity=rarity), steps, [[train[i] for i in part] for part in slices], dev, scored)


def _type_order(found: set[str], protocol: Protocol, place: str) -> tuple[str, ...]:
    if protocol.order is None and found == set(FEW_NERD):
        return FEW_NERD
    if protocol.order is None or isinstance(protocol.order, str):
        names = sorted(found, key=lambda name: (name.upper(), name))
        if protocol.order == "shuffled":
            random.Random(protocol.data_seed).shuffle(names)
        return tuple(names)
    given = tuple(protocol.order)
    repeated = sorted({name for name in given if given.count(name) > 1})
    if repeated:
        raise EvertagError(f"--order names {', '.join(repeated)} more than once. List each type once.")
    missing = [name for name in given if name not in found]
    if missing:
        raise EvertagError(
            f"{place}: the type order names {', '.join(missing)}, which no training sentence has. "
            f"Check the corpus, or choose from its types: {', '.join(sorted(found))}."
        )
    return given


def _sample(documents: Sequence[Document], limit: int | None, seed: int) -> Sequence[Document]:
    if limit is None or limit >= len(documents):
        return documents
    return [documents[i] for i in sorted(random.Random(seed).sample(range(len(documents)), limit))]
