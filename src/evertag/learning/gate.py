"""The gate: a step that costs the old types too much is not saved, whichever method took it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evertag.evaluation.agreement import MIN_VERIFIED
from evertag.evaluation.scoring import overlaps, wilson_interval
from evertag.text.documents import Document, Entity

RUIN = 20
"""The percentage of one old type's entities that no step may cost unasked, unless `max_drop` is higher."""
_Z = 1.645  # a type is ruined only if its drop is over the limit with a confidence of 95%
_CARVED_SHARE = 0.5  # a new type is carved out of an old one if the old model gives that type this share of it
_LEAST_RULED_OUT = 10  # fewer finds that the data rules out are single mistakes, and say nothing about the whole type


class Change(NamedTuple):
    """One text, as it is annotated and as the old and the new model tag it."""

    gold: Document
    before: Document
    after: Document


@dataclass(frozen=True)
class Request:
    """The losses that a step's own data asks for.

    Attributes:
        carved: Pairs of an old type and a type that is carved out of it, as LOC and AIRPORT.
        ruled_out: By old type, the share of the old model's finds that the annotations say are wrong.
    """

    carved: Collection[tuple[str, str]] = ()
    ruled_out: Mapping[str, float] | None = None

    @classmethod
    def of(cls, sentences: Iterable[tuple[Document, Document]]) -> "Request":
        """From training sentences, each as it is annotated and as the old model tags it."""
        n_marked = Counter[str]()
        n_on_old = Counter[tuple[str, str]]()
        n_found = Counter[str]()
        n_ruled_out = Counter[str]()
        for gold, before in sentences:
            for mark in gold.entities:
                n_marked[mark.type] += 1
                n_on_old.update({(old.type, mark.type) for old in _touching(mark, before.entities)})
            for old in before.entities:
                n_found[old.type] += 1
                n_ruled_out[old.type] += is_ruled_out(old, gold)
        return cls(
            carved={pair for pair, n in n_on_old.items() if n >= _CARVED_SHARE * n_marked[pair[1]]},
            ruled_out={name: n / n_found[name] for name, n in n_ruled_out.items() if n >= _LEAST_RULED_OUT},
        )


def is_ruled_out(entity: Entity, gold: Document) -> bool:
    """Whether the text is annotated for the entity's type, and has no such mark there."""
    marks = ((mark.start, mark.end) for mark in gold.entities if mark.type == entity.type)
    return entity.type in (gold.types or ()) and not overlaps(entity, (*marks, *gold.unknown))


def find_ruined(
    changes: Mapping[str, Sequence[Change]], limit: float, read_request: Callable[[], Request]
) -> list[dict[str, Any]]:
    """The old types that lose over `limit` percent of their entities on some text, beyond what the data asks for.

    `changes` are by the text's name. The request takes a pass over the data, so it is read only if it could matter.
    """
    if not _ruined(changes, limit, Request()):
        return []
    return _ruined(changes, limit, read_request())


def _ruined(changes: Mapping[str, Sequence[Change]], limit: float, request: Request) -> list[dict[str, Any]]:
    ruined = []
    for where, texts in changes.items():
        n_all, n_lost = _count_losses(texts, request.carved)
        for name, n in n_all.items():
            allowed = limit / 100 + (request.ruled_out or {}).get(name, 0)
            if n >= MIN_VERIFIED and wilson_interval(n_lost[name], n, _Z)[0] > allowed:
                ruined.append({"type": name, "on": where, "lost": n_lost[name], "of": n})
    return ruined


def _count_losses(texts: Iterable[Change], carved: Collection[tuple[str, str]]) -> tuple[Counter[str], Counter[str]]:
    """By old type: its entities that were meant to stay, and those of them that did not."""
    n_all = Counter[str]()
    n_lost = Counter[str]()
    for gold, before, after in texts:
        for old in before.entities:
            now = {entity.type for entity in _touching(old, after.entities)}
            is_marked_otherwise = any(mark.type != old.type for mark in _touching(old, gold.entities))
            is_handed_over = old.type not in now and any((old.type, name) in carved for name in now)
            if not is_marked_otherwise and not is_handed_over:
                n_all[old.type] += 1
                n_lost[old.type] += old.type not in now
    return n_all, n_lost


def _touching(entity: Entity, others: Iterable[Entity]) -> list[Entity]:
    return [other for other in others if overlaps(entity, [(other.start, other.end)])]


def objection(report: Mapping[str, Any], max_drop: float | None) -> str | None:
    """Why the step with this report does not pass, if it does not."""
    if not report["agreement"] or max_drop == 100:
        return None
    if max_drop is not None and (fault := _mean_drop_fault(report, max_drop)):
        return fault
    if not report["ruined"]:
        return None
    losses = "; ".join(f"{one['type']} lost {one['lost']} of {one['of']} on {one['on']}" for one in report["ruined"])
    return (
        f"This step ruins old types, which its data does not ask for: {losses}. Add sentences in which they occur and "
        "are not the new types. To accept the loss, pass --max-drop 100."
    )


def agreements(report: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """By the name of the text that each was measured on."""
    named = {"your text": report["agreement"], "ordinary text": report["ordinary"]}
    return {where: agreement for where, agreement in named.items() if agreement}


def _mean_drop_fault(report: Mapping[str, Any], max_drop: float) -> str | None:
    drops = [(one["drop"], where) for where, one in agreements(report).items() if one["drop"] is not None]
    if not drops:
        return (
            f"No old type occurs {MIN_VERIFIED} times in the text set aside, so the drop is unknown. "
            "Pass more text with --dev or --unlabelled."
        )
    drop, where = max(drops)
    if drop <= max_drop:
        return None
    return (
        f"The old types dropped by {drop:.1f}%, more than the {max_drop:g}% allowed, on {where}. "
        "Add sentences in which they occur and are not the new types."
    )
