"""Compare two models on the same text. This needs no gold labels, and so it measures change, not accuracy."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from evertag.evaluation.scoring import overlaps
from evertag.text.documents import Document, Entity

MIN_VERIFIED = 5
"""The fewest entities of the old model from which a type's drop is taken to mean anything."""


@dataclass(frozen=True)
class TypeAgreement:
    """What became of the old model's entities of one type.

    Attributes:
        kept: The new model has an entity of the same type there. `resized` of these have other boundaries.
        lost, retyped: It has nothing there, or only another type.
        taken_over: The text is annotated as a new type there, so the old answer was meant to change.
        found: Entities of this type that only the new model has.
    """

    kept: int = 0
    resized: int = 0
    lost: int = 0
    retyped: int = 0
    taken_over: int = 0
    found: int = 0

    @property
    def verified(self) -> bool:
        return self.kept + self.lost + self.retyped >= MIN_VERIFIED

    @property
    def drop(self) -> float:
        """The percentage lost or retyped, leaving out those taken over."""
        return 100 * (self.lost + self.retyped) / max(self.kept + self.lost + self.retyped, 1)


@dataclass(frozen=True)
class Agreement:
    """`types` are the old model's. `changed` has each text whose entities differ, under the old model and the new."""

    types: dict[str, TypeAgreement]
    new_entities: dict[str, int]
    changed: Sequence[tuple[Document, Document]]

    @property
    def drop(self) -> float | None:
        """The mean drop of the verified types, if there are any."""
        drops = [counts.drop for counts in self.types.values() if counts.verified]
        return sum(drops) / len(drops) if drops else None

    def to_dict(self) -> dict[str, Any]:
        """Counts only, and no text."""
        types = {
            name: {
                **asdict(counts),
                "verified": counts.verified,
                "drop": round(counts.drop, 2) if counts.verified else None,
            }
            for name, counts in self.types.items()
        }
        drop = None if self.drop is None else round(self.drop, 2)
        return {"drop": drop, "types": types, "new_entities": self.new_entities}


def compare(
    texts: Iterable[tuple[Document, Document, Document]], old_types: Sequence[str], taught: Collection[str]
) -> Agreement:
    """`texts` has each text as annotated, as the old model tags it and as the new one does.

    An entity is taken over where the text is annotated as another type, and that is one of `taught`.
    """
    counts: dict[str, Counter[str]] = {name: Counter() for name in old_types}
    new_entities: Counter[str] = Counter()
    changed = []
    for gold, old, new in texts:
        for entity in old.entities:
            counts[entity.type].update(_fate(entity, new.entities, gold.entities, taught))
        for entity in new.entities:
            if entity.type not in counts:
                new_entities[entity.type] += 1
            elif not overlaps(entity, ((e.start, e.end) for e in old.entities if e.type == entity.type)):
                counts[entity.type]["found"] += 1
        if [(e.start, e.end, e.type) for e in old.entities] != [(e.start, e.end, e.type) for e in new.entities]:
            changed.append((old, new))
    return Agreement({name: TypeAgreement(**fates) for name, fates in counts.items()}, dict(new_entities), changed)


def _fate(entity: Entity, now: Sequence[Entity], gold: Sequence[Entity], taught: Collection[str]) -> list[str]:
    if overlaps(entity, ((e.start, e.end) for e in gold if e.type in taught and e.type != entity.type)):
        return ["taken_over"]
    there = [e for e in now if overlaps(entity, [(e.start, e.end)])]
    if same := [(e.start, e.end) for e in there if e.type == entity.type]:
        return ["kept"] if (entity.start, entity.end) in same else ["kept", "resized"]
    return ["retyped" if there else "lost"]
