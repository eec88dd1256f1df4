"""A type's pack, fitted afresh on all its answers, and the model that has every type's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evertag.data.documents import Document
from evertag.data.lesson import Lesson
from evertag.data.rules import Rules
from evertag.encoder.states import States
from evertag.finetuning.settings import Settings
from evertag.learning.editing import undoable
from evertag.learning.pack_learner import PackLearner, used_settings
from evertag.packs.scorer import Scorer
from evertag.progress import silent
from evertag.storage.history import lesson_entry
from evertag.storage.model import Model
from evertag.teaching.seeds import refuted_terms, rules_of, terms_as_sentences
from evertag.teaching.topics import Topic

_LEARNER = PackLearner(Settings(), quick=True)


@dataclass(frozen=True, eq=False)
class Fit:
    """Attributes:
    scorer: `None` while the answers hold nothing to learn from.
    guide: What ranks the text: the scorer, or else a rough one from the terms alone.
    step: For the history of a saved model.
    """

    topic: Topic
    scorer: Scorer | None = None
    guide: Scorer | None = None
    refuted: frozenset[str] = frozenset()
    spreads: bool = False
    n_answers: int = 0
    step: Mapping[str, Any] = field(default_factory=dict)


def fit_topic(base: Model, topic: Topic, answered: Sequence[Document], states: States) -> Fit:
    """The same answers always give the same fit."""
    new_types = [] if topic.name in base.manifest.types else [topic.name]

    def learned(sentences: Sequence[Document]) -> Model:
        return _LEARNER.fit(base, Lesson(sentences=sentences, new_types=new_types), states, silent).model

    fit = Fit(topic, refuted=refuted_terms(topic, answered), n_answers=len(answered))
    learnable = not new_types and (topic.name in base.network.types or base.pack_of(topic.name).scorer)
    if answered and (learnable or any(sentence.entities for sentence in answered)):
        model = learned(answered)
        pack = model.pack_of(topic.name)
        return replace(fit, scorer=pack.scorer, guide=pack.scorer, spreads=pack.spreads, step=model.manifest.steps[-1])
    if made_up := terms_as_sentences(topic):
        return replace(fit, guide=learned([*answered, *made_up]).pack_of(topic.name).scorer)
    return replace(fit, guide=base.pack_of(topic.name).scorer)


def assemble(base: Model, topics: Sequence[Topic], fits: Mapping[int, Fit]) -> Model:
    """One step a type. Rules are the latest, even where the fit is older, so that they take effect at once."""
    model = base
    for topic in topics:
        fit, pack = fits.get(topic.id), base.pack_of(topic.name)
        if fit is None or fit.topic.name != topic.name:
            fit = Fit(topic)
        rules = rules_of(topic, fit.refuted)
        is_new = topic.name not in base.manifest.types
        if fit.scorer or rules.terms or rules.patterns or (rules and not is_new):
            scorer, spreads = fit.scorer or pack.scorer, fit.spreads or pack.spreads
            pack = replace(pack, scorer=scorer, spreads=spreads, rules=pack.rules + rules)
            model = undoable(model, model.with_packs([pack]), _step(fit, rules, is_new))
    return model


def _step(fit: Fit, rules: Rules, is_new: bool) -> dict[str, Any]:
    name, settings = fit.topic.name, used_settings(_LEARNER.settings)
    lesson = Lesson(sentences=(), new_types=[name] * is_new, rules={name: rules} if rules else {})
    step = lesson_entry(lesson, method=_LEARNER.name, method_settings={}, settings=settings, made_up_phrases=0, loss={})
    return {**step, **fit.step, "rules": step["rules"]}
