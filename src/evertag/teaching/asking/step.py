"""Learn a project's types together, as one step with the report and the gate of `learn`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from evertag import arguments
from evertag.errors import EvertagError, warn
from evertag.learning.gate import objection
from evertag.learning.report import Evidence, make_report
from evertag.learning.term_supervision import add_rules
from evertag.model.lesson import annotated_sentences
from evertag.model.model import Learned
from evertag.progress import Progress, silent
from evertag.tagger import ForgettingError, Tagger
from evertag.teaching.engine import Engine
from evertag.teaching.fits import can_learn, learn_packs, sort_answers
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.seeds import rules_of
from evertag.text.documents import Document
from evertag.text.findings import count


def learn_answers(
    records: Records,
    engine: Engine,
    *,
    types: Iterable[str] | None = None,
    dev: Iterable[Document] = (),
    max_drop: float | None = None,
    progress: Progress = silent,
) -> Tagger:
    """The report's `answered_by` names the language models whose answers were learned from."""
    if max_drop is not None:
        max_drop = arguments.number("max_drop", max_drop, 100)
    judged = annotated_sentences(list(arguments.documents("dev", dev)))[0]
    names = [taught.name for taught in records.types.all()] if types is None else arguments.strings("types", types)
    wanted = list(dict.fromkeys(map(records.types.get, names)))
    learnable = _choose_learnable(records, engine, wanted)

    answered = sort_answers(records, learnable)
    engine.encode_enough_to_rank(progress)
    plain = engine.read_plain_text()
    learned = learn_packs(
        engine.base, learnable, answered, engine.pool, cross_validate=True, plain=plain, progress=progress
    )
    learned = _add_rules(learned, engine, wanted)

    evidence = Evidence(annotated=judged, plain=(), source="dev" if judged else "", trained=[*answered, *plain])
    report = make_report(engine.base, learned, evidence, max_drop, progress)
    authors = {answer.by for taught in learnable for answer in records.answers.of(taught)}
    report = _note_authors(report, sorted(name for name in authors if name), has_dev=bool(judged))
    tagger = Tagger(replace(learned.model, manifest=learned.model.manifest.noting(report=report)))
    if message := objection(report, max_drop):
        raise ForgettingError(message, tagger)
    return tagger


def _choose_learnable(records: Records, engine: Engine, types: Sequence[TaughtType]) -> list[TaughtType]:
    learnable = [taught for taught in types if can_learn(engine.base, taught, records.answered_sentences(taught))]
    remedy = "Describe it in other words, give a few of its terms, or ask more questions."
    if not learnable:
        n_answers = len(records.merge_answers(types))
        raise EvertagError(f"None of {count(n_answers, 'answer')} has a mention, so no type can be learned. {remedy}")
    for taught in types:
        if taught not in learnable:
            warn(f"No answer has a mention of {taught.name}, so it is not learned. {remedy}")
    return learnable


def _add_rules(learned: Learned, engine: Engine, types: Sequence[TaughtType]) -> Learned:
    """They are added after the fit, in which terms would mark the plain text as well."""
    rules = {taught.name: rules_of(taught, engine.find_refuted_terms(taught)) for taught in types}
    known = learned.model.manifest.types
    rules = {name: one for name, one in rules.items() if one.terms or one.patterns or (one and name in known)}
    model = add_rules(learned.model, rules)
    new_types = [name for name in model.manifest.types if name not in engine.base.manifest.types]
    counts = {name: of_type.counts() for name, of_type in rules.items()}
    model = replace(model, manifest=model.manifest.noting(types=new_types, rules=counts))
    folds = [(answer, model.finder.ruling.apply(guess)) for answer, guess in learned.cross_validated]
    return replace(learned, model=model, cross_validated=folds)


def _note_authors(report: dict[str, Any], authors: Sequence[str], *, has_dev: bool) -> dict[str, Any]:
    """`judged_on` is shown wherever the scores are, so it is where they are told from accuracy."""
    if not authors:
        return report
    report = {**report, "answered_by": list(authors)}
    if report["scores"] and not has_dev:
        report["judged_on"] = f"the answers of {' and '.join(authors)}, cross-validated (agreement, not accuracy)"
    return report
