"""A step as users take it: set some text aside, learn from the rest, and report on what was set aside."""

from collections.abc import Sequence
from dataclasses import replace

from evertag.data.checks import name_clashes
from evertag.data.documents import Document, annotated_types
from evertag.data.lesson import Lesson, annotated_sentences, unlabelled_sentences
from evertag.errors import EvertagError, warn
from evertag.learning.holdout import FEWEST, hold_out
from evertag.learning.learners import learner_for
from evertag.learning.options import Options
from evertag.learning.report import make_report
from evertag.storage.model import Model


def take_step(
    model: Model,
    documents: Sequence[Document],
    dev: Sequence[Document],
    unlabelled: Sequence[Document],
    options: Options,
) -> Model:
    """The next model. Its last step has a `report`."""
    known, holdout = model.manifest.types, options.holdout
    learner = learner_for(options, model.network.device.type)
    _check_annotations(documents, dev, known)
    if unlabelled and not known:
        warn("The model has no types to rehearse yet, so the unlabelled text is not used.")
        unlabelled = ()

    seed = learner.settings.seed
    train, held = hold_out(annotated_sentences(documents), 0 if dev and holdout is None else holdout, seed)
    rehearsal, unseen = hold_out(unlabelled_sentences(unlabelled), holdout, seed)
    trained, judged = {sentence.text for sentence in (*train, *rehearsal)}, [*annotated_sentences(dev), *held]
    if options.max_drop is not None and known and all(sentence.text in trained for sentence in (*judged, *unseen)):
        raise EvertagError(
            "--max-drop needs text that is not trained on, and there is none. "
            "Pass --holdout, or --dev with sentences that are not in the training data."
        )

    new_types = [name for name in annotated_types(train) if name not in known]
    lesson = Lesson(sentences=train, new_types=new_types, unlabelled=rehearsal, dev=judged)
    new, trunk = learner.learn(model, lesson, options.workspace)
    report = make_report(model, new, trunk, judged, unseen, trained, options.workspace.progress)
    report["judged_on"] = " and ".join(["dev"] * bool(dev) + ["held-out sentences"] * bool(held)) or None
    if not judged:
        few = holdout is None and len(train) < FEWEST
        why = f"There are fewer than {FEWEST} sentences, so none was" if few else "No sentence was"
        report["note"] = f"{why} held out and the new types are not scored. Pass --dev or --holdout to score them."
    return replace(new, manifest=new.manifest.noting(report=report))


def _check_annotations(documents: Sequence[Document], dev: Sequence[Document], known: Sequence[str]) -> None:
    for number, document in enumerate(documents, 1):
        end = 0
        for entity in sorted(document.entities, key=lambda entity: entity.start):
            if not end <= entity.start < entity.end <= len(document.text) or entity.type.strip() in ("", "O"):
                raise EvertagError(
                    f"{document.place or f'Document {number}'}: the entity {entity.start}-{entity.end} "
                    f"({entity.type!r}) is empty, outside the text, inside another entity, or has no type. Correct it."
                )
            end = entity.end
    seen = {entity.type for document in documents for entity in document.entities}
    if not (types := sorted(seen.union(annotated_types(documents)))):
        raise EvertagError("The data has no entities, so there is nothing to learn. Check that it is annotated.")
    if missing := [name for name in types if name not in seen and name not in known]:
        raise EvertagError(f"The data has no example of the new type {missing[0]}. Add some, or check --types.")
    for finding in name_clashes([name for name in types if name not in known], known):
        warn(finding.message)
    if strangers := set(annotated_types(dev)).difference(known, types):
        warn(
            f"The dev data has types that neither the model nor the training data has, so they are not scored: "
            f"{', '.join(sorted(strangers))}. If they are other names for its types, see --rename."
        )
