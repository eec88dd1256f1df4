"""A step as users take it: set some text aside, learn from the rest, and report on what was set aside."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evertag.agreement import compare
from evertag.data.checks import name_clashes
from evertag.data.documents import Document, annotated_types
from evertag.data.sentences import into_sentences
from evertag.errors import EvertagError, warn
from evertag.methods.base import Method
from evertag.model.cache import Trunk
from evertag.model.model import Model
from evertag.scoring import score
from evertag.training.progress import Progress
from evertag.training.ranks import Ranks
from evertag.training.settings import Settings
from evertag.training.step import learn_step, with_types

_SHARE, _FEWEST, _MOST = 0.1, 100, 500


def hold_out(sentences: Sequence[Document], share: float | None, seed: int) -> tuple[list[Document], list[Document]]:
    """Sentences to train on and to judge by. Repeats stay together, and no type loses most of its examples."""
    if share is None:
        wanted = 0 if len(sentences) < _FEWEST else min(int(_SHARE * len(sentences)), _MOST)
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


def update(
    model: Model,
    documents: Sequence[Document],
    method: Method,
    settings: Settings,
    *,
    dev: Sequence[Document],
    unlabelled: Sequence[Document],
    holdout: float | None,
    gated: bool,
    checkpoint_folder: Path | None,
    progress: Progress,
) -> Model:
    """The next model. Its last step has a `report`. With `gated`, having nothing to report on is an error."""
    if method.bench_only or method.cosine_head:
        raise EvertagError(f"The method {method.name} runs in `evertag bench` only. Choose another for learn.")
    if holdout is not None and not 0 <= holdout < 1:
        raise EvertagError(f"holdout is {holdout}. Give a share from 0 up to, but not including, 1.")
    documents = with_types(documents)
    _check_annotations(documents, model.manifest.types)
    if unlabelled and not model.manifest.types:
        warn("The model has no types to rehearse yet, so the unlabelled text is not used.")
        unlabelled = ()

    train, held = hold_out(list(into_sentences(documents)), 0 if dev and holdout is None else holdout, settings.seed)
    bare = (replace(document, entities=(), types=(), unknown=()) for document in unlabelled)
    rehearsal, unseen = hold_out(list(into_sentences(bare)), holdout, settings.seed)
    trained = {sentence.text for sentence in (*train, *rehearsal)}
    judged = [*into_sentences(with_types(dev)), *held]
    if strangers := set(annotated_types(dev)).difference(model.manifest.types, annotated_types(documents)):
        warn(
            f"The dev data has types that neither the model nor the training data has, so they are not scored: "
            f"{', '.join(sorted(strangers))}. If they are other names for its types, see --rename."
        )
    if gated and model.manifest.types and all(sentence.text in trained for sentence in (*judged, *unseen)):
        raise EvertagError(
            "--max-drop needs text that is not trained on, and there is none. "
            "Pass --holdout, or --dev with sentences that are not in the training data."
        )

    new, trunk = learn_step(
        model,
        train,
        method,
        settings,
        unlabelled=rehearsal,
        dev=judged,
        checkpoint_folder=checkpoint_folder,
        progress=progress,
        ranks=Ranks.detect(model.network.device.type),
    )
    report = _report(model, new, trunk, judged, unseen, trained, progress)
    report["judged_on"] = " and ".join(["dev"] * bool(dev) + ["held-out sentences"] * bool(held)) or None
    if not judged:
        few = holdout is None and len(train) < _FEWEST
        why = f"There are fewer than {_FEWEST} sentences, so none was" if few else "No sentence was"
        report["note"] = f"{why} held out and the new types are not scored. Pass --dev or --holdout to score them."
    *earlier, last = new.manifest.steps
    return replace(new, manifest=replace(new.manifest, steps=(*earlier, {**last, "report": report})))


def _check_annotations(documents: Sequence[Document], known: Sequence[str]) -> None:
    for number, document in enumerate(documents, 1):
        end = 0
        for entity in sorted(document.entities, key=lambda entity: entity.start):
            if not end <= entity.start < entity.end <= len(document.text) or entity.type.strip() in ("", "O"):
                raise EvertagError(
                    f"{document.place or f'Document {number}'}: the entity {entity.start}-{entity.end} "
                    f"({entity.type!r}) is empty, outside the text, inside another entity, or has no type. Correct it."
                )
            end = entity.end
    types, seen = annotated_types(documents), {entity.type for document in documents for entity in document.entities}
    if not types:
        raise EvertagError("The data has no entities, so there is nothing to learn. Check that it is annotated.")
    if missing := [name for name in types if name not in seen and name not in known]:
        raise EvertagError(f"The data has no example of the new type {missing[0]}. Add some, or check --types.")
    for finding in name_clashes([name for name in types if name not in known], known):
        warn(finding.message)


def _report(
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
