"""The learner that leaves the checkpoint alone, and fits a pack for each type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.companion import Companion
from evertag.encoder.states import States
from evertag.finetuning.settings import Settings
from evertag.learning.companions import NONE, choose_companion
from evertag.learning.edits.undoing import undoable
from evertag.learning.sampler import Encoded, Sampler
from evertag.learning.term_supervision import add_rules, mark_terms, substitute_terms, types_taught_by_terms
from evertag.model.lesson import Lesson
from evertag.model.model import Learned, Model
from evertag.packs.fitting.fit import Fitted, fit
from evertag.packs.fitting.selection import choose_sentences
from evertag.packs.layout import layers_for
from evertag.progress import Progress, Workspace
from evertag.storage.history import lesson_entry
from evertag.tagging.predictor import entities_of
from evertag.tagging.recasing import is_in_ordinary_case
from evertag.text.documents import Document, Entity
from evertag.text.sentences import parted_entities, warn_of_parted_entities
from evertag.text.words import words_of

PACK_SETTINGS = ("precision", "cache_mb", "seed")
"""The fields of `Settings` that apply. All others are fine-tuning's."""
_TICKS = 100  # of the progress bar
_TERM_WORDS = 48_000  # of the plain text that terms teach from, with their matches first
_PLAIN_WORDS = 120_000  # of the plain text that thresholds come from: enough for a type that is in 1 sentence of 40


@dataclass(frozen=True)
class PackLearner:
    """Fits a pack for each type that a lesson teaches or corrects.

    Attributes:
        companion: A name, a folder or "none". By default it is chosen for the model and the text.
        cross_validate: Without it there is no report, and plain text sets no threshold.
        hard_examples: The sentences were picked for being hard, as a project picks them.
    """

    name: ClassVar[str] = "packs"
    method: ClassVar[None] = None
    usual_holdout: ClassVar[float | None] = 0  # the folds score them, so nothing is kept from the fit

    settings: Settings
    companion: str | None = None
    cross_validate: bool = True
    hard_examples: bool = False

    def learn(self, model: Model, lesson: Lesson, workspace: Workspace) -> Learned:
        warn_of_parted_entities(lesson.sentences, by_paragraphs_only=True)
        fitted_types = [*lesson.types, *types_taught_by_terms(model, lesson)]
        companion = None
        if any(model.pack_of(name).scorer is None for name in fitted_types):  # a correction reads what it did before
            companion = choose_companion(model, self.companion, lesson.texts)
        states = States(
            model.checkpoint,
            layers_for_packs(model),
            companion=model.companion or companion,
            budget=self._budget,
            folder=workspace.cache or workspace.checkpoints,
            precision=self.settings.precision,
        )
        return self.fit(model, lesson, companion, states, workspace.progress)

    def fit(
        self, model: Model, lesson: Lesson, companion: Companion | None, states: States, progress: Progress
    ) -> Learned:
        """`learn`, through a cache that the caller keeps. New scorers read `companion`, which `states` has too."""
        grown = model.with_packs([model.pack_of(name) for name in (*lesson.new_types, *lesson.types)])
        grown = add_rules(grown, lesson.rules)
        marked = mark_terms(grown, lesson)
        matched_types = {entity.type for text in marked for entity in text.entities}
        if not matched_types and not lesson.types:
            return Learned(undoable(model, grown, self.describe_step(lesson, None, n_fitted=0)), states)

        texts = list(lesson.sentences)
        if matched_types:
            texts += self._choose(marked, _TERM_WORDS)
        layout = grown.encoder.layout(companion.spec.name if companion else None)
        sampler = Sampler(model=grown, states=states, layout=layout, progress=progress)
        phrases = substitute_terms(texts, lesson.rules, self.settings.seed)
        encoded = sampler.encode_training([*texts, *phrases], lesson.sources)
        types = grown.finder.types
        advance = progress("Fitting the packs", _TICKS)
        fitted = fit(
            encoded.sample,
            [types.index(name) for name in matched_types.union(lesson.types)],
            n_head_types=len(model.checkpoint.types),
            earlier={types.index(pack.type): pack.scorer for pack in model.packs if pack.scorer},
            plain=sampler.encode_plain(self._choose(lesson.unlabelled, _PLAIN_WORDS)),
            hard_examples=self.hard_examples,
            budget=self._budget,
            seed=self.settings.seed,
            cross_validate=self.cross_validate,
            advance=lambda share: advance(round(share * _TICKS)),
        )

        has_case = is_in_ordinary_case(encoded.sentences[: len(texts)], model.splitter)
        new = _install(grown, fitted, lesson, companion, has_case=has_case)
        if fitted.held_out is not None:
            predictor = grown.predictor(states)
            held_out = predictor.add_restored_finds(encoded.sentences, fitted.held_out, model.manifest.decoding)
            fitted = replace(fitted, held_out=held_out)
        folds = _pair_held_out(encoded, fitted, types)
        return Learned(
            undoable(model, new, self.describe_step(lesson, companion, n_fitted=len(texts))),
            states,
            cross_validated=[(gold, new.finder.ruling.apply(guess)) for gold, guess in folds],
            expected=_describe_estimates(fitted, types),
        )

    def describe_step(self, lesson: Lesson, companion: Companion | None, *, n_fitted: int) -> dict[str, Any]:
        """Its entry in the history. A companion that was refused is recorded, so that later steps go without too."""
        settings = {name: getattr(self.settings, name) for name in PACK_SETTINGS}
        if (self.companion or "").lower() == NONE:
            settings["companion"] = NONE
        else:
            settings["companion"] = companion.spec.name.name if companion else None
        return lesson_entry(lesson, method=self.name, settings=settings, fitted_on=n_fitted)

    @property
    def _budget(self) -> int:
        """In bytes. The cache of states has half of `cache_mb`, and the fit the other half."""
        return self.settings.cache_mb * 2**20 // 2

    def _choose(self, texts: Sequence[Document], n_words: int) -> list[Document]:
        lengths = [len(words_of(text)) for text in texts]
        mentioned = [{entity.type for entity in text.entities} for text in texts]
        return [texts[i] for i in choose_sentences(lengths, mentioned, budget=n_words, seed=self.settings.seed)]


