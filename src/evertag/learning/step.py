"""A step as users take it: set some text aside, learn from the rest, and report on what was set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evertag.data.checks import name_clashes
from evertag.data.documents import Document, annotated_types
from evertag.data.lesson import Lesson, annotated_sentences, unlabelled_sentences
from evertag.data.rules import Rules
from evertag.data.sentences import warn_of_parted_entities
from evertag.errors import EvertagError, warn
from evertag.learning.holdout import FEWEST, hold_out
from evertag.learning.learners import learner_for
from evertag.learning.options import Options
from evertag.learning.report import Evidence, make_report
from evertag.learning.rules import check_never
from evertag.storage.model import Model


def take_step(
    model: Model,
    documents: Sequence[Document],
    dev: Sequence[Document],
    unlabelled: Sequence[Document],
    options: Options,
) -> Model:
    """The next model. Its last step has a `report`."""
    known, learner = model.manifest.types, learner_for(options, model)
    _check_annotations(documents, dev, known, options.rules)
    if learner.method and not documents:
        raise EvertagError("Rules need no training, and there is no data to fine-tune on. Leave out those options.")
    warn_of_parted_entities(documents, by_paragraphs_only=not learner.method)
    if unlabelled and not known and learner.method:
        warn("The model has no types to rehearse yet, so the unlabelled text is not used.")
        unlabelled = ()

    # Packs are cross-validated, so nothing is kept from them unless that is asked for.
    share = options.holdout if learner.method else options.holdout or 0
    sentences, sources = annotated_sentences(documents)
    train, held = hold_out(sentences, 0 if dev and share is None else share, learner.settings.seed)
    rehearsal, unseen = hold_out(unlabelled_sentences(unlabelled), share, learner.settings.seed)
    evidence = Evidence([*annotated_sentences(dev)[0], *held], unseen, {text.text for text in (*train, *rehearsal)})
    fresh = any(text.text not in evidence.trained for text in (*evidence.annotated, *unseen))
    if options.max_drop is not None and known and learner.method and not fresh:
        raise EvertagError(
            "--max-drop needs text that is not trained on, and there is none. "
            "Pass --holdout, or --dev with sentences that are not in the training data."
        )

    new_types = [name for name in dict.fromkeys([*annotated_types(train), *options.rules]) if name not in known]
    lesson = Lesson(
        sentences=train,
        new_types=new_types,
        unlabelled=rehearsal,
        dev=evidence.annotated,
        sources=sources,
        rules=options.rules,
    )
    learned = learner.learn(model, lesson, options.workspace)
    report = make_report(model, learned, evidence, options.workspace.progress)
    set_aside = " and ".join(["dev"] * bool(dev) + ["held-out sentences"] * bool(held))
    report["judged_on"] = set_aside or ("cross-validated sentences" if report["scores"] else None)
    report["note"] = None
    if not report["scores"] and not documents:
        report["note"] = "There are no annotations to score the rules on. Pass some with --dev."
    elif not report["scores"] and not learner.method:
        report["note"] = "There are too few sentences to say how well the types were learned. Pass --dev to score them."
    elif not report["scores"]:
        few = share is None and len(train) < FEWEST
        why = f"There are fewer than {FEWEST} sentences, so none was" if few else "No sentence was"
        report["note"] = f"{why} held out and the new types are not scored. Pass --dev or --holdout to score them."
    return replace(learned.model, manifest=learned.model.manifest.noting(report=report))


def _check_annotations(
    documents: Sequence[Document], dev: Sequence[Document], known: Sequence[str], rules: Mapping[str, Rules]
) -> None:
    for number, document in enumerate(documents, 1):
        ends: dict[str, int] = {}
        for entity in sorted(document.entities, key=lambda entity: entity.start):
            fits = ends.get(entity.type, 0) <= entity.start < entity.end <= len(document.text)
            if not fits or entity.type.strip() in ("", "O"):
                raise EvertagError(
                    f"{document.place or f'Document {number}'}: the entity {entity.start}-{entity.end} "
                    f"({entity.type!r}) is empty, outside the text, inside another of its type, or has no type. "
                    "Correct it."
                )
            ends[entity.type] = entity.end
    seen = {entity.type for document in documents for entity in document.entities}
    if not (types := sorted(seen.union(annotated_types(documents)))) and (documents or not rules):
        raise EvertagError("The data has no entities, so there is nothing to learn. Check that it is annotated.")
    if missing := [name for name in types if name not in seen and name not in known]:
        raise EvertagError(f"The data has no example of the new type {missing[0]}. Add some, or check --types.")
    check_never(rules, dict.fromkeys([*known, *types]))
    types = sorted({*types, *rules})
    for finding in name_clashes([name for name in types if name not in known], known):
        warn(finding.message)
    if strangers := set(annotated_types(dev)).difference(known, types):
        warn(
            f"The dev data has types that neither the model nor the training data has, so they are not scored: "
            f"{', '.join(sorted(strangers))}. If they are other names for its types, see --rename."
        )
