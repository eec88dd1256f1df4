"""The learner that leaves the checkpoint alone, and fits a pack for each type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.companion_network import Companion
from evertag.encoder.states import States
from evertag.finetuning.settings import Settings
from evertag.learning.companions import NONE, choose_companion
from evertag.learning.edits.editing import undoable
from evertag.learning.sampler import Encoded, Sampler
from evertag.learning.term_supervision import marked_by_terms, planted, with_rules
from evertag.model.lesson import Lesson
from evertag.model.model import Learned, Model
from evertag.packs.fitting.fit import Fitted, fit
from evertag.packs.fitting.selection import choose_sentences
from evertag.packs.layout import layers_for
from evertag.progress import Progress, Workspace
from evertag.storage.history import lesson_entry
from evertag.tagging.predictor import entities_of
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
    """Fits packs.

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
        companion = None
        if any(model.pack_of(name).scorer is None for name in _types_to_fit(model, lesson)):
            companion = choose_companion(model, self.companion, lesson.texts)
        states = States(
            model.network,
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
        grown = with_rules(grown, lesson.rules)
        marked = marked_by_terms(grown, lesson)
        matched = {entity.type for text in marked for entity in text.entities}
        if not matched and not lesson.types:
            return Learned(undoable(model, grown, self.describe_step(lesson, None, n_fitted=0)), states)

        texts = [*lesson.sentences, *(self._choose(marked, _TERM_WORDS) if matched else ())]
        name = companion.spec.name if companion else None
        sampler = Sampler(model=grown, states=states, layout=grown.encoder.layout(name), progress=progress)
        phrases = planted(texts, lesson.rules, self.settings.seed)
        encoded = sampler.encode_training([*texts, *phrases], lesson.sources)
        types = grown.finder.types
        advance = progress("Fitting the packs", _TICKS)
        fitted = fit(
            encoded.sample,
            [types.index(name) for name in matched.union(lesson.types)],
            n_head_types=len(model.network.types),
            earlier={types.index(pack.type): pack.scorer for pack in model.packs if pack.scorer},
            plain=sampler.encode_plain(self._choose(lesson.unlabelled, _PLAIN_WORDS)),
            hard_examples=self.hard_examples,
            budget=self._budget,
            seed=self.settings.seed,
            cross_validate=self.cross_validate,
            advance=lambda share: advance(round(share * _TICKS)),
        )

        spreading = {entity.type for _, entity in parted_entities(lesson.sentences)}
        packs = []
        for position, scorer in fitted.scorers.items():
            pack = grown.pack_of(types[position])
            reads = (pack.companion or name) if scorer.layout.n_companion else None
            packs.append(
                replace(
                    pack, scorer=scorer, companion=reads, crosses_items=pack.crosses_items or pack.type in spreading
                )
            )
        new = grown.with_packs(packs, companion)
        return Learned(
            undoable(model, new, self.describe_step(lesson, companion, n_fitted=len(texts))),
            states,
            cross_validated=[(gold, new.finder.ruling.apply(guess)) for gold, guess in _pair(encoded, fitted, types)],
            expected=_expectations(fitted, types),
        )

    @property
    def _budget(self) -> int:
        """In bytes. The cache of states has half of `cache_mb`, and the fit the other half."""
        return self.settings.cache_mb * 2**20 // 2

    def _choose(self, texts: Sequence[Document], n_words: int) -> list[Document]:
        lengths = [len(words_of(text)) for text in texts]
        mentioned = [{entity.type for entity in text.entities} for text in texts]
        return [texts[i] for i in choose_sentences(lengths, mentioned, budget=n_words, seed=self.settings.seed)]

    def describe_step(self, lesson: Lesson, companion: Companion | None, *, n_fitted: int) -> dict[str, Any]:
        settings = used_settings(self.settings) | {"companion": companion and companion.spec.name.name}
        if (self.companion or "").lower() == NONE:
            settings["companion"] = NONE
        entry = lesson_entry(
            lesson, method=self.name, method_settings={}, settings=settings, made_up_phrases=0, loss={}
        )
        return entry | {"fitted_on": n_fitted}


def used_settings(settings: Settings) -> dict[str, Any]:
    """For a record. Fine-tuning's are there too, as `None`, since programs read them."""
    return {name: value if name in PACK_SETTINGS else None for name, value in vars(settings).items()}


def layers_for_packs(model: Model) -> HiddenLayers:
    """All that the model reads of its checkpoint, once it has packs."""
    return HiddenLayers(model.manifest.span_layer, layers_for(model.network.n_layers))


def _types_to_fit(model: Model, lesson: Lesson) -> list[str]:
    """Those that are annotated, and those that terms may teach from plain text."""
    listed = [name for name, rules in lesson.rules.items() if rules.terms and name not in model.network.types]
    return [*lesson.types, *(listed if lesson.unlabelled else ())]


def _pair(encoded: Encoded, fitted: Fitted, types: Sequence[str]) -> list[tuple[Document, Document]]:
    """Each held-out sentence, as it is annotated and as its fold tagged it."""
    if fitted.held_out is None:
        return []
    found: list[list[Entity]] = [[] for _ in encoded.documents]
    for owner, entity in entities_of(fitted.held_out, encoded.sentences, types):
        found[owner].append(entity)
    rows = zip(encoded.documents, found, fitted.predicted, strict=True)
    return [(document, replace(document, entities=tuple(entities))) for document, entities, held in rows if held]


def _expectations(fitted: Fitted, types: Sequence[str]) -> dict[str, Any] | None:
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
