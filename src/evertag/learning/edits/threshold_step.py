"""A step that chooses each type's threshold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from evertag.encoder.states import States
from evertag.evaluation.scoring import score
from evertag.evaluation.thresholds import choose_thresholds
from evertag.finetuning.settings import Settings
from evertag.learning.edits.undoing import undoable
from evertag.model.model import Model
from evertag.storage.history import history_entry
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document, annotated_types

_LOWEST = 0.005  # the threshold at which candidates are gathered; below it, nearly all are wrong


def tune(model: Model, gold: Sequence[Document], recall: Mapping[str, float], precision: Mapping[str, float]) -> Model:
    """The text is encoded once, and tagged three times: as now, with all that could be found, and as tuned."""
    budget = Settings.cache_mb * 2**20
    states = States(model.checkpoint, model.finder.hidden_layers(), companion=model.companion, budget=budget)

    def tag(variant: Model) -> Iterator[Document]:
        return variant.predictor(states).tag(gold, Wanted(decoding=model.manifest.decoding))

    types = model.manifest.types
    annotated = [name for name in annotated_types(gold) if name in types]
    eager = _set_thresholds(model, dict.fromkeys(annotated, _LOWEST))
    tuning = choose_thresholds(
        gold, current=tag(model), candidates=tag(eager), types=types, recall=recall, precision=precision
    )
    tuned = _set_thresholds(model, tuning.thresholds)
    result = tuning.measured(score(gold, tag(tuned)).types)
    return undoable(model, tuned, history_entry("tune", tuning=result.to_dict()))


def _set_thresholds(model: Model, thresholds: Mapping[str, float]) -> Model:
    return model.with_packs([replace(model.pack_of(name), threshold=value) for name, value in thresholds.items()])
