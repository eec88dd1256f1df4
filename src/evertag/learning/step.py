"""A step as users take it: check the data, set some aside, learn from the rest, and report on what was set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evertag.annotations.checks import name_clashes
from evertag.errors import EvertagError, warn
from evertag.learning.holdout import hold_out
from evertag.learning.learners import learner_for
from evertag.learning.options import Options
from evertag.learning.report import Evidence, make_report
from evertag.learning.stray_marks import refuse_stray_marks
from evertag.model.lesson import Lesson, annotated_sentences, unlabelled_sentences
from evertag.model.model import Model
from evertag.rules.gathering import check_never
from evertag.rules.rule_set import Rules
from evertag.text.documents import Document, annotated_types


def take_step(
    model: Model,
    documents: Sequence[Document],
    dev: Sequence[Document],
    unlabelled: Sequence[Document],
    options: Options,
) -> Model:
    """The next model. Its last step has a `report`."""
    known = model.manifest.types
    learner = learner_for(options, model)
    _check_spans(documents)
    _check_types(documents, dev, known, options.rules)
    refuse_stray_marks(model, documents)

    seed = learner.settings.seed
    share = learner.usual_holdout if options.holdout is None else options.holdout
    sentences, sources = annotated_sentences(documents)
    train, held = hold_out(sentences, 0 if dev and options.holdout is None else share, seed)
    plain, held_plain = hold_out(unlabelled_sentences(unlabelled), share, seed)
    lesson = Lesson(
        sentences=train,
        new_types=[name for name in dict.fromkeys([*annotated_types(train), *options.rules]) if name not in known],
        unlabelled=plain,
        dev=[*annotated_sentences(dev)[0], *held],
        sources=sources,
        rules=options.rules,
    )
    learned = learner.learn(model, lesson, options.workspace)

    source = " and ".join(name for name, given in (("dev", dev), ("held-out sentences", held)) if given)
    evidence = Evidence(annotated=lesson.dev, plain=held_plain, source=source, trained=lesson.texts)
    report = make_report(model, learned, evidence, options.max_drop, options.workspace.progress)
    return replace(learned.model, manifest=learned.model.manifest.noting(report=report))


def _check_spans(documents: Sequence[Document]) -> None:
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


def _check_types(
    documents: Sequence[Document], dev: Sequence[Document], known: Sequence[str], rules: Mapping[str, Rules]
) -> None:
    marked = {entity.type for document in documents for entity in document.entities}
    annotated = sorted(marked.union(annotated_types(documents)))
    if not annotated and (documents or not rules):
        raise EvertagError("The data has no entities, so there is nothing to learn. Check that it is annotated.")
    if missing := [name for name in annotated if name not in marked and name not in known]:
        raise EvertagError(f"The data has no example of the new type {missing[0]}. Add some, or check --types.")
    check_never(rules, dict.fromkeys([*known, *annotated]))
    types = sorted({*annotated, *rules})
    for finding in name_clashes([name for name in types if name not in known], known):
        warn(finding.message)
    if strangers := set(annotated_types(dev)).difference(known, types):
        warn(
            f"The dev data has types that neither the model nor the training data has, so they are not scored: "
            f"{', '.join(sorted(strangers))}. If they are other names for its types, see --rename."
        )
