"""A type's pack, fitted afresh on all its answers, and the model that has every type's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evertag.encoder.companion import Companion
from evertag.finetuning.settings import Settings
from evertag.learning.edits.undoing import undoable
from evertag.learning.pack_learner import PackLearner
from evertag.model.lesson import Lesson
from evertag.model.model import Learned, Model
from evertag.packs.pack import Pack
from evertag.packs.scorer import Scorer
from evertag.progress import Progress, silent
from evertag.rules.rule_set import Rules
from evertag.teaching.device_lock import taking_turns
from evertag.teaching.pool import Pool
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.seeds import rules_of, terms_as_sentences
from evertag.text.documents import Document


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """What a type's answers taught.

    Attributes:
        pack: `None` while the answers hold nothing to learn from. It has none of the type's rules.
        companion: The one that the pack reads.
        guide: What ranks the text: the pack's scorer, or else a rough one from the terms alone.
        refuted: The terms that a person's answer contradicts.
        step: For the history of a saved model.
    """

    taught: TaughtType
    pack: Pack | None = None
    companion: Companion | None = None
    guide: Scorer | None = None
    refuted: frozenset[str] = frozenset()
    n_answers: int = 0
    step: Mapping[str, Any] = field(default_factory=dict)


def fit_type(base: Model, taught: TaughtType, answered: Sequence[Document], pool: Pool) -> Fit:
    """The same answers always give the same fit.

    The project's text sets no threshold. Review draws the first mentions out of that text, so that its surest finds are
    the ones that were fitted on, and all the others look false.
    """
    fit = Fit(taught=taught, n_answers=len(answered))
    if can_learn(base, taught, answered):
        model = learn_packs(base, [taught], answered, pool, cross_validate=True).model
        pack = model.pack_of(taught.name)
        return replace(fit, pack=pack, companion=model.companion, guide=pack.scorer, step=model.manifest.steps[-1])
    made_up = terms_as_sentences(taught)
    if made_up:
        rough = learn_packs(base, [taught], [*answered, *made_up], pool, cross_validate=False).model
        return replace(fit, guide=rough.pack_of(taught.name).scorer)
    return replace(fit, guide=base.pack_of(taught.name).scorer)


def fit_guides(base: Model, types: Sequence[TaughtType], records: Records, pool: Pool) -> list[Fit]:
    """Fit the types together and with no folds, which is many times as quick. That serves to rank, but not to tag."""
    answered = {taught: records.answered_sentences(taught) for taught in types}
    learnable = [taught for taught in types if can_learn(base, taught, answered[taught])]
    fits = {taught: fit_type(base, taught, answered[taught], pool) for taught in types if taught not in learnable}
    if learnable:
        model = learn_packs(base, learnable, sort_answers(records, learnable), pool, cross_validate=False).model
        for taught in learnable:
            pack = model.pack_of(taught.name)
            fits[taught] = Fit(taught=taught, pack=pack, guide=pack.scorer, n_answers=len(answered[taught]))
    return [fits[taught] for taught in types]


def sort_answers(records: Records, types: Sequence[TaughtType]) -> list[Document]:
    """The answered sentences, in an order that does not depend on which of a server's replies came first."""
    return sorted(records.merge_answers(types), key=lambda sentence: sentence.text)


def can_learn(base: Model, taught: TaughtType, answered: Sequence[Document]) -> bool:
    """A new type needs a mention. One that the model has can be corrected by any answer."""
    if taught.name in base.checkpoint.types or base.pack_of(taught.name).scorer:
        return bool(answered)
    return any(sentence.entities for sentence in answered)


@taking_turns()
def learn_packs(
    base: Model,
    types: Sequence[TaughtType],
    answered: Sequence[Document],
    pool: Pool,
    *,
    cross_validate: bool,
    plain: Sequence[Document] = (),
    progress: Progress = silent,
) -> Learned:
    """Fit the types' packs as one step, without their rules. `plain` text can only raise their thresholds."""
    encoders = pool.encoders(answered)
    new_types = [taught.name for taught in types if taught.name not in base.manifest.types]
    lesson = Lesson(sentences=answered, new_types=new_types, unlabelled=plain)
    learner = PackLearner(Settings(), cross_validate=cross_validate, hard_examples=True)
    return learner.fit(base, lesson, encoders.companion, encoders.states, progress)


@taking_turns()
def assemble(base: Model, types: Sequence[TaughtType], fits: Mapping[int, Fit]) -> Model:
    """Add one step for each type. Its rules are the latest, even if its fit is older, so they take effect at once."""
    model = base
    for taught in types:
        fit = fits.get(taught.id)
        if fit is None or fit.taught.name != taught.name:
            fit = Fit(taught=taught)
        rules = rules_of(taught, fit.refuted)
        is_new = taught.name not in base.manifest.types
        if fit.pack or rules.terms or rules.patterns or (rules and not is_new):
            pack = fit.pack or base.pack_of(taught.name)
            grown = model.with_packs([replace(pack, rules=pack.rules + rules)], fit.companion)
            model = undoable(model, grown, _describe_step(fit, rules, is_new=is_new))
    return model


def _describe_step(fit: Fit, rules: Rules, *, is_new: bool) -> dict[str, Any]:
    name = fit.taught.name
    lesson = Lesson(sentences=(), new_types=[name] if is_new else [], rules={name: rules} if rules else {})
    step = PackLearner(Settings()).describe_step(lesson, fit.companion, n_fitted=0)
    return {**step, **fit.step, "rules": step["rules"]}
