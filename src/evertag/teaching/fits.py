"""A type's pack, fitted afresh on all its answers, and the model that has every type's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evertag.encoder.companion_network import Companion
from evertag.finetuning.settings import Settings
from evertag.learning.edits.undoing import undoable
from evertag.learning.pack_learner import PackLearner
from evertag.model.lesson import Lesson
from evertag.model.model import Learned, Model
from evertag.packs.pack import Pack
from evertag.packs.scorer import Scorer
from evertag.progress import silent
from evertag.rules.rule_set import Rules
from evertag.teaching.device_lock import taking_turns
from evertag.teaching.pool import Pool
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.seeds import find_refuted_terms, rules_of, terms_as_sentences
from evertag.text.documents import Document


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """What a type's answers taught.

    Attributes:
        pack: `None` while the answers hold nothing to learn from. It has none of the type's rules.
        companion: The one that the pack reads.
        guide: What ranks the text: the pack's scorer, or else a rough one from the terms alone.
        refuted: The terms that an answer contradicts.
        n_plain: The sentences of the text that it was given to set its threshold by.
        step: For the history of a saved model.
    """

    taught: TaughtType
    pack: Pack | None = None
    companion: Companion | None = None
    guide: Scorer | None = None
    refuted: frozenset[str] = frozenset()
    n_answers: int = 0
    n_plain: int = 0
    step: Mapping[str, Any] = field(default_factory=dict)


@taking_turns()
def fit_type(
    base: Model, taught: TaughtType, answered: Sequence[Document], plain: Sequence[Document], pool: Pool
) -> Fit:
    """The same answers and plain text always give the same fit."""
    is_new = taught.name not in base.manifest.types

    def learn(sentences: Sequence[Document], unlabelled: Sequence[Document]) -> Learned:
        encoders = pool.encoders(sentences)
        lesson = Lesson(sentences=sentences, new_types=[taught.name] if is_new else [], unlabelled=unlabelled)
        learner = PackLearner(Settings(), cross_validate=bool(unlabelled), hard_examples=True)
        return learner.fit(base, lesson, encoders.companion, encoders.states, silent)

    fit = Fit(taught=taught, refuted=find_refuted_terms(taught, answered), n_answers=len(answered), n_plain=len(plain))
    can_be_corrected = taught.name in base.network.types or base.pack_of(taught.name).scorer
    if answered and (can_be_corrected or any(sentence.entities for sentence in answered)):
        model = learn(answered, plain).model
        pack = model.pack_of(taught.name)
        return replace(fit, pack=pack, companion=model.companion, guide=pack.scorer, step=model.manifest.steps[-1])
    made_up = terms_as_sentences(taught)
    if made_up:
        rough = learn([*answered, *made_up], ()).model
        return replace(fit, guide=rough.pack_of(taught.name).scorer)
    return replace(fit, guide=base.pack_of(taught.name).scorer)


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