def layers_for_packs(model: Model) -> HiddenLayers:
    """All that the model reads of its checkpoint, once it has packs."""
    return HiddenLayers(model.manifest.span_layer, layers_for(model.checkpoint.encoder.facts.n_layers))


def _install(model: Model, fitted: Fitted, lesson: Lesson, companion: Companion | None, *, has_case: bool) -> Model:
    """Put the fitted scorers into their packs. `has_case` says that the step's text is in ordinary case."""
    crossing_types = {entity.type for _, entity in parted_entities(lesson.sentences)}
    packs = []
    for position, scorer in fitted.scorers.items():
        pack = model.pack_of(model.finder.types[position])
        pack = replace(pack, expects_case=has_case and (pack.scorer is None or pack.expects_case))
        if pack.scorer is None and companion:
            pack = replace(pack, companion=companion.spec.name)
        packs.append(replace(pack, scorer=scorer, crosses_items=pack.crosses_items or pack.type in crossing_types))
    return model.with_packs(packs, companion)


def _pair_held_out(encoded: Encoded, fitted: Fitted, types: Sequence[str]) -> list[tuple[Document, Document]]:
    """Each held-out sentence, as it is annotated and as its fold tagged it."""
    if fitted.held_out is None:
        return []
    found: list[list[Entity]] = [[] for _ in encoded.documents]
    for owner, entity in entities_of(fitted.held_out, encoded.sentences, types):
        found[owner].append(entity)
    rows = zip(encoded.documents, found, fitted.predicted, strict=True)
    return [(document, replace(document, entities=tuple(entities))) for document, entities, held in rows if held]


def _describe_estimates(fitted: Fitted, types: Sequence[str]) -> dict[str, Any] | None:
    """What the report says of the plain text."""
    if not fitted.estimates:
        return None
    rows = {
        types[position]: {
            "found": estimate.n_found,
            "precision": round(100 * estimate.precision, 1),
            "recall": round(100 * estimate.recall, 1),
        }
        for position, estimate in fitted.estimates.items()
    }
    return {"sentences": fitted.n_plain, "types": rows}
