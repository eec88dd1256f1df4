"""The learner that leaves the checkpoint alone, and fits a pack for each type."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from evertag.data.documents import Document, Entity
from evertag.data.lesson import Lesson
from evertag.data.sentences import parted_entities
from evertag.encoder.backend import Taps
from evertag.encoder.states import States
from evertag.errors import warn
from evertag.finetuning.settings import Settings
from evertag.learning.editing import undoable
from evertag.learning.rules import marked_by_terms, planted, with_rules
from evertag.learning.sampling import Encoded, affordable, encoded
from evertag.packs.features import layers_for
from evertag.packs.fitting import Fitted, fit
from evertag.progress import Progress, Workspace
from evertag.storage.history import lesson_entry
from evertag.storage.model import Learned, Model
from evertag.tagging.predictor import entities_of

PACK_SETTINGS = ("precision", "cache_mb", "seed")
"""The fields of `Settings` that apply. All others are fine-tuning's."""
_TICKS = 100


@dataclass(frozen=True)
class PackLearner:
    """`quick` is for refits that follow a person's answers: they are not cross-validated."""

    name: ClassVar[str] = "packs"
    method: ClassVar[None] = None

    settings: Settings
    quick: bool = False

    def learn(self, model: Model, lesson: Lesson, workspace: Workspace) -> Learned:
        budget, precision = self.settings.cache_mb * 2**20, self.settings.precision
        states = States(model.network, pack_taps(model), budget=budget, folder=workspace.cache, precision=precision)
        return self.fit(model, lesson, states, workspace.progress)

    def fit(self, model: Model, lesson: Lesson, states: States, progress: Progress) -> Learned:
        """`learn`, through a cache that the caller keeps."""
        grown = model.with_packs([model.pack_of(name) for name in (*lesson.new_types, *lesson.types)])
        grown = with_rules(grown, lesson.rules)
        used = used_settings(self.settings)
        entry = lesson_entry(lesson, method=self.name, method_settings={}, settings=used, made_up_phrases=0, loss={})
        lesson = replace(lesson, unlabelled=marked_by_terms(grown, lesson))
        taught = sorted({entity.type for text in lesson.unlabelled for entity in text.entities}.union(lesson.types))
        if not taught:
            return Learned(undoable(model, grown, entry | {"fitted_on": 0}), states)
        types, n_dimensions = grown.finder.types, len(states.taps.pack_layers) * model.network.head.in_features
        texts = affordable(lesson.texts, n_dimensions, self.settings.seed)
        if left := len(lesson.sentences) - sum(bool(text.types) for text in texts):
            warn(
                f"Packs have room for {len(lesson.sentences) - left:,} of the {len(lesson.sentences):,} annotated "
                "sentences, chosen to favour rare types. To use all, teach them in parts, or fine-tune."
            )
        text = encoded(
            model, [*texts, *planted(texts, lesson.rules, self.settings.seed)], types, lesson.sources, states, progress
        )
        advance = progress("Fitting the packs", _TICKS)
        fitted = fit(
            text.sample,
            [types.index(name) for name in taught],
            n_head_types=len(model.network.types),
            earlier={types.index(pack.type): pack.scorer for pack in model.packs if pack.scorer},
            seed=self.settings.seed,
            quick=self.quick,
            advance=lambda share: advance(round(share * _TICKS)),
        )
        packs = [replace(grown.pack_of(types[i]), scorer=scorer) for i, scorer in fitted.scorers.items()]
        spread = {entity.type for _, entity in parted_entities(lesson.sentences)}
        new = grown.with_packs([replace(pack, spreads=pack.spreads or pack.type in spread) for pack in packs])
        checked = [(gold, new.finder.ruling.apply(guess)) for gold, guess in _cross_validated(text, fitted, types)]
        return Learned(undoable(model, new, entry | {"fitted_on": len(texts)}), states, checked)


def used_settings(settings: Settings) -> dict[str, Any]:
    """For a record. Fine-tuning's are there too, as `None`, since programs read them."""
    return {name: value if name in PACK_SETTINGS else None for name, value in vars(settings).items()}


def pack_taps(model: Model) -> Taps:
    """All that the model reads of its encoder, once it has packs."""
    return Taps(model.manifest.span_layer, layers_for(model.network.n_layers))


def _cross_validated(text: Encoded, fitted: Fitted, types: tuple[str, ...]) -> list[tuple[Document, Document]]:
    if fitted.held_out is None:
        return []
    found: list[list[Entity]] = [[] for _ in text.documents]
    for owner, entity in entities_of(fitted.held_out, text.sentences, [d.text for d in text.documents], types):
        found[owner].append(entity)
    checked = zip(text.documents, found, fitted.predicted, strict=True)
    return [(document, replace(document, entities=tuple(own))) for document, own, predicted in checked if predicted]
