"""What a step learned and what it kept, and the gate on the latter."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evertag.agreement import MIN_VERIFIED, compare
from evertag.data.documents import Document
from evertag.encoder.cache import Trunk
from evertag.progress import Progress
from evertag.scoring import score
from evertag.storage.model import Model


def make_report(
    old: Model,
    new: Model,
    trunk: Trunk,
    judged: Sequence[Document],
    unseen: Sequence[Document],
    trained: set[str],
    progress: Progress,
) -> dict[str, Any]:
    known, texts = new.manifest.types, [*judged, *unseen]
    advance, after = progress("Judging the result", len(texts) * (2 if old.manifest.types else 1)), []
    for tagged in new.predictor(trunk).tag(texts, new.manifest.decoding):
        after.append(tagged)
        advance(1)
    report: dict[str, Any] = {"sentences": len(judged), "scores": None, "agreement": None}
    if judged:
        gold = [
            replace(
                sentence,
                entities=tuple(entity for entity in sentence.entities if entity.type in known),
                types=tuple(name for name in sentence.types or () if name in known),
            )
            for sentence in judged
        ]
        report["scores"] = score(gold, after[: len(gold)]).to_dict()
    if old.manifest.types:
        before = old.predictor(trunk).tag(texts, old.manifest.decoding)
        fresh = [triple for triple in zip(texts, before, after, strict=True) if triple[0].text not in trained]
        agreement = compare(fresh, old.manifest.types, new.manifest.steps[-1]["examples"])
        report["agreement"] = {"sentences": len(fresh), **agreement.to_dict()}
        advance(len(texts))
    return report


def objection(report: dict[str, Any], max_drop: float | None) -> str | None:
    """Why the step does not pass `max_drop`, if it does not."""
    if max_drop is None or not report["agreement"]:
        return None
    if (drop := report["agreement"]["drop"]) is None:
        cause = f"No old type occurs {MIN_VERIFIED} times in the text set aside, so the drop is unknown."
        return f"{cause} Pass more text with --dev or --unlabelled."
    cause = f"The old types dropped by {drop:.1f}%, more than the {max_drop:g}% allowed."
    return f"{cause} Rehearse them with --unlabelled, or train fewer layers." if drop > max_drop else None
