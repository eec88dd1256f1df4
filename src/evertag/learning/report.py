"""What a step learned, and what it kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

from evertag.encoder.states import States
from evertag.errors import warn
from evertag.evaluation.agreement import compare
from evertag.evaluation.scoring import Score, score, wilson_interval
from evertag.learning.gate import RUIN, Change, Request, agreements, find_ruined, is_ruled_out
from evertag.model.model import Learned, Model
from evertag.progress import Progress
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document

MIN_SUPPORT = 10
"""The fewest annotated entities from which a score is shown."""
_Z = 1.96  # for 95% intervals
_NOTABLE_DROP = 15  # percent of a type's entities, from which there is a warning
_ENOUGH_FOR_A_REQUEST = 1000  # training sentences, to tell which losses the data asks for


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The sentences that a report rests on.

    Attributes:
        annotated, plain: Sentences that were set aside, with annotations and without.
        source: Where the annotated ones came from, in words.
        trained: The sentences that were learned from.
    """

    annotated: Sequence[Document]
    plain: Sequence[Document]
    source: str
    trained: Sequence[Document]


def make_report(
    old: Model, learned: Learned, evidence: Evidence, max_drop: float | None, progress: Progress
) -> dict[str, Any]:
    """Cross-validated sentences stand in where no annotated ones were set aside."""
    new = learned.model
    set_aside = [*evidence.annotated, *evidence.plain]
    ordinary = ordinary_text() if old.manifest.types else []
    folds = () if evidence.annotated else learned.cross_validated
    n_models = 2 if old.manifest.types else 1
    advance = progress("Judging the result", (len(set_aside) + len(ordinary)) * n_models + len(folds))

    def tag(model: Model, documents: Sequence[Document]) -> list[tuple[Document, Document]]:
        tagged = model.predictor(learned.cache).tag(documents, Wanted(decoding=model.manifest.decoding))
        pairs = []
        for pair in zip(documents, tagged, strict=True):
            pairs.append(pair)
            advance(1)
        return pairs

    def set_beside_old(pairs: Sequence[tuple[Document, Document]]) -> list[Change]:
        rows = zip(pairs, tag(old, [gold for gold, _ in pairs]), strict=True)
        return [Change(gold, _drop_mistakes(gold, before), after) for (gold, after), (_, before) in rows]

    pairs = tag(new, set_aside)
    judged = pairs[: len(evidence.annotated)] or [pair for pair in folds if pair[0].types]
    report: dict[str, Any] = {
        "sentences": len(judged),
        "scores": _score(judged, new.manifest.types),
        "judged_on": (evidence.source or "cross-validated sentences") if judged else None,
        "note": None if judged else _explain_no_scores(evidence),
        "plain_text": learned.expected,
        "agreement": None,
        "ordinary": None,
        "ruined": [],
    }
    if not old.manifest.types:
        return report

    trained_texts = {sentence.text for sentence in evidence.trained}
    on_yours = set_beside_old([*folds, *(pair for pair in pairs if pair[0].text not in trained_texts)])
    if isinstance(learned.cache, States) and new.finder.learned_types:
        learned.cache.fill_built_in([sentence for text in ordinary for sentence in new.splitter.sentences(text)])
    on_ordinary = set_beside_old(tag(new, ordinary))
    report["agreement"] = _agree(on_yours, old, new)
    report["ordinary"] = _agree(on_ordinary, old, new)
    annotated = [sentence for sentence in evidence.trained if sentence.types]
    some = annotated[:: len(annotated) // _ENOUGH_FOR_A_REQUEST + 1]
    report["ruined"] = find_ruined(
        {"your text": _by_scorers(on_yours), "ordinary text": _by_scorers(on_ordinary)},
        max(RUIN, max_drop or 0),
        lambda: Request.of(tag(old, some)),
    )
    _warn_of_drops(report)
    return report


def ordinary_text() -> list[Document]:
    """Model-written sentences full of people, places and organisations. No pack is fitted on them.

    Half have obscure or invented names, which are the first that a damaged model loses.
    """
    return [Document(line) for line in (files(__package__) / "ordinary.txt").read_text(encoding="utf-8").splitlines()]


def _drop_mistakes(gold: Document, before: Document) -> Document:
    """To lose an entity that the annotations rule out is the aim of a correction, and no drop."""
    return replace(before, entities=tuple(entity for entity in before.entities if not is_ruled_out(entity, gold)))


def _by_scorers(changes: Sequence[Change]) -> list[Change]:
    """What a term or a pattern takes was asked for, so it is put among the annotations."""
    marked = []
    for gold, before, after in changes:
        by_rules = tuple(entity for entity in after.entities if entity.source in ("terms", "pattern"))
        marked.append(Change(replace(gold, entities=gold.entities + by_rules), before, after))
    return marked


def _agree(changes: Sequence[Change], old: Model, new: Model) -> dict[str, Any]:
    step = new.manifest.steps[-1]
    agreement = compare(changes, old.manifest.types, taught={*step["examples"], *step["rules"]})
    return {"sentences": len(changes), **agreement.to_dict()}


def _explain_no_scores(evidence: Evidence) -> str:
    if not any(sentence.types for sentence in evidence.trained):
        return "There are no annotations to score the rules on. Pass some with --dev."
    return "No sentence was set aside, or too few to say how well the types were learned. Pass --dev to score them."


def _score(pairs: Sequence[tuple[Document, Document]], known: Sequence[str]) -> dict[str, Any] | None:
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
    """An interval for F1, and whether there are too few entities to show it.

    F1 is `2j / (1 + j)`, where `j` is the share of right ones among all entities annotated or found. So Wilson's
    interval for that share gives one for F1. It takes entities as independent, which repeats of a name are not.
    """
    shares = wilson_interval(counts.correct, counts.predicted + counts.support - counts.correct, _Z)
    return {"f1_interval": [round(abs(200 * j / (1 + j)), 1) for j in shares], "too_few": counts.support < MIN_SUPPORT}


def _warn_of_drops(report: dict[str, Any]) -> None:
    for where, agreement in agreements(report).items():
        drops = {name: row["drop"] or 0 for name, row in agreement["types"].items()}
        if fallen := [f"{name} {drop:.0f}%" for name, drop in drops.items() if drop > _NOTABLE_DROP]:
            warn(f"On {where}, old types lost entities to this step: {', '.join(fallen)}. `evertag diff` shows which.")
