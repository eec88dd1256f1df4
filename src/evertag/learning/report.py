"""What a step learned and what it kept, and the gate on the latter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

from evertag.agreement import MIN_VERIFIED, compare
from evertag.data.documents import Document, Entity
from evertag.errors import warn
from evertag.progress import Progress
from evertag.scoring import Score, overlaps, score, wilson_interval
from evertag.storage.model import Learned, Model
from evertag.tagging.finder import Wanted

MIN_SUPPORT = 10
"""The fewest annotated entities from which a score is shown."""
_Z = 1.96  # for 95% intervals
_NOTABLE_DROP = 15  # percent


@dataclass(frozen=True)
class Evidence:
    """The sentences that a report rests on.

    Attributes:
        annotated, plain: Sentences that were set aside, with annotations and without.
        trained: The texts that were learned from.
    """

    annotated: Sequence[Document]
    plain: Sequence[Document]
    trained: set[str]


def make_report(old: Model, learned: Learned, evidence: Evidence, progress: Progress) -> dict[str, Any]:
    """Cross-validated sentences stand in where no annotated ones were set aside."""
    new, step = learned.model, learned.model.manifest.steps[-1]
    by_packs, texts = step["method"] == "packs", [*evidence.annotated, *evidence.plain]
    ordinary = ordinary_text() if old.manifest.types else []
    folds = () if evidence.annotated else learned.cross_validated
    advance = progress(
        "Judging the result", (len(texts) + len(ordinary)) * (2 if old.manifest.types else 1) + len(folds)
    )

    def tagged(model: Model, documents: Sequence[Document]) -> list[Document]:
        result = []
        for document in model.predictor(learned.cache).tag(documents, Wanted(decoding=model.manifest.decoding)):
            result.append(document)
            advance(1)
        return result

    def agreement(pairs: Sequence[tuple[Document, Document]]) -> dict[str, Any]:
        gold = [pair[0] for pair in pairs]
        before = map(_without_mistakes, gold, tagged(old, gold)) if by_packs else tagged(old, gold)
        triples = zip(gold, before, (pair[1] for pair in pairs), strict=True)
        return {
            "sentences": len(pairs),
            **compare(triples, old.manifest.types, {*step["examples"], *step["rules"]}).to_dict(),
        }

    pairs = list(zip(texts, tagged(new, texts), strict=True))
    judged = pairs[: len(evidence.annotated)] or [pair for pair in folds if pair[0].types]
    report = {
        "sentences": len(judged),
        "scores": _scores(judged, new.manifest.types),
        "agreement": None,
        "ordinary": None,
    }
    if old.manifest.types:
        report["agreement"] = agreement([*folds, *(pair for pair in pairs if pair[0].text not in evidence.trained)])
    if ordinary:
        report["ordinary"] = agreement(list(zip(ordinary, tagged(new, ordinary), strict=True)))
        _warn_of_drops(report)
    return report


def ordinary_text() -> list[Document]:
    """Model-written sentences full of people, places and organisations. No pack is fitted on them."""
    return [Document(line) for line in (files(__package__) / "ordinary.txt").read_text(encoding="utf-8").splitlines()]


def _without_mistakes(gold: Document, before: Document) -> Document:
    """To lose an entity that the annotations rule out is the aim of a correction, and no drop."""

    def stands(entity: Entity) -> bool:
        marked = ((e.start, e.end) for e in gold.entities if e.type == entity.type)
        return entity.type not in (gold.types or ()) or overlaps(entity, (*marked, *gold.unknown))

    return replace(before, entities=tuple(filter(stands, before.entities)))


def _scores(pairs: Sequence[tuple[Document, Document]], known: Sequence[str]) -> dict[str, Any] | None:
    if not pairs:
        return None
    gold = [
        replace(
            sentence,
            entities=tuple(entity for entity in sentence.entities if entity.type in known),
            types=tuple(name for name in sentence.types or () if name in known),
        )
        for sentence, _ in pairs
    ]
    scores = score(gold, (guess for _, guess in pairs))
    record = scores.to_dict()
    for name, counts in scores.types.items():
        record["types"][name] |= _certainty(counts)
    record["micro"] |= _certainty(scores.micro)
    record["macro"]["too_few"] = any(counts.support < MIN_SUPPORT for counts in scores.types.values())
    return record


def _certainty(counts: Score) -> dict[str, Any]:
    """F1 is `2j / (1 + j)`, where `j` is the share of right ones among all entities annotated or found. So Wilson's
    interval for that share gives one for F1. It takes entities as independent, which repeats of a name are not."""
    shares = wilson_interval(counts.correct, counts.predicted + counts.support - counts.correct, _Z)
    return {"f1_interval": [round(abs(200 * j / (1 + j)), 1) for j in shares], "too_few": counts.support < MIN_SUPPORT}


def _agreements(report: dict[str, Any]) -> Iterable[tuple[str, dict[str, Any]]]:
    named = (("your text", report["agreement"]), ("ordinary text", report["ordinary"]))
    return [(where, agreement) for where, agreement in named if agreement]


def _warn_of_drops(report: dict[str, Any]) -> None:
    for where, agreement in _agreements(report):
        drops = {name: row["drop"] or 0 for name, row in agreement["types"].items()}
        if fallen := [f"{name} {drop:.0f}%" for name, drop in drops.items() if drop > _NOTABLE_DROP]:
            warn(f"On {where}, old types lost entities to this step: {', '.join(fallen)}. `evertag diff` shows which.")


def objection(step: dict[str, Any], max_drop: float | None) -> str | None:
    """Why the step does not pass `max_drop`, if it does not. Fine-tuning is judged on the user's text alone."""
    report = step["report"] if step["method"] == "packs" else {**step["report"], "ordinary": None}
    if max_drop is None or not report["agreement"]:
        return None
    drops = [(agreement["drop"], where) for where, agreement in _agreements(report) if agreement["drop"] is not None]
    if not drops:
        cause = f"No old type occurs {MIN_VERIFIED} times in the text set aside, so the drop is unknown."
        return f"{cause} Pass more text with --dev or --unlabelled."
    drop, where = max(drops)
    if drop <= max_drop:
        return None
    cause = f"The old types dropped by {drop:.1f}%, more than the {max_drop:g}% allowed"
    if report["ordinary"]:
        return f"{cause}, on {where}. Add sentences in which they occur and are not the new types."
    return f"{cause}. Rehearse them with --unlabelled, or train fewer layers."
